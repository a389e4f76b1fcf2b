"""`bayesdial predict`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesdial.cli.flags.options import Jobs, ModelFile, OutputTable, split_names
from bayesdial.cli.flags.reading import (
    file_keywords,
    only_for_sequences,
    reading_flags,
    suits_tracks,
    tables_read,
    track_keywords,
)
from bayesdial.cli.flags.sequence_model import Data, Finished, parse_label_values
from bayesdial.cli.io.model_input import open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.scheduler import Scheduler, connected
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import progress_bars
from bayesdial.errors import DataError

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.data.container import SequenceData
    from bayesdial.sequences.fitted.ctbn import FittedCTBN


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
    finished: Finished = True,
    likelihood: Annotated[
        bool, typer.Option("--likelihood", help="Add each sequence's log-likelihood under the network.")
    ] = False,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Predict the labels of sequences, or the clusters or regimes of a table's rows, with a saved model."""
    check_outputs([model, *tables_read(data, reading)], output)
    if over_time and likelihood:
        raise DataError("--likelihood is for whole sequences. Run it without --over-time.")
    kinds = ["CTBNClassifier"]
    if not (known or over_time or not finished):
        kinds.append("CTBN")
        if not (likelihood or only_for_sequences(reading)):
            kinds.append("DirectionalMixture")
        if not likelihood and suits_tracks(reading):
            kinds.append("RegimeModel")
    kind, fitted, _ = open_fitted(model, kinds if known else [*kinds, "CTBNMixture"])
    if scheduler is not None and kind in ("RegimeModel", "DirectionalMixture"):
        raise DataError("Only models of sequences predict on Dask. Leave --scheduler out.")
    # Each kind imports only what it needs.
    if kind == "RegimeModel":
        from bayesdial.cli.io.regime_output import open_tracks, write_regimes

        regimes = fitted.for_tracks(**track_keywords(reading))
        write_regimes(regimes, data, file_keywords(reading), open_tracks(fitted, data, reading), output, jobs)
        return
    if kind == "DirectionalMixture":
        from bayesdial.cli.io.mixture_output import open_table, write_clusters

        keywords = file_keywords(reading)
        rows = open_table(data, keywords, na=reading.get("na"), model=fitted)
        write_clusters(fitted, data, keywords, rows, output)
        return
    from bayesdial.tables.write import write_table

    with progress_bars(), connected(scheduler) as client:
        X, given = _sequences_and_known_labels(fitted, data, reading, known or [], client)
        if kind == "CTBN":
            table = _with_likelihood(X.id_column.to_frame(), fitted, X, jobs, client)
        elif over_time:
            table = fitted.predict_proba_over_time(X, given, jobs, finished=finished, client=client)
        else:
            table = fitted.predict_table(X, given, jobs, finished=finished, client=client)
            if likelihood:
                table = _with_likelihood(table, fitted, X, jobs, client)
    write_table(table, output)


def _sequences_and_known_labels(
    fitted: "FittedCTBN", data: str, reading: dict[str, Any], known: list[str], client: Any
) -> tuple["SequenceData", dict[str, Any]]:
    """Each item of --known is either LABEL=VALUE, or a column to read with the sequences."""
    items = split_names(",".join(known)) or []
    columns = [item for item in items if "=" not in item]
    X, y, _ = open_for_model(fitted, data, reading | {"labels": columns or None}, client=client)
    given: dict[str, Any] = parse_label_values([item for item in items if "=" in item], "--known") or {}
    if y is not None:
        given |= y.to_dict()
    return X, given


def _with_likelihood(
    table: "pl.DataFrame", fitted: "FittedCTBN", X: "SequenceData", jobs: int, client: Any
) -> "pl.DataFrame":
    import polars as pl

    from bayesdial.sequences.results.frames import distinct_columns

    return distinct_columns(
        table, after=[pl.Series("log_likelihood", fitted.log_likelihoods(X, n_jobs=jobs, client=client))]
    )
