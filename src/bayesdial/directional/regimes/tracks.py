"""Arrange a table's rows in tracks: the rows of one animal or station, in the order of their times."""

import datetime as dt
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from bayesdial.chains.hidden import Timeline
from bayesdial.directional.data import inputs
from bayesdial.directional.data.columns import ColumnKey, column_name
from bayesdial.errors import DataError, warn
from bayesdial.tables.table import Table, first_true, shown
from bayesdial.tables.timing.clock import Clock
from bayesdial.tables.timing.column import arranged_times, joined_time
from bayesdial.tables.timing.grouping import Groups, group_by_id
from bayesdial.tables.timing.keywords import PLAIN, flag, unit_name

Rowwise = TypeVar("Rowwise", pl.Series, np.ndarray)

_TIME_NAME = re.compile(r"t|time|time_?stamp|date_?time|date|time_hour", re.IGNORECASE)
_ID_NAME = re.compile(r"(.*[ _.-])?id(entifier)?|track|animal|individual|station", re.IGNORECASE)


@dataclass(frozen=True)
class TrackKeywords:
    """How to find tracks in a table. `RegimeModel` describes each."""

    id: ColumnKey | None = None
    time: ColumnKey | None = None
    time_unit: str | None = None
    time_zone: str | None = None
    day_first: bool | None = None
    serial_dates: bool | None = None

    @property
    def unit(self) -> str | None:
        """The unit of time, if it is known."""
        return None if self.time_unit == PLAIN else self.time_unit

    def overruled(self, time_unit: str | None = None, **others: Any) -> Self:
        """A fitted model's keywords for another table. What its rates mean cannot change."""
        unit = unit_name(time_unit)
        if self.time is None and not self.unit and (unit or others.get("time") is not None):
            raise DataError(
                f"The model was fitted with no times, so its rates are per row. Fit it with {flag('time')}."
            )
        if unit and self.unit not in (None, unit):
            raise DataError(f"The model's rates are in {self.unit}. For {unit}, fit it again.")
        return replace(self, time_unit=unit or self.time_unit, **others)


@dataclass(frozen=True, eq=False)
class Tracks:
    """A table, and the arrangement of its rows that the `timeline` describes."""

    table: Table
    groups: Groups
    timeline: Timeline
    keywords: TrackKeywords  # that read later tables in the same way
    own_columns: tuple[str, ...]  # of the id and the time
    written_times: pl.Series | None = None  # as the table has them
    first_date: dt.datetime | None = None  # the earliest time, if the times are dates

    def in_table_order(self, arranged: Rowwise) -> Rowwise:
        return arranged if self.groups.order is None else arranged[np.argsort(self.groups.order)]


def read_tracks(data: Any, keywords: TrackKeywords) -> Tracks:
    """With no id there is one track, and with no time a track's rows are one unit apart."""
    table = inputs.as_table(with_index_as_columns(data, keywords))
    n_rows, own_columns = table.frame.height, []
    if not n_rows:
        raise DataError(f"{table.source} has no rows. Give a table with a row for each time.")
    groups = Groups(pl.Series("id", [0]), np.array([0, n_rows]))
    if keywords.id is not None:
        own_columns.append(column_name(table, keywords.id))
        groups, keywords = group_by_id(table, own_columns[0]), replace(keywords, id=own_columns[0])
    if keywords.time is None:
        times = np.arange(n_rows, dtype=float) - groups.offsets[groups.owner]
        return Tracks(table, groups, Timeline(groups.owner, times), keywords, tuple(own_columns))

    names = _time_columns(table, keywords.time)
    if own_columns == names:
        raise DataError(f"{names[0]!r} is named as both the id and the time. Give each its own column.")
    written = table.frame[names[0]] if len(names) == 1 else joined_time([table.frame[name] for name in names])
    clock = Clock(keywords)
    times, groups = _in_time_order(arranged_times(written, table, groups, clock), written, table, groups)
    timeline = Timeline(groups.owner, clock.in_unit(times, groups.offsets))
    keywords = replace(keywords, time=",".join(names), **clock.resolved)
    return Tracks(
        table, groups, timeline, keywords, (*own_columns, *names), written, clock.date_of(times.min())
    )


def question_unnamed_columns(tracks: Tracks, data: Any) -> None:
    """Warn if the table seems to have an id or a time that the keywords do not name."""
    frame, keywords = tracks.table.frame.drop(tracks.own_columns), tracks.keywords
    if keywords.time is None:
        times = [own.name for own in frame if own.dtype.is_temporal() or _TIME_NAME.fullmatch(own.name)]
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame) and isinstance(data.index, pandas.DatetimeIndex):
            times.append(data.index.name or "index")
        if times:
            warn(
                f"Rows count as one unit of time apart. If {times[0]!r} holds their times, name it with "
                f"{flag('time')}."
            )
    if keywords.id is None:
        ids = [
            own.name for own in frame if _ID_NAME.fullmatch(own.name) and 1 < own.n_unique() < len(own) / 2
        ]
        if ids:
            warn(f"All rows count as one track. If {ids[0]!r} tells tracks apart, name it with {flag('id')}.")


def with_index_as_columns(data: Any, keywords: TrackKeywords) -> Any:
    """A pandas index is no column, unless it is named as the id or the time."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame):
        return data
    wanted = {keywords.id, keywords.time} - {None, *data.columns}
    return data.reset_index() if wanted & {name or "index" for name in data.index.names} else data


def _time_columns(table: Table, time: ColumnKey) -> Sequence[str]:
    if isinstance(time, str) and "," in time and not table.find_column(time):
        return [table.column_name(name.strip()) for name in time.split(",")]
    return [column_name(table, time)]


def _in_time_order(
    times: np.ndarray, written: pl.Series, table: Table, groups: Groups
) -> tuple[np.ndarray, Groups]:
    """Sort each track's `times` (rows,), unless a repeated time leaves the order in doubt."""
    falls = groups.inner(np.flatnonzero(times[1:] < times[:-1]) + 1)
    first_fall = table.place(groups.table_row(falls[0])) if len(falls) else None
    if first_fall:
        order = np.lexsort((times, groups.owner))
        times, groups = times[order], groups.rearranged(order)
    repeats = np.diff(groups.owner, prepend=-1) == 0
    repeats[1:] &= times[1:] == times[:-1]
    remedy = f"If the rows belong to several tracks, name the column that tells them apart with {flag('id')}."
    if (position := first_true(repeats)) is not None:
        row = groups.table_row(position)
        repeat = f"{table.place(row)}: the time {shown(written[row])} comes twice in one track"
        if not written.dtype.is_numeric():
            remedy += f" If the clocks went back then, give {flag('time_zone')}."
        if first_fall and not _are_copies(table, groups, np.flatnonzero(repeats)):
            raise DataError(
                f"{repeat}, and time also runs backwards. {remedy} Otherwise sort the rows by time."
            )
        warn(f"{repeat}. Rows that repeat a time ({repeats.sum():,} here) share one regime. {remedy}")
    if first_fall:
        warn(f"{first_fall}: time runs backwards, so each track is taken in the order of its times. {remedy}")
    return times, groups


def _are_copies(table: Table, groups: Groups, positions: np.ndarray) -> bool:
    """Is each of these arranged rows the same as the one before it? Then their order does not matter."""
    assert groups.order is not None
    rows, before = groups.order[positions].tolist(), groups.order[positions - 1].tolist()
    return bool(table.frame[rows].equals(table.frame[before]))
