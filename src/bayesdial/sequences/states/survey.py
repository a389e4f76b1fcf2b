"""What a model needs to know about the columns, found in one pass and in bounded memory."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Part, SequenceData, Sequences
from bayesdial.sequences.reading.usable import unusable_features
from bayesdial.sequences.states.encoding import MOST_STATES, MOST_WHOLE_NUMBER_STATES, holds_states
from bayesdial.tables.columns.numbers import nan_as_null

SAMPLED_CELLS = 2**22


def survey(data: SequenceData, seed: int, client: Any) -> tuple[dict[str, pl.Series], dict[str, str]]:
    """Return values to learn each feature's encoding from, and the unusable features with the reasons.

    For large data on disk, the values are all states of a column, or else a seeded sample of its numbers.
    """
    if isinstance(data, Sequences):
        return data.frame.to_dict(), {} if data.features_named else unusable_features(data)
    share = min(1.0, SAMPLED_CELLS / (data.lengths.sum() * len(data.features)))
    found = reduce(
        _Findings.__add__, map_parts(partial(_look, share, seed), data.parts(), client, "Surveying parts")
    )
    sample = pl.concat(found.samples, how="vertical_relaxed")
    unusable = {} if data.features_named else found.unusable
    if share == 1:
        return sample.to_dict(), unusable
    binned = [
        name for name, values in found.distinct.items() if not holds_states(values) and name not in unusable
    ]
    if binned:
        warn(f"The cuts of {', '.join(binned)} come from a seeded sample of {sample.height:,} rows.")
    return found.distinct | {name: _joined(sample[name], found.distinct[name]) for name in binned}, unusable


@dataclass(frozen=True, eq=False)
class _Findings:
    samples: list[pl.DataFrame]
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
        return type(self)(self.samples + other.samples, distinct, unusable)


def _look(share: float, seed: int, part: Part) -> _Findings:
    sequences = part.load()
    chosen = np.random.default_rng([seed, part.positions[0]]).random(sequences.frame.height) < share
    distinct = {column.name: _some_distinct(column) for column in sequences.frame}
    return _Findings([sequences.frame.filter(chosen)], distinct, unusable_features(sequences))


def _some_distinct(column: pl.Series) -> pl.Series:
    """The distinct values, or enough of them to show that they are too many; a missing one comes first."""
    if column.dtype.is_nested():
        return column.head(1)
    values = nan_as_null(column)
    return (
        values.unique()
        .sort()
        .head(2 + (MOST_WHOLE_NUMBER_STATES if values.dtype.is_numeric() else MOST_STATES))
    )


def _joined(first: pl.Series, second: pl.Series) -> pl.Series:
    return pl.concat([first.to_frame(), second.to_frame()], how="vertical_relaxed").to_series()
