"""Dates and durations as whole numbers of ticks, which polars lets wrap round without a word."""

from typing import Literal

import polars as pl

Resolution = Literal["ms", "us", "ns"]
TICKS_A_SECOND: dict[Resolution, int] = {"ms": 10**3, "us": 10**6, "ns": 10**9}
# Up to here a float holds every whole number.
LARGEST_EXACT_FLOAT = 2**53


def fits_in(times: pl.Series, resolution: Resolution) -> bool:
    """Can 64 bits hold these dates or durations in this resolution? Nanoseconds reach from 1678 to 2261."""
    if isinstance(times.dtype, pl.Datetime | pl.Duration):
        factor = TICKS_A_SECOND[resolution] // TICKS_A_SECOND[times.dtype.time_unit]
    else:
        factor = TICKS_A_SECOND[resolution] * 86_400 if times.dtype == pl.Date else 1
    return factor <= 1 or largest_size(times.to_physical()) * factor < 2**63


def largest_size(whole_numbers: pl.Series) -> int:
    """The largest absolute value in a column of whole numbers."""
    extremes = (whole_numbers.min(), whole_numbers.max())
    return max((abs(value) for value in extremes if isinstance(value, int)), default=0)


def nanosecond_digits(text: pl.Series) -> pl.Series | None:
    """The nanoseconds beyond the last whole microsecond in each written time; None if there are none."""
    if not text.str.contains("[.,][0-9]{7}").any():
        return None
    digits = text.str.extract("[.,][0-9]{6}([0-9]{1,3})").str.pad_end(3, "0").cast(pl.Int64).fill_null(0)
    return digits if digits.sum() else None
