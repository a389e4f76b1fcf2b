"""The options of `read_sequences`, checked before any data is read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bayesdial.errors import DataError
from bayesdial.tables.columns.durations import SPELLINGS
from bayesdial.tables.missing_codes import Codes
from bayesdial.tables.table import listing, shown

# The keywords that only some layouts have a use for.
LAYOUT_KEYWORDS = {
    "long": ("time", "end"),
    "folder": ("time", "end"),
    "events": ("time", "end", "variable", "value"),
    "spells": ("start", "end", "state", "variable", "gap"),
    "wide": ("steps", "end", "state"),
    "stream": ("time", "end", "window"),
    "panel": ("channels", "end"),
}
MISSING_POLICIES = ("carry", "state", "error")
# The time unit of numbers whose unit nobody has stated.
PLAIN = "plain"


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_sequences`, with names as lists and choices in one spelling."""

    layout: str
    labels: list[str]
    features: list[str] | None
    id: str | None
    time: str | None
    end: Any
    variable: str | None
    value: str | None
    start: str | None
    state: list[str] | None
    gap: Any
    steps: Any
    window: Any
    channels: list[str] | None
    missing: str
    time_unit: str | None
    time_zone: str | None
    day_first: bool | None
    serial_dates: bool | None
    sort: bool
    na: Codes


def flag(keyword: str) -> str:
    """Name a keyword for users of the command line and of Python alike."""
    return f"--{keyword.replace('_', '-')} ({keyword}=)"


def name_list(names: Any, keyword: str) -> list[str] | None:
    """One name or several, as a list without repeats."""
    if names is None:
        return None
    if isinstance(names, Mapping) or hasattr(names, "columns") or getattr(names, "ndim", 1) > 1:
        raise DataError(f"{keyword} takes column names. A table of labels goes in {flag('label_table')}.")
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names))) if several else [str(names)]


def choice(given: Any, choices: Iterable[str], keyword: str) -> str:
    """The one of `choices` that is given, in any letter case."""
    spelled = str(given).strip().lower()
    if spelled not in choices:
        raise DataError(f"{keyword} is {shown(given)}. Choose one of: {listing(list(choices), 12)}.")
    return spelled


def unit_name(given: str | None) -> str | None:
    """The full name of a time unit, such as "hours" for "h"."""
    if given is None:
        return None
    named = (unit for unit, words in SPELLINGS.items() if re.fullmatch(words, str(given).strip().lower()))
    return choice(next(named, given), [*SPELLINGS, PLAIN], "time_unit")
