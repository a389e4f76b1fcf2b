"""Split one prediction's log-odds into what each piece of evidence contributed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.evidence.interface import Contrast, Observation, Reason
from bayesdial.sequences.evidence.wording import sentence
from bayesdial.sequences.inference.posterior import Predictor
from bayesdial.sequences.states.schema import UNKNOWN, Schema
from bayesdial.sequences.trends.states import TrendStates, readings

_SHOWN = 10


def _columns(texts: str, numbers: str) -> pl.Schema:
    return pl.Schema(dict.fromkeys(texts.split(), pl.String) | dict.fromkeys(numbers.split(), pl.Float64))


_CONTRIBUTIONS = _columns("feature evidence state to", "contribution")
_DETAILS = _columns("feature evidence text", "contribution start end observed usual")
_SIGNALS = _columns("feature", "time value")
_BANDS = _columns("feature label class", "time lower median upper")


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one sequence got the labels `best` and not those `against`.

    Attributes:
        log_odds: log P(best) − log P(against), which is `prior` plus all the contributions.
        prior: The part that does not depend on the sequence.
        contributions: feature, evidence, state, to (for a jump) and contribution, largest in size first.
            Positive ones speak for `best`. The evidence is "jump", "time", "visits", "first state" or "last
            state"; one of those after "no", for an absence; "level", "rise" or "bend", for trend states;
            "change" or "same state", from one sighting to the next, with visits or covariates; or "course",
            for moves that cannot be split.
        label: The one label that is explained, if one was asked for.
        details: The same rows as feature, evidence, text (in words), contribution, start and end (when it
            happened), observed (a share of the time, or a count) and usual (the same in the rival class).
        signals: feature, time and value, for the features that have trend states.
        bands: For those features in the best and the rival class: feature, label, class, time, and the lower,
            median and upper values (10%, 50% and 90%) of the training sequences.
    """

    id: Any
    best: dict[str, Any]
    against: dict[str, Any]
    log_odds: float
    prior: float
    contributions: pl.DataFrame
    label: str | None = None
    details: pl.DataFrame = field(default_factory=_DETAILS.to_frame)
    signals: pl.DataFrame = field(default_factory=_SIGNALS.to_frame)
    bands: pl.DataFrame = field(default_factory=_BANDS.to_frame)

    def by_feature(self) -> pl.DataFrame:
        """Each feature's total contribution, largest in size first."""
        totals = self.contributions.group_by("feature", maintain_order=True).agg(pl.sum("contribution"))
        return totals.sort(pl.col("contribution").abs(), descending=True, maintain_order=True)

    def __str__(self) -> str:
        def spelled(labels: dict[str, Any]) -> str:
            return ", ".join(f"{name}={labels[name]}" for name in ([self.label] if self.label else labels))

        lines = [
            f"Sequence {self.id}: {spelled(self.best)}",
            f"against {spelled(self.against)}: log-odds {self.log_odds:+.2f}",
            f"  {self.prior:+8.2f}  before seeing the sequence",
        ]
        for feature, text, value in self.details["feature", "text", "contribution"].head(_SHOWN).iter_rows():
            lines.append(f"  {value:+8.2f}  {feature}: {text}")
        rest = self.contributions["contribution"][_SHOWN:]
        if len(rest) > 0:
            lines.append(f"  {rest.sum():+8.2f}  {len(rest)} smaller contributions")
        return "\n".join(lines)


def explain(
    predictor: Predictor,
    case: Cases,
    id: Any,
    against: np.ndarray | None,
    label: int | None,
    unit: str | None,
) -> Explanation:
    """Explain the one sequence in `case`, or one `label` of it with the others held at their predictions.

    Labels that `against` [1, label] leaves open take their likeliest states. `unit` is that of time.
    """
    schema, posterior = predictor.network.schema, predictor.posterior(case)
    best = posterior.best()
    if label is not None:
        against = _held_but_for(schema, label, best, against)
    if against is not None and (against == best).all():
        raise DataError("The labels to explain against are the prediction itself. Give other values.")
    rival = (posterior if against is None else predictor.posterior(case, against)).best_other_than(best)
    contrast = Contrast(best, rival, schema.label_sizes, unit)
    pieces = predictor.stages[predictor.stage_of(case)[0]]
    prior, reasons = _added_up(reason for piece in pieces for reason in piece.reasons(case, contrast))

    def named(states: np.ndarray) -> dict[str, Any]:
        return {own.name: own.values[state] for own, state in zip(schema.labels, states[0], strict=True)}

    contrasted, origin = schema.labels[contrast.label], float(case.data.times[0])
    rival_class = f"{contrasted.name}={contrasted.states[rival[0, contrast.label]]}"
    contributions, details = [], []
    for (node, kind, state, target), reason in reasons.items():
        contributions.append((schema.names[node], kind, state, target, reason.log_odds))
        start, end = (None, None) if reason.ages is None else (origin + age for age in reason.ages)
        text = sentence(reason, origin, float(case.ages[0]), rival_class, unit)
        details.append(
            (schema.names[node], kind, text, reason.log_odds, start, end, reason.observed, reason.usual)
        )
    trends = list(predictor.refinement.trends.values()) if predictor.refinement else []
    return Explanation(
        id,
        named(best),
        named(rival),
        float(posterior.log_weight(best)[0] - posterior.log_weight(rival)[0]),
        prior,
        pl.DataFrame(contributions, _CONTRIBUTIONS, orient="row"),
        None if label is None else contrasted.name,
        pl.DataFrame(details, _DETAILS, orient="row"),
        pl.concat([_SIGNALS.to_frame(), *(_signal(states, case) for states in trends)]),
        pl.concat([_BANDS.to_frame(), *(_bands(schema, states, contrast, origin) for states in trends)]),
    )


def _held_but_for(schema: Schema, label: int, best: np.ndarray, against: np.ndarray | None) -> np.ndarray:
    """The `best` states [1, label], with one label left open or set as in `against`."""
    name = schema.labels[label].name
    if schema.label_sizes[label] == 1:
        raise DataError(f"The label {name!r} had one value in training, so it has no rival. Choose another.")
    if against is not None and (np.delete(against, label) != UNKNOWN).any():
        raise DataError(
            f"To explain the label {name!r}, against can name only that label. Leave the others out."
        )
    held = best.copy()
    held[0, label] = UNKNOWN if against is None else against[0, label]
    return held


def _added_up(reasons: Iterable[Reason]) -> tuple[float, dict[Observation, Reason]]:
    """The prior log-odds, and one reason for each observation that counts, largest in size first."""
    prior, totals = 0.0, dict[Observation, Reason]()
    for reason in reasons:
        what = reason.observation
        if what is None:
            prior += reason.log_odds
        else:
            earlier = totals[what].log_odds if what in totals else 0.0
            totals[what] = replace(reason, log_odds=earlier + reason.log_odds)
    ranked = sorted(totals.items(), key=lambda item: -abs(item[1].log_odds))
    return prior, {what: reason for what, reason in ranked if reason.log_odds != 0}


def _signal(states: TrendStates, case: Cases) -> pl.DataFrame:
    columns = {
        "feature": states.feature.name,
        "time": case.data.times,
        "value": readings(states.feature, case),
    }
    return pl.DataFrame(columns).fill_nan(None)


def _bands(schema: Schema, states: TrendStates, contrast: Contrast, origin: float) -> pl.DataFrame:
    label, frames = schema.labels[contrast.label], []
    for labels in (contrast.best, contrast.rival):
        lower, median, upper = states.bands[contrast.place(labels)]
        names = {
            "feature": states.feature.name,
            "label": label.name,
            "class": label.states[labels[0, contrast.label]],
        }
        times = origin + states.grid.band_points * states.grid.step
        frames.append(
            pl.DataFrame({**names, "time": times, "lower": lower, "median": median, "upper": upper})
        )
    return pl.concat(frames)
