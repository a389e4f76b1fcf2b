"""`bayesdial predict`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesdial.cli.flags.options import Jobs, ModelFile, OutputTable, split_names
from bayesdial.cli.flags.reading import only_for_sequences, reading_flags, tables_read
from bayesdial.cli.flags.sequence_model import Data, parse_label_values
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model, open_model
from bayesdial.cli.io.terminal import progress_bars
from bayesdial.errors import DataError

if TYPE_CHECKING:
    import polars as pl


@reading_flags
def command(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    output: OutputTable = None,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL[=VALUE]", help="A known label: a column of DATA, or one value for all."),
    ] = None,
    over_time: Annotated[bool, typer.Option("--over-time", help="Predict after every row.")] = False,
    likelihood: Annotated[
        bool, typer.Option("--likelihood", help="Add each sequence's log-likelihood, to spot unusual ones.")
    ] = False,
    jobs: Jobs = -1,
) -> None:
    """Predict the labels of sequences, or the clusters of a table's rows, with a saved model."""
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output)
    if over_time and likelihood:
        raise DataError("--likelihood is for whole sequences. Run it without --over-time.")
    sequence_flags = known or over_time or likelihood or only_for_sequences(reading)
    kinds = (
        ["CTBNClassifier"]
        + ["CTBN"] * (not known and not over_time)
        + ["DirectionalMixture"] * (not sequence_flags)
    )
    fitted = open_model(model, *kinds).set_params(n_jobs=jobs)
    if type(fitted).__name__ == "DirectionalMixture":
        from bayesdial.cli.io.mixture_output import open_table, write_clusters

        sheet = reading.get("sheet")
        write_clusters(fitted, data, sheet, open_table(data, sheet), output)
        return
    with progress_bars():
        table = _sequence_table(fitted, data, reading, known or [], over_time, likelihood)
    write_table(table, output)


def _sequence_table(
    model: Any, data: str, reading: dict[str, Any], known: list[str], over_time: bool, likelihood: bool
) -> "pl.DataFrame":
    import polars as pl

    from bayesdial.sequences.results.readback import distinct_columns

    known = split_names(",".join(known)) or []
    columns = [name for name in known if "=" not in name]
    X, y, _ = open_for_model(model, data, reading | {"labels": columns or None})
    given = (parse_label_values([text for text in known if "=" in text], "--known") or {}) | (
        {} if y is None else y.to_dict()
    )
    if over_time:
        return model.predict_proba_over_time(X, given)
    has_labels = hasattr(model, "predict_table")
    table = model.predict_table(X, given) if has_labels else X.id_column.to_frame()
    if likelihood or not has_labels:
        return distinct_columns(table, after=[pl.Series("log_likelihood", model.score_samples(X))])
    return table
