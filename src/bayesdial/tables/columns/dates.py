"""Dates and times of day written as text, in the spellings of people and spreadsheets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.table import shown

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES.split(), start=1) for n in (3, 4, 9)}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONE_HOURS |= {
    "eest": 3,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
_MONTH = "|".join(_MONTHS)
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    rf"(?P<b>[0-9]{{1,2}}|{_MONTH})(?:st|nd|rd|th)?[-/., ] ?(?P<c>[0-9]{{4}}|[0-9]{{1,2}})"
    r"(?:(?:t|_|:|,? +(?:at )?)(?P<h>[0-9]{1,2})[:.](?P<m>[0-9]{2})"
    r"(?:[:.](?P<s>[0-9]{2})(?:[.,](?P<f>[0-9]+))?)? ?(?P<half>[ap]m)?"
    rf" ?(?P<zone>{'|'.join(_ZONE_HOURS)})? ?(?:(?P<zh>[+-][0-9]{{1,2}}):?(?P<zm>[0-9]{{2}})?)?(?:\[.*\])?)?$"
)
_COMPACT = r"^([12][0-9]{3})([01][0-9])([0-3][0-9])"
_ISO_FORMATS = {
    "%Y-%m-%dT%H:%M:%S%.fZ": True,
    "%Y-%m-%dT%H:%M:%S%.f": False,
    "%Y-%m-%d %H:%M:%S%.f": False,
    "%Y-%m-%d": False,
}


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
    return _respelled(text).str.contains(_DATE)


def parse_dates(text: pl.Series, place: Callable[[int], str], day_first: bool | None = None) -> Dates:
    """Read a column of dates. `day_first` counts only if the column itself does not settle the order."""
    if text.str.contains("^[0-9]{4}-").all():
        for form, zoned in _ISO_FORMATS.items():
            if text.head(20).str.to_datetime(form, strict=False).count() == text.head(20).count():
                moments = text.str.to_datetime(form, strict=False, time_unit="us")
                if moments.count() == text.count():
                    return Dates(moments.to_physical(), np.full(len(text), zoned))
    fields = _respelled(text).str.extract_groups(_DATE).struct.unnest()

    def number(name: str) -> np.ndarray:
        digits = fields[name].cast(pl.Int64, strict=False)
        return digits.fill_null(fields[name].replace_strict(_MONTHS, default=0)).fill_null(0).to_numpy()

    def holds(name: str, pattern: str) -> np.ndarray:
        return fields[name].str.contains(pattern).fill_null(False).to_numpy()

    a, b, c = number("a"), number("b"), number("c")
    year_first, named_first = holds("a", "^[0-9]{4}"), holds("a", "[a-z]")
    open_order = holds("a", "^[0-9]{1,2}$") & holds("b", "[0-9]")
    short_year = ~year_first & holds("c", "^..?$")
    order = None
    if open_order.any():
        undecided = open_order & short_year & holds("mark", "-")
        if undecided.any() and day_first is None:
            row = int(undecided.argmax())
            raise DataError(
                f"{place(row)}: the date {shown(text[row])} could have its year first or last. Write "
                "years in full or, if the year is last, give --day-first or --month-first (day_first=)."
            )
        dotted = bool(holds("mark", r"\.")[open_order].all())
        order = _day_comes_first(text, place, a * open_order, b * open_order, dotted or day_first)
    month_first = named_first | (open_order & (order is False))
    year = np.where(year_first, a, c + short_year * np.where(c < 69, 2000, 1900))
    month = np.where(month_first, a, b)
    day = np.where(year_first, c, np.where(month_first, b, a))
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    hour, minute, second = number("h"), number("m"), number("s")
    twelve = holds("half", "m")
    valid = holds("a", ".") & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    valid &= (hour * 60 + minute <= np.where(twelve, 779, 1440)) & (minute < 60) & (second <= 60)
    hour = np.where(twelve, hour % 12 + 12 * holds("half", "pm"), hour)
    zone_hours = fields["zone"].replace_strict(_ZONE_HOURS, default=0).fill_null(0).to_numpy()
    offset = np.where(holds("zh", "."), number("zh"), zone_hours) * 60
    offset += np.where(holds("zh", "-"), -1, 1) * number("zm")
    fraction = fields["f"].str.slice(0, 6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0).to_numpy()
    seconds = days.astype(np.int64) * 86_400 + (hour * 60 + minute - offset) * 60 + second
    moments = pl.Series(text.name, seconds * 10**6 + fraction).set(pl.Series(~valid), None)
    return Dates(moments, holds("zone", ".") | holds("zh", "."), order)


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


def _day_comes_first(
    text: pl.Series, place: Callable[[int], str], a: np.ndarray, b: np.ndarray, otherwise: bool | None
) -> bool | None:
    day_first, month_first = (a > 12) & (b <= 12), (b > 12) & (a <= 12)
    if day_first.any() and month_first.any():
        one, other = int(day_first.argmax()), int(month_first.argmax())
        raise DataError(
            f"{place(one)} has the day first in {shown(text[one])}, but {place(other)} has the month first "
            f"in {shown(text[other])}. Write all dates alike, best as 2024-01-31."
        )
    if day_first.any() or month_first.any():
        return bool(day_first.any())
    if otherwise is None and (a != b).any():
        row = int((a != b).argmax())
        raise DataError(
            f"{place(row)}: the date {shown(text[row])} is ambiguous. It could be day first or month first, "
            "and no other date in its column settles that. Give --day-first or --month-first (day_first=), "
            "or write dates as 2024-01-31."
        )
    return otherwise
