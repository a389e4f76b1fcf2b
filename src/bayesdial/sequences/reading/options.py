"""The options of `read_sequences`, checked before any data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from bayesdial.errors import DataError
from bayesdial.tables.missing_codes import Codes
from bayesdial.tables.timing.keywords import flag

# The keywords that only some layouts have a use for.
LAYOUT_KEYWORDS = {
    "long": ("time", "end"),
    "folder": ("time", "end"),
    "events": ("time", "end", "variable", "value"),
    "spells": ("start", "end", "state", "variable", "gap"),
    "wide": ("steps", "end", "state"),
    "stream": ("time", "end", "window", "stride"),
    "panel": ("channels", "end"),
}
MISSING_POLICIES = ("carry", "state", "error")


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
    stride: Any
    channels: list[str] | None
    missing: str
    keep_unlabelled: bool
    time_unit: str | None
    time_zone: str | None
    day_first: bool | None
    serial_dates: bool | None
    sort: bool
    na: Codes


def name_list(names: Any, keyword: str) -> list[str] | None:
    """One name or several, as a list without repeats."""
    if names is None:
        return None
    if isinstance(names, Mapping) or hasattr(names, "columns") or getattr(names, "ndim", 1) > 1:
        raise DataError(f"{keyword} takes column names. A table of labels goes in {flag('label_table')}.")
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(dict.fromkeys(map(str, names))) if several else [str(names)]
