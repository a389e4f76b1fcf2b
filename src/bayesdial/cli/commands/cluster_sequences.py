"""`bayesdial cluster-sequences`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesdial.cli.flags.options import OutputTable, ReportFile
from bayesdial.cli.flags.reading import reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Data, types_flags
from bayesdial.cli.flags.table_model import parse_sizes
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.report_output import save_report
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.sequence_input import open_sequences
from bayesdial.cli.io.terminal import note, progress_bars, show

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.data.container import SequenceData
    from bayesdial.sequences.estimators.mixture import CTBNMixture


@reading_flags
@types_flags
def command(
    data: Data,
    reading: dict[str, Any],
    settings: dict[str, Any],
    clusters: Annotated[
        str | None,
        typer.Option(
            "--clusters", "-k", help="How many: 3, 2,4,8 or a range to choose from.", show_default="1-6"
        ),
    ] = None,
    starts: Annotated[int, typer.Option(min=1, help="Starting points for each number of types.")] = 2,
    output: OutputTable = None,
    model: Annotated[
        Path | None, typer.Option("--model", "--save-model", metavar="FILE", help="Save the model here.")
    ] = None,
    report: ReportFile = None,
    scheduler: Scheduler = None,
) -> None:
    """Find types of event sequence. Any --labels take no part, and are written beside the types."""
    from bayesdial.sequences.estimators.mixture import CTBNMixture
    from bayesdial.sequences.results.frames import distinct_columns
    from bayesdial.tables.write import is_printed, write_table

    check_outputs(tables_read(data, reading), output, [model, report])
    mixture = CTBNMixture(n_init=starts, **settings)
    if clusters is not None:
        mixture.set_params(n_clusters=parse_sizes(clusters))
    with progress_bars(), connected(scheduler) as client:
        X, y, _ = open_sequences(data, {"unlabelled": "keep"} | reading, client=client)
        table = mixture.fit(X, client=client).predict_table(X, client=client)
    if model is not None:
        mixture.save(model)
    # Without a file for the table, standard output holds the table alone.
    print_summary = note if is_printed(output) else show
    print_summary("\n".join(_summary(mixture, X, y)))
    write_table(table if y is None else distinct_columns(table, after=y.get_columns()), output)
    if report:
        save_report(report, mixture, data, X)


def _summary(mixture: "CTBNMixture", X: "SequenceData", y: "pl.DataFrame | None") -> Iterator[str]:
    from bayesdial.sequences.results.types import label_marks

    fitted, clusters, count = mixture.fitted_, mixture.labels_, mixture.n_clusters_
    yield f"{len(X):,} sequences of {'one type' if count == 1 else f'{count} types'}."
    yield "BIC (lower is better): " + "; ".join(f"{size}: {bic:,.0f}" for size, bic in fitted.bics.items())
    if count == 1:
        return
    yield f"The types differ in: {', '.join(fitted.driven)}."
    typical = fitted.typical(X, 3).rows()
    of_labels = [] if y is None else [label_marks(label, clusters, count) for label in y]
    for cluster, marks in enumerate(fitted.marks()):
        share, members = fitted.training_shares[cluster], (clusters == cluster).sum()
        yield f"\nType {cluster}: {share:.0%} by probability, and the likeliest for {members:,}"
        yield from (f"  {mark}" for mark in marks)
        yield from (f"  {sentences[cluster]}" for sentences in of_labels if sentences)
        names = [str(name) for own, name, *_ in typical if own == cluster]
        if names:
            yield f"  Typical sequences: {', '.join(names)}."
