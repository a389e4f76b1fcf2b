"""Open the model, and the start, of a command that puts a question to a sequence model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdial.cli.flags.questions import parse_start
from bayesdial.cli.flags.reading import tables_read
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN


def open_start(
    model: str, data: str | None, given: list[str] | None, reading: dict[str, Any], output: Path | None
) -> tuple["CTBN | CTBNClassifier", Any]:
    """The model, and its `start`. With neither data nor values, that is a new sequence."""
    if data and given:
        raise DataError("There are two starts. Give either DATA or --from.")
    start = data or parse_start(given)
    check_outputs([model, *(tables_read(start, reading) if isinstance(start, str) else [])], output)
    estimator = _open(model)
    return estimator, open_for_model(estimator.fitted_, start, reading).X if isinstance(start, str) else start


def open_feature(model: str, feature: str | None, output: Path | None) -> tuple["CTBN | CTBNClassifier", str]:
    """The model, and the feature that is named or else its only one."""
    check_outputs([model], output)
    estimator = _open(model)
    if feature is None and len(estimator.features_) > 1:
        raise DataError(f"Name a feature after the model. It has: {', '.join(estimator.features_)}.")
    return estimator, feature or estimator.features_[0]


def note_meaning(estimator: "CTBN | CTBNClassifier") -> None:
    """Say what a table of rates or stays does not: its unit of time, and the covariates' values."""
    from bayesdial.sequences.results.ratios import observation_notes

    fitted = estimator.fitted_
    if fitted.training.time_unit:
        note(f"Time is in {fitted.training.time_unit}.")
    for line in observation_notes(fitted.network):
        note(line)


def _open(model: str) -> "CTBN | CTBNClassifier":
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN

    kinds: list[type[CTBN | CTBNClassifier]] = [CTBN, CTBNClassifier]
    return open_model(model, kinds)
