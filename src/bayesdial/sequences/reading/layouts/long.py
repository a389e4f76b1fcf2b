"""The layouts `long` and `folder`: a row is the state of all features at a time."""

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.clock import Clock
from bayesdial.sequences.reading.grouping import Groups
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.options import flag
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.table import Table, first_true, shown

# From here on a float cannot hold nine decimals.
_LONG_NUMBER = 2**23


def read_long(roles: Roles, groups: Groups, clock: Clock) -> tuple[Histories, Groups]:
    """Return the histories, and the arrangement of the table's rows that they are in."""
    table = roles.table
    written = roles.time_column()
    times = arranged_times(written, table, groups, clock)
    falls = groups.inner(np.flatnonzero(times[1:] < times[:-1]) + 1)
    if len(falls):
        if not roles.options.sort:
            raise runs_backwards(written, table, groups, falls[0], falls[0] - 1)
        order = np.lexsort((times, groups.owner))
        times, groups = times[order], groups.rearranged(order)
    frame = groups.arranged(pl.DataFrame([table.frame[name] for name in roles.feature_columns()]))
    return Histories(frame, times, groups.offsets, groups.ids), groups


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


def runs_backwards(written: pl.Series, table: Table, groups: Groups, at: int, before: int) -> DataError:
    row, earlier = groups.table_row(at), groups.table_row(before)
    hints = ""
    if not written.dtype.is_numeric():
        hints += f" If the clocks went back then, give {flag('time_zone')}."
    if _in_two_parts(table, row, earlier):
        hints += " If each file is a sequence, give the layout 'folder'."
    return DataError(
        f"{table.place(row)}: time runs backwards in {groups.name_at(at)}, where {shown(written[row])} is "
        f"earlier than {shown(written[earlier])} above it. Sort the rows by time or give {flag('sort')}, "
        f"or give each sequence its own id.{hints}"
    )


def _in_two_parts(table: Table, one: int, other: int) -> bool:
    ends = np.cumsum([rows for _, rows in table.parts])
    return bool(np.searchsorted(ends, one, "right") != np.searchsorted(ends, other, "right"))
