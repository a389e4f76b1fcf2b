"""A table's time column: joined from its parts, and read in the order of the sequences."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.table import Table, first_true
from bayesdial.tables.timing.clock import Clock
from bayesdial.tables.timing.grouping import Groups
from bayesdial.tables.timing.keywords import flag

# From here on a float cannot hold nine decimals.
_LONG_NUMBER = 2**23


def joined_time(parts: Sequence[pl.Series]) -> pl.Series:
    """Join a date and a time of day, or the year, month, day and so on, as text."""
    name = ",".join(part.name for part in parts)
    if len(parts) > 2:
        return _calendar_time(parts).alias(name)
    date, clock = (part.cast(pl.String) for part in parts)
    # A spreadsheet gives a date a time of midnight, and a time of day a date in 1899.
    date, clock = date.str.replace(r" 00:00:00[.0]*$", ""), clock.str.replace(r"^1899-12-3. ", "")
    return (date + " " + clock).alias(name)


def _calendar_time(parts: Sequence[pl.Series]) -> pl.Series:
    """Join columns of the year, month and day, and perhaps the hour, minute and second, as text."""
    if len(parts) > 6:
        raise DataError(f"{flag('time')} names {len(parts)} columns. Give at most six, from year to second.")
    year, *rest = (part.cast(pl.String).str.replace(r"\.0+$", "") for part in parts)
    padded = [part.str.replace(r"^([0-9])\b", "0${1}") for part in rest]
    month, day, hour, minute, second = padded + [pl.Series(["00"])] * (6 - len(parts))
    return year.str.zfill(4) + "-" + month + "-" + day + " " + hour + ":" + minute + ":" + second


def arranged_times(written: pl.Series, table: Table, groups: Groups, clock: Clock) -> np.ndarray:
    """Read a time column, and return it with shape (n_rows,) in the arrangement of `groups`."""

    def owner() -> np.ndarray:
        return groups.owner if groups.order is None else groups.owner[np.argsort(groups.order)]

    times = groups.arranged(clock.complete(clock.read(written, table.place, owner), table.place))
    if times.dtype.kind == "f" and (table.text_of is not None or written.dtype.is_decimal()):
        _question_lost_digits(times, written, table, groups)
    return times


def _question_lost_digits(times: np.ndarray, written: pl.Series, table: Table, groups: Groups) -> None:
    """Warn if steps are lost in `times` (n_rows,), as those of 1700000000.000000070 are in a float."""
    if written.dtype.is_integer() or written.name not in table.frame or abs(times[0]) < _LONG_NUMBER:
        return
    close = groups.inner(np.flatnonzero(abs(np.diff(times)) < 100 * np.spacing(abs(times[1:]))) + 1)
    if not len(close):
        return
    text = written.cast(pl.String) if table.text_of is None else table.text_of(written.name)
    before, after = (groups.arranged(text).gather(rows) for rows in (close - 1, close))
    lost = first_true((before != after) & after.str.contains("^-?[0-9.,]{19,}$"))
    if lost is not None:
        warn(
            f"{table.place(groups.table_row(close[lost]))}: the times {before[lost]} and {after[lost]} "
            "differ only in digits that a float rounds. Write them as dates, or as whole numbers."
        )
