"""`bayesdial drift`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesdial.cli.flags.options import Groups, Jobs, ModelFile, OutputTable
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import BatchSize, Data
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.pictures import check_picture, save_picture
from bayesdial.cli.io.sequence_input import OpenedSequences, open_for_model
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.fitted.ctbn import FittedCTBN


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    output: OutputTable = None,
    batch_size: BatchSize = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the batches, in a PNG, SVG or PDF file.")
    ] = None,
    level: Annotated[float, typer.Option(help="The chance of a false alarm in a batch.")] = 0.01,
    groups: Groups = None,
    jobs: Jobs = -1,
) -> None:
    """Name the features and labels that behave differently in new data than in training."""
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output, [picture])
    check_picture(picture)
    kinds: list[type[CTBNClassifier | CTBN]] = [CTBNClassifier, CTBN]
    estimator = open_model(model, kinds).set_params(n_jobs=jobs)
    X, y, group_ids = _with_any_labels(estimator.fitted_, data, reading, groups)
    table = estimator.drift(X, y, groups=group_ids, level=level, reasons=True, batch_size=batch_size)
    write_table(table, output)
    if picture:
        from bayesdial.report.streams.drift import plot_drift

        save_picture(picture, plot_drift, table)
    note(_summary(table))


def _with_any_labels(
    fitted: "FittedCTBN", data: str, reading: dict[str, Any], groups: str | None
) -> OpenedSequences:
    try:
        return open_for_model(fitted, data, {"labels": fitted.labels or None} | reading, groups)
    except DataError as error:
        if not fitted.labels or "labels" in reading:
            raise
        unlabelled = open_for_model(fitted, data, reading | {"labels": None, "label_table": None}, groups)
        note(f"This test goes without labels, since they could not be read: {error}")
        return unlabelled


def _summary(table: "pl.DataFrame") -> str:
    marked = table.filter("drifted")
    if marked.is_empty():
        return "No drift was found."
    lines = ["Drift was found:"]
    for own in marked.partition_by("node"):
        line = f"  {own['node'][0]} {', '.join(own['reason'].unique(maintain_order=True))}"
        if "batch" in table.columns:
            line += f": in {own.height} of {table['batch'][-1]} batches, first in batch {own['batch'][0]}"
        lines.append(line)
    return "\n".join(lines)
