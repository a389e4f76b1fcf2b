"""Groups of rows: those to be compared, and those that are related, as the spines of one dendrite are."""

from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.table import Table, first_true


def values_for_rows(table: Table, given: Any, setting: str) -> pl.Series:
    """A value for each row, from a column's name or from the values themselves. NaN becomes null."""
    if isinstance(given, str):
        series = table.frame[table.column_name(given)]
    else:
        values = np.asarray(given)
        if values.shape != (table.frame.height,):
            raise DataError(
                f"{setting} has shape {values.shape}, but {table.source} has {table.frame.height:,} rows. "
                "Give a column's name, or a value for each row."
            )
        cells = [None if cell != cell else cell for cell in values.tolist()]
        series = pl.Series(setting, cells, strict=False)
    return series.fill_nan(None) if series.dtype.is_float() else series


def related_rows(table: Table, groups: Any) -> np.ndarray:
    """Return (rows,) numbers from 0, which related rows share. With no `groups`, each row has its own."""
    if groups is None:
        return np.arange(table.frame.height)
    series = values_for_rows(table, groups, "groups")
    if (row := first_true(series.is_null())) is not None:
        raise DataError(f"{table.place(row)}: {series.name!r} is missing. Give every row its group.")
    numbers: np.ndarray = np.unique(series.to_physical().to_numpy(), return_inverse=True)[1]
    if numbers.max(initial=0) == 0:
        raise DataError(f"{series.name!r} puts all rows in one group. Name a column that tells groups apart.")
    return numbers
