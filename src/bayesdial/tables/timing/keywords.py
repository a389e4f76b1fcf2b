"""The keywords that say how to read times, and how messages name a keyword."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any, Protocol

import numpy as np

from bayesdial.errors import DataError
from bayesdial.tables.columns.durations import SPELLINGS
from bayesdial.tables.table import listing, shown

# The time unit of numbers whose unit nobody has stated.
PLAIN = "plain"


class TimeKeywords(Protocol):
    """`read_sequences` describes each."""

    @property
    def time_unit(self) -> str | None: ...
    @property
    def time_zone(self) -> str | None: ...
    @property
    def day_first(self) -> bool | None: ...
    @property
    def serial_dates(self) -> bool | None: ...


def flag(keyword: str) -> str:
    """Name a keyword for users of the command line and of Python alike."""
    return f"--{keyword.replace('_', '-')} ({keyword}=)"


def checked_times(times: Any, what: str = "times") -> np.ndarray:
    listed = list(times) if isinstance(times, Iterable) and not isinstance(times, str) else [times]
    if not listed or not all(isinstance(time, Real) and 0 <= float(time) < np.inf for time in listed):
        raise DataError(f"{what} is {times!r}. Give the time ahead as a number from 0, in the model's unit.")
    return np.array(listed, float)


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
