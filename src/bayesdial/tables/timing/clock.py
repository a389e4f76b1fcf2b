"""Turning time columns into numbers, and those into the unit that rates are given in."""

import datetime as dt
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import MISSING_MARKS, exact_integers
from bayesdial.tables.columns.dates import is_date, parse_dates
from bayesdial.tables.columns.durations import SECONDS_IN, duration_seconds
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.columns.ticks import (
    LARGEST_EXACT_FLOAT,
    TICKS_A_SECOND,
    Resolution,
    fits_in,
    largest_size,
    nanosecond_digits,
)
from bayesdial.tables.table import first_true, shown
from bayesdial.tables.timing.keywords import PLAIN, TimeKeywords, flag

# Names a row in a message.
Place = Callable[[int], str]
# Gives each row's sequence, shape (n_rows,). It is called only if a clock change makes that matter.
OwnerOfRows = Callable[[], np.ndarray]
AUTOMATIC_UNITS = ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
# The ways to write times. Those of two kinds cannot be compared.
TIME_KINDS = ("numbers", "long whole numbers", "durations", "dates", "dates with a zone")
_SAMPLE = 200
# Squares of times and of rates must not overflow.
_LONGEST_SEQUENCE = 1e150
# What a spreadsheet shows for the dates from 1968 to 2064 when their format is lost.
_SERIAL_DATES = (25_000, 60_000)
_SERIAL_OF_1970 = 25_569


class OtherResolutionError(DataError):
    """A column needs longer or shorter ticks than those read before it. Reading may start again in these."""

    def __init__(self, message: str, resolution: Resolution = "us") -> None:
        super().__init__(message)
        self.resolution = resolution


class Clock:
    """Reads all the times of one data set on one scale.

    Numbers become floats. Dates, durations and huge integers become whole ticks, which stay exact
    until `in_unit` counts them from the start of each sequence. A tick is a microsecond, or a nanosecond
    if the first column has those, unless a `resolution` is given.
    """

    def __init__(self, options: TimeKeywords, resolution: Resolution | None = None) -> None:
        self._options = options
        self._kind: str | None = None
        self._zoned: bool | None = None
        self._resolution = resolution
        self._extremes: list[int] = []  # of each column of ticks
        self._exact_numbers = False
        self._day_first = options.day_first
        self._unit = options.time_unit

    @property
    def unit(self) -> str | None:
        return None if self._unit == PLAIN else self._unit

    @property
    def kind(self) -> str:
        """Which of the `TIME_KINDS` it has read."""
        if self._kind == "dates" and (self._zoned or self._options.time_zone):
            return "dates with a zone"
        return "long whole numbers" if self._exact_numbers else self._kind or "numbers"

    @property
    def _ticks_per_second(self) -> int:
        return TICKS_A_SECOND[self._resolution or "us"]

    @property
    def resolved(self) -> dict[str, Any]:
        """The keywords that put other data on the same scale."""
        found = {"time_unit": self._unit, "time_zone": self._options.time_zone, "day_first": self._day_first}
        found["serial_dates"] = self._kind == "dates" or self._options.serial_dates
        return {keyword: value for keyword, value in found.items() if value is not None}

    def read(self, column: pl.Series, place: Place, owner: OwnerOfRows | None = None) -> pl.Series:
        """Return a column's times, null where it is empty. `owner` gives each row's sequence."""
        if not column.count():
            return pl.Series(column.name, [None] * len(column), pl.Int64)
        kind, values = self._parse(column, place, owner)
        if self._kind not in (None, kind):
            raise DataError(
                f"{place(column.is_not_null().arg_true()[0])}: {column.name!r} holds {kind}, but the other "
                f"times are {self._kind}. Write all times in one way."
            )
        if kind != "numbers" and self._unit == PLAIN:
            raise DataError(
                f"{place(0)}: {column.name!r} holds {kind}, where plain numbers are expected, as the model "
                f"was fitted on. Say which unit those numbers were in with {flag('time_unit')}."
            )
        self._kind = kind
        return values

    def complete(self, times: pl.Series, place: Place) -> np.ndarray:
        """Return times of which none may be missing."""
        values = times.to_numpy()
        if times.null_count() or (times.dtype.is_float() and not np.isfinite(values).all()):
            row = int((~np.isfinite(values)).argmax())
            what = "infinite" if np.isinf(values[row]) else "empty"
            raise DataError(
                f"{place(row)}: the time {times.name!r} is {what}. Fill it in, or remove the row."
            )
        return values

    def _parse(self, column: pl.Series, place: Place, owner: OwnerOfRows | None) -> tuple[str, pl.Series]:
        if column.dtype.is_integer() and self._unit != PLAIN and _are_compact_dates(column):
            column = column.cast(pl.String)
        if column.dtype.is_numeric() and self._are_serial_dates(column):
            days = column.cast(pl.Float64).fill_nan(None) - _SERIAL_OF_1970
            column = (days * 86_400_000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        if column.dtype.is_numeric():
            return "numbers", self._numbers(column, place)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return self._parse_text(column.cast(pl.String), place, owner)
        if column.dtype not in (pl.Date, pl.Datetime, pl.Duration, pl.Time):
            raise DataError(
                f"{place(0)}: the time {column.name!r} holds {column.dtype} values. "
                "Give numbers, dates or durations."
            )
        own: Resolution = "ns" if getattr(column.dtype, "time_unit", None) == "ns" else "us"
        if not fits_in(column, own):
            raise DataError(f"The times in {column.name!r} reach past the year 290,000. Check their unit.")
        if column.dtype == pl.Time:
            own = "ns"
        if column.dtype in (pl.Duration, pl.Time):
            return "durations", self._on_scale(column.cast(pl.Duration(own)).to_physical(), own)
        zone = getattr(column.dtype, "time_zone", None)
        ticks = self._on_scale(column.cast(pl.Datetime(own, zone)).to_physical(), own)
        return "dates", self._in_utc(ticks, np.full(len(ticks), zone is not None), place, owner)

    def _on_scale(self, ticks: pl.Series, own: Resolution) -> pl.Series:
        """Bring ticks of their `own` resolution to that of the clock, if that loses nothing."""
        self._resolution = self._resolution or own
        if own == "ns" and self._resolution == "us":
            if (ticks % 1000 != 0).any():
                raise _beyond_nanoseconds(ticks.name, "ns")
            ticks = ticks // 1000
        elif own == "us" and self._resolution == "ns":
            if largest_size(ticks) * 1000 >= 2**63:
                raise _beyond_nanoseconds(ticks.name, "us")
            ticks = ticks * 1000
        if self._resolution == "ns":
            self._extremes += [value for value in (ticks.min(), ticks.max()) if isinstance(value, int)]
        return ticks

    def _are_serial_dates(self, column: pl.Series) -> bool:
        expected = self._options.serial_dates
        if expected is None:
            named = re.search("(?<![a-z])date|stamp", column.name.lower())
            expected = self._kind == "dates" or (self._kind is None and self._unit is None and bool(named))
        return expected and column.cast(pl.Float64).fill_nan(None).is_between(*_SERIAL_DATES).all()

    def _numbers(self, column: pl.Series, place: Place) -> pl.Series:
        if column.dtype.is_decimal() and (column == column.floor()).all():
            column = column.cast(pl.Int128)
        if column.dtype in (pl.Int64, pl.UInt64, pl.Int128) and largest_size(column) > LARGEST_EXACT_FLOAT:
            self._exact_numbers |= self._kind is None
        if not self._exact_numbers:
            return column.cast(pl.Float64, strict=False)
        if column.dtype.is_float():
            column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        row = first_true(column.is_not_null() & whole.cast(column.dtype).ne_missing(column))
        if row is not None:
            raise DataError(
                f"{place(row)}: the times in {column.name!r} are too large, or too fine beside the largest, "
                f"to be held exactly ({shown(column[row])}). Count them from a nearer origin."
            )
        self._extremes += [value for value in (whole.min(), whole.max()) if isinstance(value, int)]
        return whole

    def _parse_text(self, text: pl.Series, place: Place, owner: OwnerOfRows | None) -> tuple[str, pl.Series]:
        text = text.str.strip_chars()
        if (text.str.len_bytes() < 8).any():
            text = text.set(text.str.to_lowercase().is_in(["", *MISSING_MARKS]).fill_null(False), None)
        head = text.drop_nulls().head(_SAMPLE)
        votes = {"dates": is_date(head).sum()}
        if votes["dates"] < len(head) or head.is_empty():
            votes = {"numbers": to_floats(head).count(), "durations": duration_seconds(head).count()} | votes
        kind = max(votes, key=lambda name: votes[name])
        if kind == "dates":
            dates = parse_dates(text, place, self._day_first)
            self._day_first = self._day_first if dates.day_first is None else dates.day_first
            values = self._with_nanoseconds(dates.moments, nanosecond_digits(text))
        elif kind == "numbers":
            whole = exact_integers(text)
            values = self._numbers(whole if whole.dtype.is_integer() else to_floats(text), place)
        else:
            own: Resolution = "us" if nanosecond_digits(text) is None else "ns"
            ticks = (duration_seconds(text) * TICKS_A_SECOND[own]).round().cast(pl.Int64, strict=False)
            values = self._on_scale(ticks, own)
        row = first_true(values.is_null() & text.is_not_null())
        if row is not None:
            others = f"like the other {kind} of" if votes[kind] else "as a time in"
            raise DataError(
                f"{place(row)}: cannot read {shown(text[row])} {others} the column {text.name!r}. Write a "
                "number, a date such as 2024-01-31 08:30:00, or a duration such as 1:30:00."
            )
        if kind != "numbers":
            _question_finer_digits(text, place)
        if kind == "dates":
            values = self._in_utc(values, dates.zoned, place, owner)
        return kind, values

    def _with_nanoseconds(self, microseconds: pl.Series, nanoseconds: pl.Series | None) -> pl.Series:
        if nanoseconds is None:
            return self._on_scale(microseconds, "us")
        if (largest_size(microseconds) + 1) * 1000 >= 2**63:
            raise _beyond_nanoseconds(microseconds.name, "us")
        return self._on_scale(microseconds * 1000 + nanoseconds, "ns")

    def _in_utc(
        self, ticks: pl.Series, zoned: np.ndarray, place: Place, owner: OwnerOfRows | None
    ) -> pl.Series:
        """Bring dates to UTC. `zoned` (n_rows,) marks those that state their zone, and are there already."""
        present, zone = ticks.is_not_null().to_numpy(), self._options.time_zone
        if not present.any() or (zone is not None and zoned.all()):
            return ticks
        if zone is not None:
            return ticks.zip_with(pl.Series(zoned), self._from_local(ticks, zoned, zone, place, owner))
        self._zoned = bool(zoned[present.argmax()]) if self._zoned is None else self._zoned
        row = first_true(present & (zoned != self._zoned))
        if row is not None:
            raise DataError(
                f"{place(row)}: some times state their zone and others do not, in {ticks.name!r}. "
                f"Give the zone of the others with {flag('time_zone')}, such as Europe/Madrid."
            )
        return ticks

    def _from_local(
        self, ticks: pl.Series, zoned: np.ndarray, zone: str, place: Place, owner: OwnerOfRows | None
    ) -> pl.Series:
        local = ticks.set(pl.Series(zoned), None).cast(pl.Datetime(self._resolution or "us"))
        try:
            early, late = (
                local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").to_physical()
                for which in ("earliest", "latest")
            )
        except pl.exceptions.PolarsError as error:
            raise DataError(f"Unknown time zone {shown(zone)}. Give a name such as Europe/Madrid.") from error
        row = first_true(early.is_null() & local.is_not_null())
        if row is not None:
            raise DataError(
                f"{place(row)}: {local[row]} does not exist in {zone}, where the clocks went forward then. "
                "Correct the time or the zone."
            )
        twice = (early != late).arg_true()
        if twice.is_empty() or owner is None:
            return early
        # An hour that comes twice is in its second pass once the clock has fallen back, or shown its
        # only reading again.
        time = pl.col("time")
        again = (time < time.shift()) | ((time == time.shift()) & (pl.len() == 2))
        hours = pl.DataFrame({"time": local.gather(twice), "owner": owner()[twice.to_numpy()]})
        second = hours.select(
            (again.fill_null(False).cum_sum() > 0).over("owner", time.dt.date())
        ).to_series()
        rows = twice.filter(second)
        return early.scatter(rows, late.gather(rows))

    def length(self, given: Any, keyword: str) -> float:
        """Return a length of time, such as 60, "15 min" or a timedelta, on the scale of `read`."""
        if self._extremes and max(self._extremes) - min(self._extremes) >= 2**63:
            raise OtherResolutionError(
                f"The times span too many ticks to be measured by a {keyword}. Round them, or split the data."
            )
        seconds = number = None
        if isinstance(given, dt.timedelta | np.timedelta64):
            seconds = float(np.timedelta64(given) / np.timedelta64(1, "s"))
        else:
            text = pl.Series([str(given).strip()])
            number, seconds = text.cast(pl.Float64, strict=False)[0], duration_seconds(text)[0]
        if not 0 < (number or seconds or 0) < math.inf:
            raise DataError(
                f"{keyword} is {shown(given)}. Give a length of time above zero, such as 60 or 15min."
            )
        are_numbers = self._kind == "numbers"
        if number is not None and are_numbers:
            return float(number)
        if number is None and not are_numbers:
            return float(seconds * self._ticks_per_second)
        if self.unit is None:
            remedy = "as a plain number" if are_numbers else "with its unit, such as 15min or 1d"
            raise DataError(
                f"{keyword} is {shown(given)}, but the times are {self._kind}. Give it {remedy}, "
                f"or give {flag('time_unit')}."
            )
        per_unit = SECONDS_IN[self.unit]
        return float(seconds / per_unit if number is None else number * per_unit * self._ticks_per_second)

    @staticmethod
    def spelled(length: Any) -> float | str:
        """A length of time as JSON can hold it."""
        if isinstance(length, dt.timedelta | np.timedelta64):
            return f"{np.timedelta64(length) // np.timedelta64(1, 'us')}us"
        return length if isinstance(length, str) else float(length)

    def date_of(self, time: Any) -> dt.datetime | None:
        """One of the times of `read` as a date, in UTC if it has a zone. None if they are no dates."""
        if self._kind != "dates":
            return None
        microseconds = int(time) // (self._ticks_per_second // 10**6)
        date = np.datetime64(microseconds, "us").item()
        # Outside the years 1 to 9999, NumPy gives a number.
        if not isinstance(date, dt.datetime):
            return None
        return date.replace(tzinfo=dt.UTC) if self.kind == "dates with a zone" else date

    def in_unit(self, times: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return `times` (n_rows,) as floats in the time unit.

        Ticks are counted from the start of their sequence, which `offsets` (n_sequences + 1,) gives.
        """
        if times.dtype.kind == "i":
            times = _as_floats(times, offsets, all_from_start=self._kind != "numbers")
        if self._kind in ("numbers", None):
            self._unit = self._unit or PLAIN
            _check_lengths(times, offsets)
            return times
        if self._unit is None:
            steps = np.diff(times)
            typical = np.median(steps[steps > 0]) / self._ticks_per_second if (steps > 0).any() else math.inf
            self._unit = unit_for_step(float(typical))
        return np.asarray(times / round(SECONDS_IN[self._unit] * self._ticks_per_second))


def unit_for_step(seconds: float) -> str:
    """The largest unit, from days down, that is no longer than a typical step."""
    return next((unit for unit in AUTOMATIC_UNITS if SECONDS_IN[unit] <= seconds), AUTOMATIC_UNITS[-1])


def _as_floats(ticks: np.ndarray, offsets: np.ndarray, all_from_start: bool) -> np.ndarray:
    """Count `ticks` (n_rows,) from the start of their sequence, in all or in those too large for floats."""
    first, last, lengths = ticks[offsets[:-1]], ticks[offsets[1:] - 1], np.diff(offsets)
    # Times never fall within a sequence, so a difference that wraps round is right when read as unsigned.
    elapsed = (ticks - np.repeat(first, lengths)).view(np.uint64)
    times: np.ndarray = elapsed.astype(float)
    if (last - first).view(np.uint64).max() > LARGEST_EXACT_FLOAT:
        exact, rounded = np.diff(elapsed).astype(float), np.diff(times)
        spoiled = np.count_nonzero((rounded >= 0) & (abs(rounded - exact) > exact / 100))
        if spoiled:
            warn(
                f"{spoiled:,} steps between rows are rounded by over 1%, as their sequences last 10^14 times "
                "longer. The rows keep their order. If such steps matter, make the sequences shorter."
            )
    if not all_from_start:
        is_small = (first >= -LARGEST_EXACT_FLOAT) & (last <= LARGEST_EXACT_FLOAT)
        times += np.repeat(np.where(is_small, first, 0), lengths)
    return times


def _check_lengths(times: np.ndarray, offsets: np.ndarray) -> None:
    with np.errstate(over="ignore"):
        longest = (times[offsets[1:] - 1] - times[offsets[:-1]]).max()
    if longest > _LONGEST_SEQUENCE or 0 < longest < 1 / _LONGEST_SEQUENCE:
        raise DataError(
            f"The longest sequence lasts {longest:.3g}, and rates can be computed for lengths from "
            f"{1 / _LONGEST_SEQUENCE:.0e} to {_LONGEST_SEQUENCE:.0e}. Give the times in another unit."
        )


def _beyond_nanoseconds(name: str, resolution: Resolution) -> OtherResolutionError:
    return OtherResolutionError(
        f"Some times have nanoseconds, which can be counted only from 1678 to 2261, and some lie outside "
        f"those years (see {name!r}). Round the times to microseconds, or correct the far ones.",
        resolution,
    )


def _first(column: pl.Series) -> Any:
    return column.drop_nulls()[0]


def _are_compact_dates(column: pl.Series) -> bool:
    """Is every number a date such as 20240131? As numbers, 70 days would pass at a month's end."""
    if not 19_000_101 <= _first(column) <= 21_001_231:
        return False
    return column.cast(pl.String).str.to_date("%Y%m%d", strict=False).count() == column.count()


def _question_finer_digits(text: pl.Series, place: Place) -> None:
    """Warn if written dates or durations differ only beyond their nanoseconds."""
    row = first_true(text.str.contains("[.,][0-9]{10}"))
    if row is not None and text.str.replace("([.,][0-9]{9})[0-9]+", "${1}").n_unique() < text.n_unique():
        warn(
            f"{place(row)}: some times differ by less than a nanosecond, and are read as the same. "
            "To keep them apart, write them as whole numbers."
        )
