"""Dates and times of day written as text, in the spellings of people and spreadsheets.

Polars parses them, but only in a format that it is given, and left to guess it would silently put the day
first. So each cell is cut into its date, time of day and zone, and these are respelled to fit a few formats.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.table import shown

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH = "|".join(dict.fromkeys(name[:length] for name in _MONTH_NAMES.split() for length in (3, 4, 9)))
# Polars knows no abbreviations of zones.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONE_HOURS |= {"eest": 3, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONE_HOURS |= {"pst": -8, "pdt": -7}

_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_DAY_OR_MONTH = rf"(?:[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?"
_DATE = (
    rf"(?P<date>(?:[0-9]{{4}}|{_DAY_OR_MONTH})[-/. ] ?{_DAY_OR_MONTH}[-/., ] ?(?:[0-9]{{4}}|[0-9]{{1,2}}))"
)
_CLOCK = r"(?P<clock>[0-9]{1,2}[:.][0-9]{2}(?:[:.][0-9]{2}(?:[.,][0-9]+)?)? ?(?:[ap]m)?)"
_ZONE = rf"(?P<zone>{'|'.join(_ZONE_HOURS)})? ?(?:(?P<hours>[+-][0-9]{{1,2}}):?(?P<minutes>[0-9]{{2}})?)?"
_MOMENT = rf"^(?:{_WEEKDAY})?{_DATE}(?:(?:t|_|:|,? +(?:at )?){_CLOCK} ?{_ZONE}(?:\[.*\])?)?$"
_COMPACT = r"^([12][0-9]{3})([01][0-9])([0-3][0-9])"

# Formats that need no respelling, and whether each states its zone.
_ISO_FORMATS = {
    "%Y-%m-%dT%H:%M:%S%.fZ": True,
    "%Y-%m-%dT%H:%M:%S%.f": False,
    "%Y-%m-%d %H:%M:%S%.f": False,
    "%Y-%m-%d": False,
}
_YEAR_FIRST_FORMATS = ("%Y-%m-%d", "%Y-%b-%d")
_NAMED_MONTH_FORMATS = ("%d-%b-%Y", "%b-%d-%Y")
_DAY_FIRST_FORMAT, _MONTH_FIRST_FORMAT = "%d-%m-%Y", "%m-%d-%Y"
_CLOCK_FORMATS = ("%H:%M:%S%.f", "%I:%M:%S%.f%p")
_MINUTE = 60 * 10**6  # in microseconds


@dataclass(frozen=True)
class Dates:
    """Parsed dates.

    Attributes:
        moments: Microseconds since 1970, in UTC where `zoned`; null for a cell that is no date.
        zoned: The cells that state their zone.
        day_first: How dates such as 01/02/2024 were read, if there are any.
    """

    moments: pl.Series
    zoned: np.ndarray
    day_first: bool | None = None


def is_date(text: pl.Series) -> pl.Series:
    return _respelled(text).str.contains(_MOMENT)


def parse_dates(text: pl.Series, place: Callable[[int], str], day_first: bool | None = None) -> Dates:
    """Read a column of dates. `day_first` counts only if the column itself does not settle the order."""
    iso_dates = _iso_dates(text)
    if iso_dates is not None:
        return iso_dates
    parts = _respelled(text).str.extract_groups(_MOMENT).struct.unnest()
    days, day_first = _days(parts["date"], text, place, day_first)
    midnights = days.cast(pl.Datetime("us")).to_physical()
    offsets = _minutes_ahead_of_utc(parts)
    moments = midnights + _microseconds_of_day(parts["clock"]) - offsets.fill_null(0) * _MINUTE
    return Dates(moments.alias(text.name), offsets.is_not_null().to_numpy(), day_first)


def _iso_dates(text: pl.Series) -> Dates | None:
    """The dates of a column that is all in one of the ISO formats."""
    if not text.str.contains("^[0-9]{4}-").all():
        return None
    head = text.head(20)
    for iso_format, zoned in _ISO_FORMATS.items():
        if head.str.to_datetime(iso_format, strict=False).count() == head.count():
            moments = text.str.to_datetime(iso_format, strict=False, time_unit="us")
            if moments.count() == text.count():
                return Dates(moments.to_physical(), np.full(len(text), zoned))
    return None


def _respelled(text: pl.Series) -> pl.Series:
    """Lower case, with separators in 20240131T0830, and a month as its first day."""
    return (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace(_COMPACT + "[t _]?([0-2][0-9])([0-5][0-9])([0-5][0-9])", "${1}-${2}-${3} ${4}:${5}:${6}")
        .str.replace(_COMPACT + "($|[t ])", "${1}-${2}-${3}${4}")
        .str.replace(r"^([0-9]{4})[-/]([01][0-9])$", "${1}-${2}-01")
        .str.replace(rf"^({_MONTH}|[01]?[0-9])[-/ ]([0-9]{{4}})$", "${2}-${1}-01")
        .str.replace(rf"^([0-9]{{1,2}})({_MONTH})([0-9]{{2}})", "${1} ${2} ${3}")
    )


def _days(
    written: pl.Series, text: pl.Series, place: Callable[[int], str], day_first: bool | None
) -> tuple[pl.Series, bool | None]:
    """Parse the dates `written` in the cells of `text`. Also return the order of those that need one."""
    # A date usually stands on many rows, and is parsed once.
    spellings = written.drop_nulls().unique()
    readings = _readings(spellings)
    rows = written.cast(pl.Enum(spellings)).to_physical()
    sure, as_day_first, as_month_first = (reading.gather(rows) for reading in readings)
    needs_order = as_day_first.is_not_null() | as_month_first.is_not_null()
    if not needs_order.any():
        return sure, None
    if day_first is None:
        _refuse_short_years(written, text, place)
    if written.filter(needs_order).str.contains(r"^[0-9a-z]+\.").all():
        # Where dates are written with dots, the day comes first.
        day_first = True
    day_first = _day_comes_first(as_day_first, as_month_first, text, place, day_first)
    return sure.fill_null(as_month_first if day_first is False else as_day_first), day_first


def _readings(written: pl.Series) -> pl.DataFrame:
    """Three columns: the dates that can be read in one way only, and the others in either order."""
    dashed = (
        written.str.replace_all("([0-9])(?:st|nd|rd|th)", "${1}")
        .str.replace_all("([a-z]{3})[a-z]+", "${1}")
        .str.replace_all("[-/., ]+", "-")
    )
    # As in POSIX, a short year lies from 1969 to 2068.
    full_year = (
        dashed.str.replace("-([0-9])$", "-0${1}")
        .str.replace("-(69|[7-9][0-9])$", "-19${1}")
        .str.replace("-([0-9]{2})$", "-20${1}")
    )
    starts_with_year = dashed.str.contains("^[0-9]{4}")
    year_first = pl.when(starts_with_year).then(dashed)
    year_last = pl.when(~starts_with_year).then(full_year)
    return pl.select(
        sure=pl.coalesce(
            *(year_first.str.to_date(form, strict=False) for form in _YEAR_FIRST_FORMATS),
            *(year_last.str.to_date(form, strict=False) for form in _NAMED_MONTH_FORMATS),
        ),
        day_first=year_last.str.to_date(_DAY_FIRST_FORMAT, strict=False),
        month_first=year_last.str.to_date(_MONTH_FIRST_FORMAT, strict=False),
    )


def _refuse_short_years(written: pl.Series, text: pl.Series, place: Callable[[int], str]) -> None:
    undecided = written.str.contains("^[0-9]{1,2}- ?[0-9]{1,2}[-/., ]+[0-9]{1,2}$")
    if undecided.any():
        row = undecided.arg_true()[0]
        raise DataError(
            f"{place(row)}: the date {shown(text[row])} could have its year first or last. Write "
            "years in full or, if the year is last, give --day-first or --month-first (day_first=)."
        )


def _day_comes_first(
    as_day_first: pl.Series,
    as_month_first: pl.Series,
    text: pl.Series,
    place: Callable[[int], str],
    otherwise: bool | None,
) -> bool | None:
    """Settle the order by the dates that exist in only one of the two readings."""
    only_day_first = (as_day_first.is_not_null() & as_month_first.is_null()).arg_true()
    only_month_first = (as_month_first.is_not_null() & as_day_first.is_null()).arg_true()
    if len(only_day_first) and len(only_month_first):
        one, other = only_day_first[0], only_month_first[0]
        raise DataError(
            f"{place(one)} has the day first in {shown(text[one])}, but {place(other)} has the month first "
            f"in {shown(text[other])}. Write all dates alike, best as 2024-01-31."
        )
    if len(only_day_first) or len(only_month_first):
        return len(only_day_first) > 0
    ambiguous = (as_day_first != as_month_first).arg_true()
    if otherwise is None and len(ambiguous):
        row = ambiguous[0]
        raise DataError(
            f"{place(row)}: the date {shown(text[row])} is ambiguous. It could be day first or month first, "
            "and no other date in its column settles that. Give --day-first or --month-first (day_first=), "
            "or write dates as 2024-01-31."
        )
    return otherwise


def _microseconds_of_day(written: pl.Series) -> pl.Series:
    """Parse times of day. No time is midnight, and an impossible one is null."""
    written = written.fill_null("0:00")
    spellings = written.unique()
    clock = (
        spellings.str.replace(" ", "", literal=True)
        .str.replace(r"^([0-9]+)[:.]([0-9]{2})([ap]m)?$", "${1}:${2}:00${3}")
        .str.replace(r"^([0-9]+)[:.]([0-9]{2})[:.]", "${1}:${2}:")
        .str.replace(",", ".", literal=True)
        .str.replace("^0+(:.*m)$", "12${1}")
    )
    # Polars has neither 24:00 for the end of a day nor leap seconds, so these are added afterwards.
    ends_day, leaps = clock.str.starts_with("24:00:"), clock.str.contains(":[0-9]{2}:60")
    clock = clock.str.replace("^24:00:", "0:00:").str.replace("(:[0-9]{2}):60", "${1}:59")
    time = pl.coalesce(pl.lit(clock).str.to_time(form, strict=False) for form in _CLOCK_FORMATS)
    added = ends_day.cast(pl.Int64) * 24 * 60 * _MINUTE + leaps.cast(pl.Int64) * 10**6
    microseconds = pl.select(time.to_physical() // 1000).to_series() + added
    return microseconds.gather(written.cast(pl.Enum(spellings)).to_physical())


def _minutes_ahead_of_utc(parts: pl.DataFrame) -> pl.Series:
    """Each cell's offset, as in +01:30, or else that of its named zone; null if it states neither."""
    sign = pl.when(pl.col("hours").str.starts_with("-")).then(-1).otherwise(1)
    stated = pl.col("hours").cast(pl.Int64) * 60 + sign * pl.col("minutes").cast(pl.Int64).fill_null(0)
    named = pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64) * 60
    return parts.select(pl.coalesce(stated, named)).to_series()
