"""Open the model, and the start, of a command that puts a question to a model of sequences or regimes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bayesdial.cli.flags.questions import parse_start
from bayesdial.cli.flags.reading import tables_read
from bayesdial.cli.io.model_input import open_model
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture


def open_start(
    model: str, data: str | None, given: list[str] | None, reading: dict[str, Any], output: Path | None
) -> tuple["CTBN | CTBNClassifier | CTBNMixture", Any]:
    """The model, and its `start`. With neither data nor values, that is a new sequence."""
    estimator = _open(model)
    return estimator, start_for(estimator, model, data, given, reading, output)


def start_for(
    estimator: "CTBN | CTBNClassifier | CTBNMixture",
    model: str,
    data: str | None,
    given: list[str] | None,
    reading: dict[str, Any],
    output: Path | None,
) -> Any:
    if data and given:
        raise DataError("There are two starts. Give either DATA or --from.")
    start = data or parse_start(given)
    check_outputs([model, *(tables_read(start, reading) if isinstance(start, str) else [])], output)
    return open_for_model(estimator.fitted_, start, reading).X if isinstance(start, str) else start


def open_feature(
    model: str, feature: str | None, output: Path | None
) -> tuple["CTBN | CTBNClassifier | CTBNMixture", str]:
    """The model, and the feature that is named or else its only one."""
    check_outputs([model], output)
    estimator = _open(model)
    return estimator, _feature_of(estimator, feature)


def write_answer(
    question: Literal["rates", "stays"], model: str, feature: str | None, level: float, output: Path | None
) -> None:
    """Write the rates or the stays of a feature, or of regimes."""
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.tables.write import write_table

    check_outputs([model], output)
    estimator = open_with_rates(model)
    if not isinstance(estimator, RegimeModel):
        write_table(getattr(estimator, question)(_feature_of(estimator, feature), level=level), output)
        note_meaning(estimator)
        return
    if feature not in (None, "regime"):
        raise DataError(f"{model} has regimes, and no feature {feature!r}. Leave the name out.")
    write_table(getattr(estimator, question)(), output)
    note(f"Time is in {estimator.fitted_.time_unit_in_words()}. Regimes have no intervals.")


def open_with_rates(model: str) -> "CTBN | CTBNClassifier | CTBNMixture | RegimeModel":
    from bayesdial.directional.estimators.regime_model import RegimeModel
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture

    kinds: list[type[CTBN | CTBNClassifier | CTBNMixture | RegimeModel]] = [
        CTBN,
        CTBNClassifier,
        CTBNMixture,
        RegimeModel,
    ]
    return open_model(model, kinds)


def _feature_of(estimator: "CTBN | CTBNClassifier | CTBNMixture", feature: str | None) -> str:
    if feature is None and len(estimator.features_) > 1:
        raise DataError(f"Name a feature after the model. It has: {', '.join(estimator.features_)}.")
    return feature or estimator.features_[0]


def note_meaning(estimator: "CTBN | CTBNClassifier | CTBNMixture") -> None:
    """Say what a table of rates or stays does not: its unit of time, and the covariates' values."""
    from bayesdial.sequences.results.ratios import observation_notes

    fitted = estimator.fitted_
    if fitted.training.time_unit:
        note(f"Time is in {fitted.training.time_unit}.")
    for line in observation_notes(fitted.network):
        note(line)


def _open(model: str) -> "CTBN | CTBNClassifier | CTBNMixture":
    from bayesdial.sequences.estimators.classifier import CTBNClassifier
    from bayesdial.sequences.estimators.ctbn import CTBN
    from bayesdial.sequences.estimators.mixture import CTBNMixture

    kinds: list[type[CTBN | CTBNClassifier | CTBNMixture]] = [CTBN, CTBNClassifier, CTBNMixture]
    return open_model(model, kinds)
