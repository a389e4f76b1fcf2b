"""Evidence that is linear in one feature's summaries: those of its states, or of its trend states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from bayesdial.graphs.elimination import Factor
from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.cases import Cases, MemoryKey
from bayesdial.sequences.evidence import summaries
from bayesdial.sequences.evidence.interface import Contrast, Observation, Reason
from bayesdial.sequences.evidence.wording import trend_words
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.trends.states import TrendStates
from bayesdial.sequences.trends.tracks import TRACKS, TrendTracks
from bayesdial.storage.model_file import finite_array

# The most cases × summaries that are held at once.
_CELLS_AT_ONCE = 2**23


def label_factors(logits: np.ndarray, sizes: Sequence[int]) -> list[Factor]:
    """One factor a label, from logits [case, label state]."""
    tables, bounds = np.ascontiguousarray(logits.T), pairwise(accumulate(sizes, initial=0))
    return [Factor((label,), tables[start:stop]) for label, (start, stop) in enumerate(bounds)]


@dataclass(frozen=True, eq=False)
class LinearScore:
    """Log-odds that are linear in some summaries. An axis of label states holds all labels' end to end.

    Attributes:
        columns: The numbers of the summaries that are used [column], in rising order.
        centres: Their training means [column], from which they are measured.
        slopes: [column, label state].
        limits: How far from its centre a summary can count [column]; None is no limit.
        usual: Their means in each class [column, label state]; None in older model files.
    """

    columns: np.ndarray
    centres: np.ndarray
    slopes: np.ndarray
    limits: np.ndarray | None = None
    usual: np.ndarray | None = None

    @property
    def reach(self) -> np.ndarray:
        """The `limits`, which are infinite if there are none."""
        return np.full(len(self.centres), np.inf) if self.limits is None else self.limits

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Summaries [case, column] less their centres. One that is NaN gives zero: no evidence."""
        return _centred(values, self.centres, self.reach)

    def logits(self, cases: Cases, centred: Callable[[Cases], np.ndarray]) -> np.ndarray:
        """Log-odds [case, label state], given a function for some cases' `centred` summaries."""
        count = max(1, _CELLS_AT_ONCE // max(1, len(self.columns)))
        if count >= len(cases):
            return np.asarray(centred(cases) @ self.slopes)
        batches = (cases.only(slice(start, start + count)) for start in range(0, len(cases), count))
        return np.concatenate([centred(some) @ self.slopes for some in batches])

    def scaled(self, weights: np.ndarray) -> Self:
        """With the log-odds multiplied by weights [label state]."""
        return replace(self, slopes=self.slopes * weights)

    def only(self, chosen: np.ndarray) -> Self:
        """With only some of the columns."""
        return replace(self, **{name: array[chosen] for name, array in self.to_dict().items()})

    def to_dict(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    @classmethod
    def from_dict(cls, data: dict[str, Any], n_columns: int, label_states: int) -> Self:
        columns = np.array(data["columns"], int).reshape(-1)
        if not ((np.diff(columns, prepend=-1) > 0) & (columns < n_columns)).all():
            raise ValueError("its refinement uses a summary that the feature does not have")
        by_column, by_class = (len(columns),), (len(columns), label_states)
        shapes = {"centres": by_column, "slopes": by_class, "limits": by_column, "usual": by_class}
        arrays = {
            name: finite_array(data[name]).reshape(shape) for name, shape in shapes.items() if name in data
        }
        return cls(columns, **arrays)


@dataclass(frozen=True, eq=False)
class BaseRates:
    """The log-odds [label state] of a sequence whose summaries are all at their means."""

    intercepts: np.ndarray
    sizes: Sequence[int]

    @property
    def key(self) -> MemoryKey:
        return "base rates", -1

    @property
    def features(self) -> set[int]:
        return set()

    def factors(self, cases: Cases) -> list[Factor]:
        return label_factors(self.logits(cases), self.sizes)

    def logits(self, cases: Cases) -> np.ndarray:
        return self.intercepts[None]

    def reasons(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        yield Reason(None, float(self.intercepts @ contrast.signs))

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        return {}


@dataclass(frozen=True, eq=False)
class StateEvidence:
    """The time that a feature spent in each state, its visits and jumps, and its first and last states."""

    schema: Schema
    node: int
    coefficients: LinearScore

    @property
    def key(self) -> MemoryKey:
        return "states", self.node

    @property
    def features(self) -> set[int]:
        return {self.node}

    def factors(self, cases: Cases) -> list[Factor]:
        return label_factors(self.logits(cases), self.schema.label_sizes)

    def logits(self, cases: Cases) -> np.ndarray:
        return self.coefficients.logits(cases, self._centred)

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        return summaries.remember(cases, self.node)

    def reasons(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        fitted, feature = self.coefficients, self.schema.features[self.node]
        log_odds = self._centred(case)[0] * (fitted.slopes @ contrast.signs)
        values, states = summaries.summaries(case, self.node, fitted.columns)[0], feature.states
        for place in np.flatnonzero(log_odds):
            kind, state, target = summaries.describe_summary(int(fitted.columns[place]), feature.size)
            what = Observation(
                self.node,
                kind if values[place] > 0 else f"no {kind}",
                states[state],
                None if target is None else states[target],
            )
            plain = np.expm1 if kind in summaries.COUNTED_KINDS else np.positive
            usual = None if fitted.usual is None else fitted.usual[place, contrast.place(contrast.rival)]
            ages = summaries.ages_of(case, self.node, kind, state, target) if values[place] > 0 else None
            yield Reason(
                what,
                float(log_odds[place]),
                float(plain(values[place])),
                None if usual is None else float(plain(usual)),
                ages,
            )

    def _centred(self, cases: Cases) -> np.ndarray:
        """[case, column]. Unseen states pull the summaries to their means."""
        columns = self.coefficients.columns
        centred = self.coefficients.centred(summaries.summaries(cases, self.node, columns))
        centred *= summaries.coverage(cases, self.node, columns)
        return centred


@dataclass(frozen=True, eq=False)
class TrendEvidence:
    """The shares of windows that a number or an angle spent in its trend states."""

    schema: Schema
    states: TrendStates
    coefficients: LinearScore
    tracks: TrendTracks

    @property
    def key(self) -> MemoryKey:
        return TRACKS

    @property
    def features(self) -> set[int]:
        return {self.states.node}

    def factors(self, cases: Cases) -> list[Factor]:
        return label_factors(self.logits(cases), self.schema.label_sizes)

    def logits(self, cases: Cases) -> np.ndarray:
        return self.coefficients.logits(cases, self._centred)

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        return self.tracks.remember(cases)

    def reasons(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        """One each for the level, the rises and the bends, worded by its most telling summary."""
        fitted = self.coefficients
        assert fitted.usual is not None
        shares, slopes = self._shares(case), fitted.slopes @ contrast.signs
        log_odds, usual = fitted.centred(shares)[0] * slopes, fitted.usual[:, contrast.place(contrast.rival)]
        # What a summary adds to the log-odds, beyond what it would add in a usual one of the rival class.
        beyond_usual = log_odds - fitted.centred(usual[None])[0] * slopes
        gaps = np.nan_to_num(np.abs(shares[0] - usual))
        described = [self.states.describe(column) for column in fitted.columns]
        kinds = np.array([summary.kind for summary in described])
        age, spread = float(case.ages[0]), float(np.ptp(self.states.cuts[0]))
        for kind in ("level", "rise", "bend"):
            places = np.flatnonzero((kinds == kind) & (log_odds != 0))
            if len(places) == 0:
                continue
            total = float(log_odds[places].sum())
            telling = places[np.argmax(np.sign(total) * beyond_usual[places] * gaps[places])]
            summary = described[telling]
            words, is_above = trend_words(summary, self.states.feature.period, spread, contrast.unit)
            pair = np.array([shares[0, telling], usual[telling]], float)
            observed, expected = (pair if is_above else 1 - pair).tolist()
            ages = summary.start, summary.end if case.ended[0] else min(summary.end, age)
            yield Reason(Observation(self.states.node, kind, words), total, observed, expected, ages)

    @cached_property
    def places(self) -> np.ndarray:
        return self.states.places_of(self.coefficients.columns)

    def _shares(self, cases: Cases) -> np.ndarray:
        kept = self.tracks.of_one(self.states, cases.past) if cases.past else None
        return self.states.shares_at(cases, self.places, kept)

    def _centred(self, cases: Cases) -> np.ndarray:
        return self.coefficients.centred(self._shares(cases))


# The pieces whose factors are `logits` [case, label state]. Those of many pieces can be added up first.
LinearEvidence = BaseRates | StateEvidence | TrendEvidence


@kernel
def _centred(values: np.ndarray, centres: np.ndarray, limits: np.ndarray) -> np.ndarray:
    centred = np.empty(values.shape)
    for case in range(len(values)):
        for column in range(len(centres)):
            value, limit = values[case, column] - centres[column], limits[column]
            value = value if value == value else 0.0
            value = limit if value > limit else value
            centred[case, column] = -limit if value < -limit else value
    return centred
