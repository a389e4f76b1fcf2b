"""A typed table that remembers where it came from, for error messages."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from bayesdial.errors import DataError

# A panic in polars is no Exception.
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True, eq=False)
class Table:
    """A table and what reading it brought to light.

    Attributes:
        locate: Names a row of `frame`, where "data row N" is not enough.
        text_of: For a text file or a sheet, gives a column's cells before they were typed.
        parts: For a table joined from several, each one's name and number of rows.
        notes: How the file was understood, in a few words each.
        doubts: For a column that may have been misunderstood, what to tell whoever uses it.
        decimal_comma: The file writes 1,5 for one and a half.
        verbatim: The integer columns that are known to spell as in the file, without asking `text_of`.
        untyped: The cells are still text as it was written, and the reader has yet to type them.
        channels: For a file that holds a panel, the columns of its channels.
        labels: The columns that the file itself declares to be labels.
        categorical: The columns that a pandas frame declares to be categories, even if they hold numbers.
        reading: The header and the separator, if they were given and not detected. Models remember them.
    """

    frame: pl.DataFrame
    source: str
    locate: Callable[[int], str] | None = None
    text_of: Callable[[str], pl.Series] | None = None
    parts: tuple[tuple[str, int], ...] = ()
    notes: tuple[str, ...] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)
    decimal_comma: bool = False
    verbatim: frozenset[str] = frozenset()
    untyped: bool = False
    channels: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    categorical: frozenset[str] = frozenset()
    reading: Mapping[str, str | int] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Name a row of `frame` as the user would find it."""
        return self.locate(int(row)) if self.locate else f"{self.source}, data row {row + 1}"

    @cached_property
    def _names(self) -> "Names":
        return Names(self.frame.columns, self.source)

    @cached_property
    def _exact_names(self) -> frozenset[str]:
        return frozenset(self.frame.columns)

    def has_column(self, name: str) -> bool:
        """`name in frame`, which would list all the columns at every call."""
        return name in self._exact_names

    def find_column(self, wanted: str) -> str | None:
        """Return the table's own spelling of a column name, or None if it has no such column."""
        return self._names.find(wanted)

    def column_name(self, wanted: str) -> str:
        """Return the table's own spelling of a column name. An exact match wins over another letter case."""
        found = self.find_column(wanted)
        if found is not None:
            return found
        columns = self.frame.columns
        close = difflib.get_close_matches(str(wanted)[:100], columns[:2000], n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise DataError(
            f"{self.source} has no column {wanted!r}. {hint}Add it, or use one of: {listing(columns, 40)}."
        )


class Names:
    """Finds names however they are spelled: exactly, or else in another letter case or spacing."""

    def __init__(self, names: Iterable[str], source: str) -> None:
        self._source = source
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(folded(name), []).append(name)

    def find(self, wanted: str) -> str | None:
        alike = self._alike.get(folded(wanted), [])
        if str(wanted) in alike:
            return str(wanted)
        if len(alike) > 1:
            raise DataError(f"In {self._source}, {wanted!r} could be {listing(alike)}. Give the exact name.")
        return alike[0] if alike else None


def match_name(names: Sequence[str], wanted: str, source: str) -> str | None:
    """`Names.find`, for one name."""
    return wanted if wanted in names else Names(names, source).find(wanted)


def folded(name: object) -> str:
    """A name without what people do not notice: letter case, spacing and the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def first_true(mask: pl.Series | np.ndarray) -> int | None:
    """The first position at which a 1-D mask is true, which is the row that an error names."""
    positions = mask.arg_true() if isinstance(mask, pl.Series) else np.flatnonzero(mask)
    return int(positions[0]) if len(positions) else None


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:57]}...")
    return str(value)


def listing(values: Sequence[object], most: int = 8) -> str:
    """The first few values for a message, and how many more there are."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + rest


def check_names(names: Sequence[str], source: str) -> None:
    for name, count in Counter(names).items():
        # Polars would take these for patterns that select other columns.
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise DataError(f"{source} has the name {shown(name)}, which cannot name a column. Rename it.")
        if count > 1:
            raise DataError(f"{source} has {count} columns named {shown(name)}. Give each its own name.")
