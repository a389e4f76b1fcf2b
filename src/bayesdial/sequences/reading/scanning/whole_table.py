"""What only a whole table shows about its times, gathered from pieces of it that are read one by one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bayesdial.tables.columns.durations import SECONDS_IN
from bayesdial.tables.timing.clock import AUTOMATIC_UNITS, unit_for_step

# The unit in which steps are tallied: whole ticks stay whole in it.
TALLY_UNIT = "microseconds"
_ABOVE_12 = "(1[3-9]|[23][0-9])"
_MOST_SPELLINGS = 20


def tally_ticks_in(unit: str) -> int:
    return round(SECONDS_IN[unit] * 10**6)


_BORDERS = np.array([tally_ticks_in(unit) for unit in reversed(AUTOMATIC_UNITS)])


def telling_rows(times: pl.Series) -> list[int]:
    """A few rows that settle how a column of times is read: its extremes, and one of each spelling."""
    if times.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = times.cast(pl.String).str.strip_chars()
        signs = [
            text.str.replace_all("[0-9]+", "0").str.replace_all("[A-Za-z]{2,}", "a").is_first_distinct(),
            text.str.contains(f"^[^0-9]*{_ABOVE_12}[-/. ]"),
            text.str.contains(f"^[^0-9]*[0-9]{{1,2}}[-/. ] ?{_ABOVE_12}[-/., ]"),
        ]
        return [row for sign in signs for row in sign.arg_true().head(_MOST_SPELLINGS)]
    if not times.dtype.is_numeric():
        return []
    rows = [row for row in (times.arg_min(), times.arg_max()) if row is not None]
    if times.dtype.is_integer() and times.cast(pl.Float64).is_between(19_000_101, 21_001_231).all():
        dates = times.cast(pl.String).str.to_date("%Y%m%d", strict=False)
        rows.extend(dates.is_null().arg_true().head(1))
    return rows


@dataclass(frozen=True, eq=False)
class StepTally:
    """Enough about the steps between rows to find the unit that their median calls for.

    The arrays have an entry for each span between two units: the number of steps in it, and their extremes.
    """

    counts: np.ndarray
    shortest: np.ndarray
    longest: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray) -> Self:
        """Tally `times` (n_rows,), which are in `TALLY_UNIT` and start from 0 in each sequence."""
        steps = np.diff(times).round(3)
        steps = steps[steps > 0]
        spans = np.searchsorted(_BORDERS, steps, "right")
        shortest, longest = np.full(len(_BORDERS) + 1, math.inf), np.zeros(len(_BORDERS) + 1)
        np.minimum.at(shortest, spans, steps)
        np.maximum.at(longest, spans, steps)
        return cls(np.bincount(spans, minlength=len(longest)), shortest, longest)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.counts + other.counts,
            np.minimum(self.shortest, other.shortest),
            np.maximum(self.longest, other.longest),
        )

    @property
    def unit(self) -> str:
        total = self.counts.sum()
        if not total:
            return unit_for_step(math.inf)
        # If the two middle steps lie in different spans, they are the last of one and the first of the other.
        lower, upper = np.searchsorted(self.counts.cumsum(), [(total - 1) // 2, total // 2], "right")
        return unit_for_step((self.longest[lower] + self.shortest[upper]) / 2 / 10**6)
