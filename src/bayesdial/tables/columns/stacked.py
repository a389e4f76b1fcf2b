"""Many short columns treated as one long one.

Any call of polars costs as much as some thousands of cells do, so a wide table must not take a call for
each of its columns.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

_STACKED_CELLS = 50_000
_FEW_CELLS = 500


class ColumnStack:
    """Columns of one type, laid end to end as `cells`. The methods take a value for each of these cells."""

    def __init__(self, columns: Sequence[pl.Series]) -> None:
        self.columns = columns
        self.cells = columns[0] if len(columns) == 1 else pl.concat(columns, rechunk=True)
        self._offsets = np.cumsum([0, *map(len, columns)])

    def count(self, mask: pl.Series) -> np.ndarray:
        """How often a mask is true [column]. A null is not."""
        if len(self.columns) == 1:
            return np.array([mask.sum()])
        before = np.append(0, np.cumsum(mask.fill_null(False).to_numpy()))
        return np.asarray(np.diff(before[self._offsets]))

    def count_nulls(self, values: pl.Series) -> np.ndarray:
        return self.count(values.is_null())

    def column_of(self, values: pl.Series, position: int) -> pl.Series:
        """The values that belong to one column, under its name."""
        column = self.columns[position]
        return values.slice(int(self._offsets[position]), len(column)).alias(column.name)

    def columns_of(self, values: pl.Series) -> list[pl.Series]:
        return [self.column_of(values, position) for position in range(len(self.columns))]


def stacks(columns: Sequence[pl.Series]) -> Iterator[ColumnStack]:
    """The columns in their order. A long one is a stack by itself, and is not copied."""
    together = max(1, _STACKED_CELLS // max([1, *map(len, columns)]))
    for start in range(0, len(columns), together):
        yield ColumnStack(columns[start : start + together])


def count_cells(columns: Sequence[pl.Series], test: Callable[[pl.Series], pl.Series]) -> list[int]:
    """For each column, how many cells pass a test that looks at one cell at a time."""
    return [count for stack in stacks(columns) for count in stack.count(test(stack.cells)).tolist()]


def distinct_values(column: pl.Series) -> list[Any]:
    """A column's values in order of first appearance, without null."""
    cells = column if len(column) <= _FEW_CELLS else column.unique(maintain_order=True)
    return [value for value in dict.fromkeys(cells.to_list()) if value is not None]
