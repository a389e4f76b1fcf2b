"""A category's levels: find them in a table, and turn its cells into floats and back."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from bayesdial.directional.nodes.layout import Column
from bayesdial.errors import DataError
from bayesdial.tables.table import listing

MOST_LEVELS = 100
UNSEEN = -1.0  # stands for text that is none of the levels


def levels_in(series: pl.Series) -> pl.Series:
    """The distinct values, as far as one more than a category may have."""
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        series = series.cast(pl.Float64).fill_nan(None)
    elif series.dtype != pl.Enum:
        series = _text(series)
    return series.drop_nulls().unique().head(MOST_LEVELS + 1)


def ordered_levels(found: Iterable[pl.Series], source: str) -> tuple[str, ...] | tuple[float, ...]:
    """Join the `levels_in` a table's pieces, in their declared order or else sorted."""
    levels = pl.concat(found).unique().sort()
    if len(levels) > MOST_LEVELS:
        raise DataError(
            f"{source}: the category {levels.name!r} has more than {MOST_LEVELS} levels, such as "
            f"{listing(levels[:3].to_list())}. Merge the rare ones, or leave the column out (--columns)."
        )
    if levels.dtype != pl.Float64:
        return tuple(_text(levels).drop_nulls().unique(maintain_order=True))
    are_whole = all(level.is_integer() and abs(level) < 2**53 for level in levels)
    return tuple(levels.cast(pl.Int64) if are_whole else levels)


def positions(column: Column, series: pl.Series) -> np.ndarray:
    """Return the (rows,) positions of the cells among the column's text levels, and NaN for a gap."""
    text = _text(series)
    found = text.replace_strict(column.levels, column.level_values, default=UNSEEN, return_dtype=pl.Float64)
    return np.where(text.is_null().to_numpy(), np.nan, found.to_numpy())


def as_series(column: Column, values: np.ndarray) -> pl.Series:
    """Return (rows,) floats as the user's cells, with null for a gap and for a value that is no level."""
    series = pl.Series(column.name, values, nan_to_null=True)
    if not column.levels:
        return series
    return series.replace_strict(column.level_values, column.levels, default=None)


def _text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        series = series.fill_nan(None)
    return series.cast(pl.String).str.strip_chars().replace("", None)
