"""A typed table that remembers where it came from, for error messages."""

from dataclasses import dataclass

import polars as pl

from bayesdial.errors import DataError


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    source: str

    def place(self, row: int) -> str:
        """Name a row of `frame` as the user would find it."""
        return f"{self.source}, data row {row + 1}"

    def column_name(self, wanted: str) -> str:
        """Return the table's own spelling of a column name."""
        if wanted not in self.frame.columns:
            raise DataError(f"{self.source} has no column {wanted!r}. Use: {', '.join(self.frame.columns)}.")
        return wanted
