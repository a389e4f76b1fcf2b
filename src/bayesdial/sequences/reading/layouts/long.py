"""The layouts `long` and `folder`: a row is the state of all features at a time."""

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.table import Table, shown
from bayesdial.tables.timing.clock import Clock
from bayesdial.tables.timing.column import arranged_times
from bayesdial.tables.timing.grouping import Groups
from bayesdial.tables.timing.keywords import flag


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
    frame = groups.arranged(pl.DataFrame([table.frame.get_column(name) for name in roles.feature_columns()]))
    return Histories(frame, times, groups.offsets, groups.ids), groups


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
