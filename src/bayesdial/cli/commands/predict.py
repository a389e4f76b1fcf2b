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
)
from bayesdial.cli.flags.sequence_model import Data, Finished, parse_label_values
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import progress_bars
from bayesdial.errors import DataError

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.data.container import SequenceData
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture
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
) -> None:
    """Predict the labels of sequences, or the clusters or regimes of a table's rows, with a saved model."""
    from bayesdial.cli.io.mixture_output import open_table, write_clusters
    from bayesdial.cli.io.regime_output import open_tracks, write_regimes
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture
    from bayesdial.tables.write import write_table

    check_outputs([model, *tables_read(data, reading)], output)
    if over_time and likelihood:
        raise DataError("--likelihood is for whole sequences. Run it without --over-time.")
    kinds: list[type[CTBNClassifier | CTBNMixture | CTBN | DirectionalMixture | RegimeModel]] = [
        CTBNClassifier
    ]
    if not (known or over_time or not finished):
        kinds.append(CTBN)
        if not (likelihood or only_for_sequences(reading)):
            kinds.append(DirectionalMixture)
        if not likelihood and suits_tracks(reading):
            kinds.append(RegimeModel)
    estimator = open_model(model, kinds if known else [*kinds, CTBNMixture])
    estimator.set_params(n_jobs=jobs)
    if isinstance(estimator, RegimeModel):
        regimes, tracks = open_tracks(estimator, data, reading)
        write_regimes(regimes, data, file_keywords(reading), tracks, output)
        return
    if isinstance(estimator, DirectionalMixture):
        keywords = file_keywords(reading)
        rows = open_table(data, keywords, na=reading.get("na"), model=estimator)
        write_clusters(estimator, data, keywords, rows, output)
        return
    with progress_bars():
        X, given = _sequences_and_known_labels(estimator.fitted_, data, reading, known or [])
        if isinstance(estimator, CTBN):
            table = _with_likelihood(X.id_column.to_frame(), estimator, X)
        elif over_time:
            table = estimator.fitted_.predict_proba_over_time(X, given, jobs, finished=finished)
        else:
            table = estimator.fitted_.predict_table(X, given, jobs, finished=finished)
            if likelihood:
                table = _with_likelihood(table, estimator, X)
    write_table(table, output)


def _sequences_and_known_labels(
    fitted: "FittedCTBN", data: str, reading: dict[str, Any], known: list[str]
) -> tuple["SequenceData", dict[str, Any]]:
    """Each item of --known is either LABEL=VALUE, or a column to read with the sequences."""
    items = split_names(",".join(known)) or []
    columns = [item for item in items if "=" not in item]
    X, y, _ = open_for_model(fitted, data, reading | {"labels": columns or None})
    given: dict[str, Any] = parse_label_values([item for item in items if "=" in item], "--known") or {}
    if y is not None:
        given |= y.to_dict()
    return X, given


def _with_likelihood(
    table: "pl.DataFrame", model: "CTBN | CTBNClassifier | CTBNMixture", X: "SequenceData"
) -> "pl.DataFrame":
    import polars as pl

    from bayesdial.sequences.results.frames import distinct_columns

    return distinct_columns(table, after=[pl.Series("log_likelihood", model.score_samples(X))])
