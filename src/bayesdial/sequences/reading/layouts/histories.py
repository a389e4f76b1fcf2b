"""What every layout is brought to: rows of states in time order, sequence by sequence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.data.container import offsets_of
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS
from bayesdial.tables.table import first_true, shown
from bayesdial.tables.timing.keywords import flag


@dataclass(frozen=True, eq=False)
class Histories:
    """As `Sequences`, but with times still on the scale of the clock that read them.

    `times` has the shape (n_rows,), and `offsets` (n_sequences + 1,).
    """

    frame: pl.DataFrame
    times: np.ndarray
    offsets: np.ndarray
    ids: pl.Series
    filled: pl.DataFrame | None = None

    def filled_under(self, names: list[str]) -> pl.DataFrame | None:
        """The cells that were filled, with the columns renamed in order."""
        return None if self.filled is None else pl.DataFrame(dict(zip(names, self.filled, strict=True)))

    def with_missing(self, policy: str, source: str) -> Self:
        """Deal with empty cells: carry the last value into them, keep them as a state, or refuse them."""
        frame = pl.DataFrame([nan_as_null(column) for column in self.frame])
        incomplete = [column for column in frame if column.null_count()]
        if incomplete and policy == "error":
            row = incomplete[0].is_null().arg_true()[0]
            sequence = int(np.searchsorted(self.offsets, row, "right")) - 1
            raise DataError(
                f"{source}: {incomplete[0].name!r} has no value in row {row - self.offsets[sequence] + 1} "
                f"of sequence {shown(self.ids[sequence])}. Fill it in, or "
                f"set {flag('missing')} to carry or state."
            )
        if incomplete and policy == "carry":
            filled = pl.DataFrame([column.is_null() for column in frame])
            frame = frame.with_columns(carried(column, self.offsets) for column in incomplete)
            return replace(self, frame=frame, filled=filled)
        return replace(self, frame=frame)

    def closed_at(self, ends: pl.Series, source: str) -> Self:
        """Repeat each sequence's last states at its end time, if it has one that is later."""
        last = self.offsets[1:] - 1
        known = nan_as_null(ends).is_not_null().to_numpy()
        times = np.where(known, ends.fill_null(0).to_numpy(), self.times[last])
        sequence = first_true((times < self.times[last]) | np.isinf(times))
        if sequence is not None:
            fault = "infinite" if np.isinf(times[sequence]) else "before its last row"
            raise DataError(
                f"{source}: the end time {ends.name!r} of sequence {shown(self.ids[sequence])} is "
                f"{fault}. Correct it, or leave it empty."
            )
        later = times > self.times[last]
        rows = np.insert(np.arange(len(self.times)), last[later] + 1, last[later])
        closes = pl.Series(np.insert(np.zeros(len(self.times), bool), last[later] + 1, True))
        filled = {
            name: closes if self.filled is None else closes | self.filled[name].gather(rows)
            for name in self.frame.columns
        }
        return replace(
            self,
            filled=pl.DataFrame(filled),
            frame=self.frame[rows] if self.frame.width else self.frame,
            times=np.insert(self.times, last[later] + 1, times[later]),
            offsets=offsets_of(np.diff(self.offsets) + later),
        )


def carried(column: pl.Series, offsets: np.ndarray) -> pl.Series:
    """Fill each empty cell with the last value of its own sequence. `offsets` is (n_sequences + 1,)."""
    # Filled rows and first rows point at themselves, and a running maximum passes that on to the others.
    sources = np.where(column.is_not_null().to_numpy(), np.arange(len(column), dtype=np.uint32), 0)
    sources[offsets[:-1]] = offsets[:-1]
    return column.gather(np.maximum.accumulate(sources))


def check_size(rows: int, features: int, source: str, remedy: str) -> None:
    if rows * features > MOST_FILLED_IN_CELLS:
        raise DataError(
            f"{source} would make {rows:,} rows of {features:,} features, and the limit is "
            f"{MOST_FILLED_IN_CELLS:,} cells. {remedy}"
        )
