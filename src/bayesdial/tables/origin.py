"""Finding a bad value's row in the user's table, after the rows have been grouped, sorted or cut."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.table import Table, first_true

# A larger table is let go, since keeping it would double the memory in use.
_MOST_CELLS_KEPT = 5_000_000


class CellError(DataError):
    """A bad value, found by code that no longer knows its row. `Origin.naming_rows` adds that."""

    def __init__(self, message: str, column: str = "", value: Any = None) -> None:
        super().__init__(message)
        self.column, self.value = column, value


class RowsById(NamedTuple):
    """A table's rows, put in `order` [row] if there is one, belong to `ids` from `offsets` [id + 1] on."""

    ids: pl.Series
    offsets: np.ndarray
    order: np.ndarray | None


class Origin:
    """The table that data was read from.

    `values` is its column of values, if it lists variables in rows. `rows` is for data that keeps its rows.
    """

    def __init__(
        self,
        table: Table | None = None,
        variables: str | None = None,
        values: str | None = None,
        rows: RowsById | None = None,
    ) -> None:
        is_small = table is not None and table.frame.height * table.frame.width <= _MOST_CELLS_KEPT
        self._table = table if is_small else None
        self._variables, self._values = variables, values
        self._rows = rows if is_small else None

    def __reduce__(self) -> tuple[type["Origin"], tuple[()]]:
        """The table is not worth sending to another process."""
        return Origin, ()

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            place = self.place_of_value(error.column, str(error.value))
            if place is None:
                raise
            raise DataError(f"{place}: {error}") from None

    def place_of_row(self, id: Any, number: int) -> str | None:
        """Where one of an id's rows, numbered from 0, stands in the table, if that is known."""
        if self._table is None or self._rows is None:
            return None
        ids, offsets, order = self._rows
        owner = first_true(ids.cast(pl.String) == str(id))
        if owner is None or (position := offsets[owner] + number) >= offsets[owner + 1]:
            return None
        return self._table.place(position if order is None else order[position])

    def place_of_value(self, name: str, value: str) -> str | None:
        """The first row in which a column or a variable has a value."""
        table = self._table
        if table is None:
            return None
        if column := table.find_column(name):
            row = first_true(table.frame[column].cast(pl.String) == value)
        elif self._variables and self._values:
            variables, values = (table.frame[own].cast(pl.String) for own in (self._variables, self._values))
            row = first_true((variables == name) & (values == value))
        else:
            return None
        return None if row is None else table.place(row)


class DeferredOrigin(Origin):
    """An origin whose table is read again, by `find`, only if a message needs it."""

    def __init__(self, find: Callable[[], Origin]) -> None:
        super().__init__()
        self._find = find

    def place_of_row(self, id: Any, number: int) -> str | None:
        return self._find().place_of_row(id, number)

    def place_of_value(self, name: str, value: str) -> str | None:
        return self._find().place_of_value(name, value)
