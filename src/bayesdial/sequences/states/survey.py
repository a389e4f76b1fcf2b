"""What a model needs to know about the columns, found in one pass and in bounded memory."""

from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Part, SequenceData, Sequences, weights_at
from bayesdial.sequences.reading.usable import unusable_features
from bayesdial.sequences.states.encoding import (
    MOST_STATES,
    MOST_WHOLE_NUMBER_STATES,
    few_whole_numbers,
    holds_states,
)
from bayesdial.tables.columns.numbers import nan_as_null

# About how many rows × features of data on disk are kept to find quantiles.
SAMPLED_CELLS = 2**22
# Enough distinct numbers to show that they are too many to be states, and whether any is missing.
_FEW_NUMBERS = MOST_WHOLE_NUMBER_STATES + 2


@dataclass(frozen=True, eq=False)
class FeatureSurvey:
    """What training data shows about its features.

    Attributes:
        values: For each feature, the values to learn its encoding from. For large data on disk
            these are all its states, or else a seeded sample of its numbers.
        weights: The weight of each of those values, for the features whose values have weights.
        unusable: The features that a model should leave out, each with the reason.
        n_sampled: The number of rows in the sample; 0 if `values` has every row.
        distinct: Where `values` is a sample, the distinct values of all rows, up to the most states allowed.
    """

    values: dict[str, pl.Series]
    weights: dict[str, np.ndarray]
    unusable: dict[str, str]
    distinct: dict[str, pl.Series] = field(default_factory=dict)
    n_sampled: int = 0


def survey(
    data: SequenceData, seed: int, client: Any, weights: np.ndarray | None = None, n_jobs: int | None = 1
) -> FeatureSurvey:
    """Look at every feature. A row has the weight [sequence] of its sequence."""
    if not isinstance(data, Sequences) and data.lengths.sum() * len(data.features) > SAMPLED_CELLS:
        return _survey_parts(data, seed, client, weights, n_jobs)
    data = data.load()
    row_weights = {} if weights is None else dict.fromkeys(data.features, np.repeat(weights, data.lengths))
    return FeatureSurvey(
        data.frame.to_dict(), row_weights, {} if data.features_named else unusable_features(data)
    )


def _survey_parts(
    data: SequenceData, seed: int, client: Any, weights: np.ndarray | None, n_jobs: int | None
) -> FeatureSurvey:
    share = SAMPLED_CELLS / (data.lengths.sum() * len(data.features))
    by_part = map_parts(partial(_look, share, seed), data.parts(), client, "Surveying parts", n_jobs)
    found = reduce(_PartSurvey.__add__, by_part)
    sample = pl.concat(found.samples, how="vertical_relaxed")
    row_weights = weights_at(weights, np.concatenate(found.owners))
    unusable = {} if data.features_named else found.unusable
    binned = [
        name for name, values in found.distinct.items() if not holds_states(values) and name not in unusable
    ]
    values, by_feature = dict(found.distinct), {}
    for name in binned:
        # The few distinct values show whether any is missing, which the sample may not.
        few = found.distinct[name].head(_FEW_NUMBERS)
        values[name] = _joined(sample[name], few)
        if weights is not None and row_weights is not None:
            by_feature[name] = np.append(row_weights, np.full(len(few), weights.mean()))
    return FeatureSurvey(values, by_feature, unusable, found.distinct, sample.height)


@dataclass(frozen=True, eq=False)
class _PartSurvey:
    """What some parts show: each one's sampled rows and the sequences [row] that those belong to."""

    samples: list[pl.DataFrame]
    owners: list[np.ndarray]
    distinct: dict[str, pl.Series]
    unusable: dict[str, str]

    def __add__(self, other: Self) -> Self:
        distinct = {
            name: _some_distinct(_joined(own, other.distinct[name])) for name, own in self.distinct.items()
        }
        # Constant in each part is not constant in all.
        unusable = {
            name: why
            for name, why in self.unusable.items()
            if name in other.unusable and (len(self.distinct[name]) > 1 or len(distinct[name]) == 1)
        }
        return type(self)(self.samples + other.samples, self.owners + other.owners, distinct, unusable)


def _look(share: float, seed: int, part: Part) -> _PartSurvey:
    """Survey one part, and sample this share of its rows."""
    sequences = part.load()
    chosen = np.random.default_rng([seed, part.positions[0]]).random(sequences.frame.height) < share
    distinct = {column.name: _some_distinct(column) for column in sequences.frame}
    rows = np.flatnonzero(chosen)
    owners = part.positions[np.searchsorted(sequences.offsets, rows, "right") - 1]
    return _PartSurvey([sequences.frame[rows]], [owners], distinct, unusable_features(sequences))


def _some_distinct(column: pl.Series) -> pl.Series:
    """The distinct values, or enough of them to show that they are too many; a missing one comes first."""
    if column.dtype.is_nested():
        return column.head(1)
    if column.dtype.is_integer() and (few := few_whole_numbers(column)) is not None:
        return few.sort()
    # One more for a missing value, and one to be over the limit.
    return nan_as_null(column).unique().sort().head(MOST_STATES + 2)


def _joined(first: pl.Series, second: pl.Series) -> pl.Series:
    return pl.concat([first.to_frame(), second.to_frame()], how="vertical_relaxed").to_series()
