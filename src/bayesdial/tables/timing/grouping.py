"""Which rows of a table belong to which sequence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.binary import bytes_as_text
from bayesdial.tables.columns.cells import exact_integers
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.table import Table, shown

Rowwise = TypeVar("Rowwise", pl.Series, pl.DataFrame, np.ndarray)


@dataclass(frozen=True, eq=False)
class Groups:
    """An arrangement of a table's rows that puts each sequence's together.

    Attributes:
        ids: Each sequence's id, in order of first appearance.
        offsets: Shape (n_sequences + 1,). Where each sequence starts, and where the last one ends.
        order: Shape (n_rows,). The table's row at each position; None if they are in this order already.
    """

    ids: pl.Series
    offsets: np.ndarray
    order: np.ndarray | None = None

    def arranged(self, rows: Rowwise) -> Rowwise:
        return rows if self.order is None else rows[self.order]

    def table_row(self, position: int) -> int:
        return int(position if self.order is None else self.order[position])

    def name_at(self, position: int) -> str:
        """Name the sequence that a position belongs to."""
        return f"sequence {shown(self.ids[int(np.searchsorted(self.offsets, position, 'right')) - 1])}"

    def inner(self, positions: np.ndarray) -> np.ndarray:
        """Of `positions` (n,), keep those that do not start a sequence."""
        starts_sequence = self.offsets[np.searchsorted(self.offsets, positions)] == positions
        return np.asarray(positions[~starts_sequence])

    def rearranged(self, positions: np.ndarray) -> Self:
        """Reorder rows within their sequences. `positions` (n_rows,) are the old ones, in the new order."""
        return replace(self, order=positions if self.order is None else self.order[positions])

    @cached_property
    def owner(self) -> np.ndarray:
        """The sequence at each position."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


def changes(column: pl.Series) -> np.ndarray:
    """The positions whose value differs from the one before."""
    differs = column.slice(1).ne_missing(column.slice(0, len(column) - 1))
    return differs.arg_true().to_numpy().astype(np.int64) + 1


def first_seen_codes(column: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Number a column's values in order of first appearance; return the numbers and the values."""
    rank = column.to_physical().rank("dense").to_numpy().astype(np.int64) - 1
    firsts = column.is_first_distinct().arg_true().to_numpy()
    numbers = np.empty(len(firsts), np.int64)
    numbers[rank[firsts]] = np.arange(len(firsts))
    return numbers[rank], column.gather(firsts)


def as_written(table: Table, name: str) -> pl.Series:
    """A column of ids or names. From a text file it is integers only if that loses nothing."""
    column = table.frame[name]
    check_plain_values(column, table)
    if table.text_of is None or column.dtype == pl.String or name in table.verbatim:
        return nan_as_null(bytes_as_text(column))
    return exact_integers(table.text_of(name))


def check_plain_values(column: pl.Series, table: Table) -> None:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise DataError(
            f"The column {column.name!r} of {table.source} holds {column.dtype} values. Give text or numbers."
        )


def group_by_id(table: Table, name: str) -> Groups:
    column = as_written(table, name)
    if column.null_count():
        raise DataError(
            f"{table.place(column.is_null().arg_true()[0])}: the id {name!r} is empty. "
            "Fill it in on every row, or remove the row."
        )
    # Runs of rows with one id. Usually each id has one run, and nothing needs to move.
    bounds = np.concatenate([[0], changes(column), [len(column)]])
    runs = column.gather(bounds[:-1])
    if runs.n_unique() == len(runs):
        return Groups(runs, bounds)
    run_codes, ids = first_seen_codes(runs)
    codes = np.repeat(run_codes, np.diff(bounds))
    # NumPy sorts small integers much faster.
    narrow = codes.astype(np.min_scalar_type(len(ids)))
    return Groups(ids, np.cumsum(np.append(0, np.bincount(codes))), np.argsort(narrow, kind="stable"))


def group_by_file(table: Table, id_name: str, file_name: str) -> Groups:
    names, lengths = zip(*(table.parts or [(file_name, table.frame.height)]), strict=True)
    return Groups(exact_integers(pl.Series(id_name, names)), np.cumsum([0, *lengths]))
