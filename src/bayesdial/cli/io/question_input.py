"""Open the model, and the start, of a command that puts a question to a model of sequences or regimes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bayesdial.cli.flags.questions import parse_start
from bayesdial.cli.flags.reading import tables_read
from bayesdial.cli.io.model_input import SEQUENCE_KINDS, open_fitted
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.sequence_input import open_for_model
from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.loading import SavedModel
    from bayesdial.sequences.fitted.ctbn import FittedCTBN

KINDS_WITH_RATES = (*SEQUENCE_KINDS, "RegimeModel")


def open_start(
    model: str, data: str | None, given: list[str] | None, reading: dict[str, Any], output: Path | None
) -> tuple["FittedCTBN", Any, int]:
    """The model, its `start` and its seed. With neither data nor values, the start is a new sequence."""
    saved = open_fitted(model, SEQUENCE_KINDS)
    return saved.fitted, start_for(saved.fitted, model, data, given, reading, output), seed_for(saved)


def start_for(
    fitted: "FittedCTBN",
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
    return open_for_model(fitted, start, reading).X if isinstance(start, str) else start


def open_feature(model: str, feature: str | None, output: Path | None) -> tuple["FittedCTBN", str]:
    """The model, and the feature that is named or else its only one."""
    check_outputs([model], output)
    fitted = open_fitted(model, SEQUENCE_KINDS).fitted
    return fitted, _feature_of(fitted, feature)


def write_answer(
    question: Literal["rates", "stays"], model: str, feature: str | None, level: float, output: Path | None
) -> None:
    """Write the rates or the stays of a feature, or of regimes."""
    from bayesdial.sequences.fitted import questions
    from bayesdial.tables.write import write_table

    check_outputs([model], output)
    kind, fitted, _ = open_fitted(model, KINDS_WITH_RATES)
    if kind != "RegimeModel":
        write_table(getattr(questions, question)(fitted, _feature_of(fitted, feature), level), output)
        note_meaning(fitted)
        return
    if feature not in (None, "regime"):
        raise DataError(f"{model} has regimes, and no feature {feature!r}. Leave the name out.")
    write_table(getattr(fitted, question)(), output)
    note(f"Time is in {fitted.time_unit_in_words()}. Regimes have no intervals.")


def _feature_of(fitted: "FittedCTBN", feature: str | None) -> str:
    if feature is None and len(fitted.features) > 1:
        raise DataError(f"Name a feature after the model. It has: {', '.join(fitted.features)}.")
    return feature or fitted.features[0]


def note_meaning(fitted: "FittedCTBN") -> None:
    """Say what a table of rates or stays does not: its unit of time, and the covariates' values."""
    from bayesdial.sequences.results.ratios import observation_notes

    if fitted.training.time_unit:
        note(f"Time is in {fitted.training.time_unit}.")
    for line in observation_notes(fitted.network):
        note(line)


def seed_for(saved: "SavedModel") -> int:
    """The seed of answers that are sampled: the model's own, so that they are those of its estimator."""
    from bayesdial.runtime.seeds import seed_of

    return seed_of(saved.settings.get("random_state") or 0)
