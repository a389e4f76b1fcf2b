"""Has a number's level moved? A sequence's level is the median of its values.

Sensors rise and fall together, with the weather or the load, by far more than a faulty one is off. So a level
is also compared with what the other numbers' levels predict, by a regression on the training sequences.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import special

from bayesdial.sequences.data.container import SequenceData, Sequences, owners
from bayesdial.sequences.drift.guessing import ClassPlaces
from bayesdial.sequences.drift.tables import in_order_of_arrival
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema, find_column
from bayesdial.storage.model_file import finite_array

FEWEST_SEQUENCES = 20
_LARGEST_SAMPLE, _MOST_CELLS = 1000, 2**22
# The training sequences are cut into so many stretches, each of which stands for a batch with no drift.
_STRETCHES = 10
_MOST_PARTNERS, _SEQUENCES_A_PARTNER = 16, 10
# Levels count only up to this many interquartile ranges beyond the quartiles.
_FENCE = 1.5
_MILD_SUSPICION, _MOST_MILD_SUSPECTS = 0.2, 8
# Among more columns, trying the other camp's view takes too long.
_MOST_IN_TWO_CAMPS = 40
# A gap counts as a typical level, so a number with more gaps than this, beyond training's, predicts no other.
_FEW_GAPS = 0.01
_RIDGE, _LEAST_SCATTER = 1e-4, 1e-3


class Shift(NamedTuple):
    """How much higher a level is than expected, in standard errors."""

    errors: float = 0.0

    @property
    def p_value(self) -> float:
        return float(2 * special.ndtr(-abs(self.errors)))


@dataclass(frozen=True, eq=False)
class TrainingLevels:
    """The levels of a sample of training sequences, in their order, with each group together.

    Attributes:
        names: The features that are cut into bins.
        values: [sequence, name]; NaN where a sequence has no value.
        labels: Their states [sequence, label].
        least_relatedness: What earlier data showed of how alike the sequences of one batch are, from 0 to 1.
    """

    names: tuple[str, ...]
    values: np.ndarray
    labels: np.ndarray
    least_relatedness: float = 0.0

    @classmethod
    def of(cls, schema: Schema, data: SequenceData, labels: np.ndarray, groups: np.ndarray) -> Self | None:
        """None if there are no numbers, or too few sequences. `labels` holds states [sequence, label]."""
        features = [feature for feature in schema.features if feature.cuts is not None]
        if not features or len(data) < FEWEST_SEQUENCES:
            return None
        order = np.argsort(in_order_of_arrival(groups), kind="stable")
        chosen = order[evenly_spaced(data, _LARGEST_SAMPLE, _MOST_CELLS)]
        in_file_order = np.sort(chosen)
        values = levels_of(features, data[in_file_order].load())[np.searchsorted(in_file_order, chosen)]
        return cls(tuple(feature.name for feature in features), values, labels[chosen])

    def only(self, names: Sequence[str]) -> Self | None:
        """The levels of those among these features that have any."""
        kept = [column for column, name in enumerate(self.names) if name in names]
        if not kept:
            return None
        return replace(self, names=tuple(self.names[column] for column in kept), values=self.values[:, kept])

    def relatedness(self, with_labels: bool) -> float:
        """The share of a typical level's scatter that the sequences of one stretch have in common."""
        regressions = _Regressions(self, with_labels)
        return max(self.least_relatedness, regressions.relatedness(with_partners=False))

    def succeeded_by(self, later: Self) -> Self:
        """The `later` levels. They may span too short a time to show how batches differ, so that is kept."""
        shown = _Regressions(self, with_labels=True).relatedness(with_partners=True)
        return replace(later, least_relatedness=max(self.least_relatedness, shown))

    def shifts(
        self, values: np.ndarray, labels: np.ndarray | None, groups: np.ndarray, level: float
    ) -> dict[str, tuple[Shift, Shift]]:
        """For each feature, the shift of a batch's levels on their own, and beside the other features'.

        `values` is [sequence, name], `labels` holds states [sequence, label], and `groups` is [sequence].
        A feature whose shift has a p-value under `level` is no yardstick for the others.
        """
        found = self._shifts(values, labels, groups, level)
        are_at_odds = any(beside.p_value < level for _, beside in found.values())
        if labels is None and self.labels.size and are_at_odds:
            # Which of them are off depends on the classes in the batch.
            guessed = self._shifts(values, self._guessed_labels(values), groups, level)
            return {name: (found[name][0], guessed[name][1]) for name in self.names}
        return found

    def _guessed_labels(self, values: np.ndarray) -> np.ndarray:
        scaled, kept = _Regressions(self, with_labels=False).scaled, ~self._has_new_gaps(values)
        training, batch = (np.nan_to_num(scaled(own))[:, kept] for own in (self.values, values))
        return ClassPlaces.of(training, self.labels).guess(batch)

    def _has_new_gaps(self, values: np.ndarray) -> np.ndarray:
        """Whether each level [name] is missing more often than in training, as that of a dead sensor is."""
        return np.asarray(np.isnan(values).mean(axis=0) > np.isnan(self.values).mean(axis=0) + _FEW_GAPS)

    def _shifts(
        self, values: np.ndarray, labels: np.ndarray | None, groups: np.ndarray, level: float
    ) -> dict[str, tuple[Shift, Shift]]:
        regressions, columns = _Regressions(self, labels is not None), range(len(self.names))
        batch = _LevelRows(regressions.scaled(values), regressions.design(labels, len(values)), groups)
        floor = max(self.least_relatedness, regressions.relatedness(with_partners=True))
        absent = set(np.flatnonzero(self._has_new_gaps(values)).tolist())

        def beside(column: int, moved: set[int]) -> Shift:
            return regressions.fit(column, regressions.partners(column, moved | absent)).shift(batch, floor)

        moved = _moved(beside, len(columns), level)
        return {
            name: (regressions.fit(column, ()).shift(batch, floor), beside(column, moved))
            for column, name in enumerate(self.names)
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "values": np.nan_to_num(self.values),
            "missing": np.flatnonzero(np.isnan(self.values)),
            "labels": self.labels,
            "least_relatedness": self.least_relatedness,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], schema: Schema) -> Self:
        names, least = tuple(data["names"]), float(data["least_relatedness"])
        values = finite_array(data["values"]).reshape(-1, len(names))
        values.flat[finite_array(data["missing"]).astype(np.intp)] = np.nan
        labels = finite_array(data["labels"]).astype(np.intp).reshape(len(values), len(schema.labels))
        binned = {feature.name for feature in schema.features if feature.cuts is not None}
        if not (
            set(names) <= binned and ((labels >= 0) & (labels < schema.label_sizes)).all() and 0 <= least < 1
        ):
            raise ValueError("its levels do not fit its features and labels")
        return cls(names, values, labels, least)


def _moved(shift_of: Callable[[int, set[int]], Shift], n_columns: int, level: float) -> set[int]:
    """The columns that have shifted beside the rest. `shift_of` takes a column and those to disregard.

    Sensors that are off together vouch for each other. So even mild suspects are set aside at first, the
    worst first, and those that prove sound are then taken back. If two camps disagree, that may side with
    the smaller one, so the other view is tried too. It wins if it explains the batch with fewer faults.
    """
    columns = set(range(n_columns))

    def p_value(column: int, suspects: set[int]) -> float:
        return shift_of(column, suspects).p_value

    def by_size_of_shift(among: set[int], suspects: set[int]) -> list[int]:
        return sorted(sorted(among), key=lambda column: abs(shift_of(column, suspects).errors))

    def without_the_sound(suspects: set[int]) -> set[int]:
        while suspects and p_value(soundest := by_size_of_shift(suspects, suspects)[0], suspects) >= level:
            suspects = suspects - {soundest}
        return suspects

    suspects: set[int] = set()
    while suspects != columns:
        worst = by_size_of_shift(columns - suspects, suspects)[-1]
        has_room = len(suspects) < min(n_columns // 2, _MOST_MILD_SUSPECTS)
        if p_value(worst, suspects) >= (_MILD_SUSPICION if has_room else level):
            break
        suspects.add(worst)
    suspects = without_the_sound(suspects)
    if len(suspects) < 2 or n_columns > _MOST_IN_TWO_CAMPS:
        return suspects
    others = without_the_sound(columns - suspects)
    explains_all = all(p_value(column, others) >= level for column in columns - others)
    return others if explains_all and 0 < len(others) < len(suspects) else suspects


def evenly_spaced(data: SequenceData, most: int, most_cells: int) -> np.ndarray:
    """Rising positions of at most `most` sequences that have about `most_cells` rows × features in all."""
    room = max(FEWEST_SEQUENCES, int(most_cells / (data.lengths.mean() * len(data.features))))
    return np.linspace(0, len(data) - 1, min(len(data), most, room)).round().astype(np.intp)


def levels_of(features: Sequence[StateEncoding], sequences: Sequences) -> np.ndarray:
    """Each sequence's median finite value [sequence, feature]."""
    columns = {"sequence": pl.Series(owners(sequences.offsets)).set_sorted()}
    for place, feature in enumerate(features):
        numbers = feature.numbers(find_column(sequences.frame, feature.name, "feature"))
        columns[str(place)] = pl.Series(np.where(np.isfinite(numbers), numbers, np.nan), nan_to_null=True)
    medians = pl.DataFrame(columns).group_by("sequence", maintain_order=True).median()
    return medians.drop("sequence").to_numpy()


class _LevelRows(NamedTuple):
    """Scaled levels [sequence, name], the labels' design [sequence, term], and groups [sequence]."""

    values: np.ndarray
    design: np.ndarray
    groups: np.ndarray

    def rows(self, column: int, partners: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The predictors [sequence, term], the level and the group of the sequences that have this level."""
        has_level = ~np.isnan(self.values[:, column])
        predictors = np.hstack([self.design, np.nan_to_num(self.values[:, partners])])
        return predictors[has_level], self.values[has_level, column], self.groups[has_level]


@dataclass(frozen=True, eq=False)
class _LevelRegression:
    """One level, predicted from the labels and from the levels of its `partners`.

    Attributes:
        inverse: Of the predictors' cross-products [term, term].
        own_variance: Of a residual around the mean of its stretch.
        shared_variance: Of that mean, beyond what chance explains, when the stretch is held out.
    """

    column: int
    partners: tuple[int, ...]
    slopes: np.ndarray
    inverse: np.ndarray
    own_variance: float
    shared_variance: float

    @classmethod
    def fit(cls, training: _LevelRows, column: int, partners: tuple[int, ...]) -> Self:
        predictors, levels, _ = training.rows(column, partners)
        count, terms = predictors.shape
        if count < FEWEST_SEQUENCES:
            return cls(column, partners, np.zeros(terms), np.eye(terms), np.inf, 0.0)
        squares, products = predictors.T @ predictors + _RIDGE * count * np.eye(terms), predictors.T @ levels
        means, variances = [], []
        for stretch in np.array_split(np.arange(count), _STRETCHES):
            held, targets = predictors[stretch], levels[stretch]
            residuals = targets - held @ np.linalg.solve(squares - held.T @ held, products - held.T @ targets)
            means.append(residuals.mean())
            variances.append(residuals.var(ddof=1))
        own = max(float(np.mean(variances)), _LEAST_SCATTER**2)
        # One odd stretch, such as a warm-up, must not blind the test: it counts as the next oddest.
        squared = np.square(means).clip(max=np.sort(np.square(means))[-2])
        # Twice what chance gives on average, so that independent sequences seldom seem related.
        shared = max(0.0, float(squared.mean()) - 2 * own * _STRETCHES / count)
        inverse = np.linalg.inv(squares)
        return cls(column, partners, inverse @ products, inverse, own, shared)

    @property
    def relatedness(self) -> float:
        return self.shared_variance / (self.shared_variance + self.own_variance)

    def shift(self, batch: _LevelRows, least_relatedness: float) -> Shift:
        predictors, levels, groups = batch.rows(self.column, self.partners)
        if len(levels) == 0 or np.isinf(self.own_variance):
            return Shift()
        residuals, centre = levels - predictors @ self.slopes, predictors.mean(axis=0)
        by_group = np.bincount(groups, residuals - residuals.mean())
        of_batch = max(self.own_variance / len(levels), by_group @ by_group / len(levels) ** 2)
        of_slopes = self.own_variance * centre @ self.inverse @ centre
        shared = max(self.shared_variance, self.own_variance * least_relatedness / (1 - least_relatedness))
        return Shift(float(residuals.mean() / np.sqrt(of_batch + of_slopes + shared)))


class _Regressions:
    """The regressions on a training sample, each fitted when it is first wanted."""

    def __init__(self, levels: TrainingLevels, with_labels: bool) -> None:
        self._levels, self._with_labels = levels, with_labels
        self._fitted: dict[tuple[int, tuple[int, ...]], _LevelRegression] = {}
        known = np.where(np.isnan(levels.values).all(axis=0), 0.0, levels.values)
        lowest, low, self._centres, high, highest = np.nanquantile(known, [0, 0.25, 0.5, 0.75, 1], axis=0)
        spreads = [high - low, highest - lowest, np.abs(self._centres)]
        self._spreads = np.select([spread > 0 for spread in spreads], spreads, 1.0)
        self._fences = low - _FENCE * self._spreads, high + _FENCE * self._spreads
        count = len(known)
        self._training = _LevelRows(
            self.scaled(levels.values), self.design(levels.labels, count), np.arange(count)
        )

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values.clip(*self._fences) - self._centres) / self._spreads)

    def design(self, labels: np.ndarray | None, count: int) -> np.ndarray:
        """A constant and, with labels, an indicator of each class [sequence, term]."""
        if labels is None or not self._with_labels:
            return np.ones((count, 1))
        # The last indicator of a label is for any later class, which the sample lacks.
        sizes = self._levels.labels.max(axis=0) + 2
        indicators = [np.eye(size)[own.clip(max=size - 1)] for size, own in zip(sizes, labels.T, strict=True)]
        return np.hstack([np.ones((count, 1)), *indicators])

    @cached_property
    def _by_likeness(self) -> np.ndarray:
        """For each column, all columns from the most correlated to the least [column, column]."""
        values = np.nan_to_num(self._training.values)
        values = (values - values.mean(axis=0)) / values.std(axis=0).clip(_LEAST_SCATTER)
        return np.argsort(-np.abs(values.T @ values), axis=1, kind="stable")

    def partners(self, column: int, moved: set[int]) -> tuple[int, ...]:
        count = int(np.count_nonzero(~np.isnan(self._training.values[:, column])))
        others = [other for other in self._by_likeness[column].tolist() if other != column]
        nearest = others[: min(_MOST_PARTNERS, count // _SEQUENCES_A_PARTNER)]
        return tuple(other for other in nearest if other not in moved)

    def fit(self, column: int, partners: tuple[int, ...]) -> _LevelRegression:
        if (column, partners) not in self._fitted:
            self._fitted[column, partners] = _LevelRegression.fit(self._training, column, partners)
        return self._fitted[column, partners]

    def relatedness(self, with_partners: bool) -> float:
        fits = [
            self.fit(column, self.partners(column, set()) if with_partners else ())
            for column in range(len(self._levels.names))
        ]
        return float(np.median([fit.relatedness for fit in fits]))
