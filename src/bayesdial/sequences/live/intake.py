"""Read a batch of live rows, and set the bad ones aside."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, cause_of
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.live.cells import CellCoder, Column, as_plain_numbers, as_series
from bayesdial.tables.frames import to_frame
from bayesdial.tables.read import read_table
from bayesdial.tables.table import POLARS_ERRORS, Names, folded, listing
from bayesdial.tables.timing.clock import TIME_KINDS, Clock
from bayesdial.tables.timing.column import joined_time
from bayesdial.tables.timing.keywords import flag

# The key of a recording that has no id.
UNNAMED = ""
_SOURCE, _HERE = "the rows", "this row"
_LATEST_TIME = 1e150


@dataclass(frozen=True, eq=False)
class ReadRows:
    """Rows that could be read. The last axis of each array is the row.

    Attributes:
        places: Where each stood in its batch.
        kinds: How its time was written, as a place in `TIME_KINDS`.
        times: The time if it is a plain number, and else 0.
        ticks: The time if it is not, and else 0. Dates and durations are in nanoseconds.
        cells: As `CellCoder` gives them.
    """

    places: np.ndarray
    kinds: np.ndarray
    times: np.ndarray
    ticks: np.ndarray
    cells: np.ndarray

    @classmethod
    def joined(cls, parts: list[Self], width: int) -> Self:
        if len(parts) == 1:
            return parts[0]
        whole = np.zeros(0, np.int64)
        none = cls(whole, whole, np.zeros(0), whole, np.zeros((width, 0)))
        return cls(*(np.concatenate([vars(own)[name] for own in (none, *parts)], -1) for name in vars(none)))


@dataclass(frozen=True, eq=False)
class LiveBatch:
    """What one call brought.

    Attributes:
        keys: Each row's id as text, so that 7 and "7" are one sequence; None if it has none.
        ids: The ids as they were given, like `times`. None for a recording with no id.
        faults: Why each bad row was set aside, under its place.
        unseen: For some features, a value that training never saw.
        absent: The columns that no row of a list of dicts has.
    """

    keys: list[str | None]
    ids: pl.Series | None
    times: pl.Series
    rows: ReadRows
    faults: dict[int, str]
    unseen: dict[str, Any]
    absent: list[str]


class _ClockKeywords(NamedTuple):
    time_unit: str | None
    time_zone: str | None
    day_first: bool | None
    serial_dates: bool | None


class Intake:
    """Reads rows as the training data was read. `id` and `time` name other columns than training's.

    Attributes:
        has_ids: Whether rows name their sequence. With None, the first batch shows it.
    """

    def __init__(
        self,
        coder: CellCoder,
        reading: Mapping[str, Any],
        id: str | None,
        time: str | None,
        may_lack_ids: bool,
    ) -> None:
        self._coder = coder
        self.has_ids: bool | None = True
        was_named_stream = "window" in reading and "id" in reading
        if may_lack_ids and not id and not was_named_stream:
            # A feature may be called "id", as a motor's direct-axis current is.
            self.has_ids = False if "id" in map(folded, coder.names) else None
        self._id_names = [id] if id else [reading.get("id") or "id", "id"]
        self._time_names = [time] if time else [reading.get("time") or "t", "t", "time"]
        self._time_parts = [name.strip() for name in self._time_names[0].split(",")]
        self._options = _ClockKeywords(*map(reading.get, _ClockKeywords._fields))
        # Most batches spell as the one before.
        self._spellings = lru_cache(16)(self._find_spellings)
        self.id_name = self._id_names[0]

    def length(self, given: Any, keyword: str) -> float:
        """A length of time, such as 60 or "15min", in the model's unit."""
        clock = Clock(self._options)
        clock.read(pl.Series([0.0]), str)
        return clock.length(given, keyword)

    def read(self, source: Any) -> LiveBatch:
        given, count, sparse = self._columns_in(source)
        ids, times, columns, absent = self._by_role(given, count, sparse)
        keys = keys_of(ids) if ids is not None else [UNNAMED] * count
        faults: dict[int, str] = {}
        unseen: dict[str, Any] = {}

        def read_or_halve(start: int, stop: int) -> list[ReadRows]:
            """Whole columns are read at once, so a bad row is found by halving."""
            rows = slice(start, stop)
            is_all = stop - start == count
            try:
                if None in keys[rows]:
                    raise DataError(f"The id {self.id_name!r} is empty. Give one on every row.")
                clock = self._clock_readings(times if is_all else times[rows])
                own = columns if is_all else {name: column[rows] for name, column in columns.items()}
                cells, new_states = self._coder.cells(own, stop - start)
            except (DataError, *POLARS_ERRORS) as error:
                if stop - start > 1:
                    middle = (start + stop) // 2
                    return read_or_halve(start, middle) + read_or_halve(middle, stop)
                cause = cause_of(error).removeprefix(f"{_HERE}: ")
                faults[start] = cause[0].upper() + cause[1:]
                return []
            unseen.update(new_states)
            return [ReadRows(np.arange(start, stop), *clock, cells)]

        rows = ReadRows.joined(read_or_halve(0, count) if count else [], self._coder.width)
        return LiveBatch(list(keys), ids, times, rows, faults, unseen, absent)

    def _clock_readings(self, column: pl.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`kinds`, `times` and `ticks`, as in `ReadRows`."""
        # A clock of its own for each try, so that a bad row leaves no trace in it.
        column = as_plain_numbers(column, (pl.Int64, pl.Float64))
        clock, count = Clock(self._options, "ns"), len(column)
        read = clock.complete(clock.read(column, lambda _: _HERE), lambda _: _HERE)
        kinds = np.full(count, TIME_KINDS.index(clock.kind))
        if read.dtype.kind == "i":
            return kinds, np.zeros(count), read
        if np.abs(read).max() > _LATEST_TIME:
            raise DataError(f"The time {column.name!r} is beyond {_LATEST_TIME:.0e}. Correct it.")
        return kinds, read, np.zeros(count, np.int64)

    def _by_role(
        self, columns: Mapping[str, Column], count: int, sparse: bool
    ) -> tuple[pl.Series | None, pl.Series, dict[str, Column], list[str]]:
        """The ids, the times, the model's columns, and the names of those that are absent.

        If the rows are `sparse`, an absent column counts as empty.
        """
        spelled = self._spellings(tuple(columns))

        def first_of(names: list[str], remedy: str) -> pl.Series:
            for name in names:
                if (found := spelled[name]) is not None:
                    return as_series(columns[found], found)
            if sparse:
                return pl.repeat(None, count, dtype=pl.Float64, eager=True).alias(names[0])
            raise DataError(f"The rows have no column {names[0]!r}, only {listing(list(columns))}. {remedy}")

        has_ids = any(map(spelled.get, self._id_names)) if self.has_ids is None else self.has_ids
        ids = None
        if has_ids:
            remedy = f"Name the id with {flag('id')}, or give {flag('window')} for one endless recording."
            ids = first_of(self._id_names, remedy)
        remedy = f"Name the time with {flag('time')}."
        if len(self._time_parts) > 1 and not any(map(spelled.get, self._time_names)):
            times = joined_time([first_of([name], remedy) for name in self._time_parts])
        else:
            times = first_of(self._time_names, remedy)
        remedy = "Give a column for each of the model's features; an empty cell is no news."
        own = {
            name: first_of([name], remedy) if (found := spelled[name]) is None else columns[found]
            for name in self._coder.names
        }
        if columns:
            self.has_ids, self.id_name = has_ids, self.id_name if ids is None else ids.name
        return ids, times, own, [name for name in own if spelled[name] is None]

    def _find_spellings(self, columns: tuple[str, ...]) -> dict[str, str | None]:
        """How these columns spell each name that may be needed."""
        names = Names(columns, _SOURCE)
        wanted = [*self._id_names, *self._time_names, *self._time_parts, *self._coder.names]
        return {name: names.find(name) for name in wanted}

    def _columns_in(self, source: Any) -> tuple[Mapping[str, Column], int, bool]:
        """The columns, the number of rows, and whether those came as dicts, which may leave cells out."""
        if isinstance(source, Mapping) and not any(map(_holds_several, source.values())):
            source = [source]
        if not (isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source)):
            frame = _as_frame(source)
            return frame.to_dict(), frame.height, False
        cells: dict[str, list[Any]] = {}
        for place, row in enumerate(source):
            for name, spelled in self._spellings(tuple(row)).items():
                if spelled is not None:
                    if name not in cells:
                        cells[name] = [None] * len(source)
                    cells[name][place] = row[spelled]
        return {name: _column(name, own) for name, own in cells.items()}, len(source), True


def keys_of(ids: pl.Series) -> list[str | None]:
    if ids.dtype.is_integer() and not ids.null_count():
        return ids.cast(pl.String).to_list()
    return [_key_of(id) for id in ids.to_list()]


def _key_of(id: Any) -> str | None:
    if isinstance(id, float):
        # pandas turns whole numbers into floats when one is missing.
        return None if np.isnan(id) else str(int(id) if id.is_integer() else id)
    return None if id is None else str(id).strip() or None


def _as_frame(source: Any) -> pl.DataFrame:
    if isinstance(source, str | os.PathLike):
        return read_table(source).frame
    if not isinstance(source, Sequences):
        return to_frame(source)
    if source.time_unit is not None:
        raise DataError(
            "These sequences may count time from their own first rows, so they cannot go on from earlier "
            "ones. Give the rows themselves, as a frame."
        )
    return source.to_frame()


def _column(name: str, cells: list[Any]) -> Column:
    if all(type(cell) is float for cell in cells):
        return np.array(cells)
    if all(type(cell) is int and abs(cell) < 2**63 for cell in cells):
        return pl.Series(name, cells, pl.Int64)
    return to_frame({name: cells}).to_series()


def _holds_several(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)
