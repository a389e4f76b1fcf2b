"""From columns of text to columns of booleans, numbers or tidy text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from bayesdial.tables.columns.formulas import unescaped
from bayesdial.tables.columns.numbers import bare_numbers, is_number, plain_numbers
from bayesdial.tables.columns.stacked import ColumnStack, count_cells, stacks
from bayesdial.tables.table import shown

# Among numbers or booleans these mean "missing". Among text they are text.
NOT_AVAILABLE = ["na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#n/a", "\\n", "nat"]
MISSING_MARKS = [*NOT_AVAILABLE, "none", "missing", "?", ".", "-", "--", "–", "—"]
MISSING_MARKS += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
PADDED = r"^[+-]?0[0-9]"
_UNTIDY = r"^[\s']|\s$|^$|[^\x00-\x7f]"
_HEAD = 200
_FEW_VALUES = 32


@dataclass(frozen=True)
class TypedColumns:
    """Typed columns, the doubts about some of them, and the decimal mark that they use."""

    columns: list[pl.Series]
    doubts: dict[str, str]
    decimal_comma: bool


def cleaned(text: pl.Series) -> pl.Series:
    """Text without stray spaces or formula escapes, with accents in one form and null for a blank."""
    if not text.str.contains(_UNTIDY).any():
        return text
    tidy = text.str.replace_all("[\u200b\ufeff]", "").str.strip_chars().str.normalize("NFC")
    return unescaped(tidy).replace("", None)


def all_cleaned(texts: Sequence[pl.Series]) -> list[pl.Series]:
    untidy = count_cells(texts, lambda cells: cells.str.contains(_UNTIDY))
    return [cleaned(text) if count else text for text, count in zip(texts, untidy, strict=True)]


def exact_integers(text: pl.Series) -> pl.Series:
    """Return the column as integers if they spell the same, and otherwise as it is."""
    numbers = text.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(text) else text


def plain_type(text: pl.Series) -> pl.Series | None:
    """Return the numbers of a column that holds nothing but numbers in their plainest form."""
    return _plain_types(ColumnStack([text]))[0]


def _plain_types(stack: ColumnStack) -> list[pl.Series | None]:
    """`plain_type` of each column. 007 stays a code, and so does a whole number too long to be exact."""
    text, found = stack.cells, dict[int, pl.Series]()
    blanks, integers = stack.count_nulls(text), text.cast(pl.Int64, strict=False)
    are_integers = stack.count_nulls(integers) == blanks
    if are_integers.any():
        padded = stack.count(text.str.contains(PADDED))
        for at in np.flatnonzero(are_integers).tolist():
            found[at] = stack.columns[at] if padded[at] else stack.column_of(integers, at)
    if not are_integers.all():
        floats = text.cast(pl.Float64, strict=False)
        are_floats = (stack.count_nulls(floats) == blanks) & ~are_integers
        if are_floats.any():
            floats, not_whole = floats.fill_nan(None), stack.count(text.str.contains("[^0-9+-]"))
            for at in np.flatnonzero(are_floats).tolist():
                found[at] = stack.column_of(floats, at) if not_whole[at] else stack.columns[at]
    return [found.get(at) for at in range(len(stack.columns))]


def type_columns(
    texts: Sequence[pl.Series],
    place: Callable[[int], str],
    decimal_comma: bool = False,
    points_seen: bool = False,
) -> TypedColumns:
    """Type tidy text columns. They are judged together, because a file keeps to one decimal mark.

    `decimal_comma` says how to read 1,234 if nothing shows it; `points_seen`, that other columns do.
    """
    columns = _examined(texts)
    marks = {column.decimal_comma for column in columns} - {None}
    if points_seen:
        marks.add(False)
    settled = len(marks) == 1
    comma = (True in marks) if settled else decimal_comma
    # Between commas, a quoted 1,2 may be a list of answers, which says nothing about points elsewhere.
    points_group = settled and comma and decimal_comma
    typed = _typed(columns, comma, points_group)
    doubts = {}
    for column in columns:
        doubt = column.doubt(place, comma, settled, points_group)
        if doubt is not None:
            doubts[column.text.name] = doubt
    return TypedColumns(typed, doubts, comma and (settled or any(column.either_mark for column in columns)))


def _examined(texts: Sequence[pl.Series]) -> list["_TextColumn"]:
    """Find what each column holds: plain words, plain numbers, or something that takes a closer look."""
    are_words = _start_with_words(texts)
    others = [text for text, is_words in zip(texts, are_words, strict=True) if not is_words]
    numbers = (column for stack in stacks(others) for column in _plain_types(stack))
    columns = [
        _TextColumn(text, text if is_words else next(numbers))
        for text, is_words in zip(texts, are_words, strict=True)
    ]
    unclear = [column for column in columns if column.plain is None]
    looks = (
        (look, at) for look in map(_CloserLook, stacks([c.text for c in unclear])) for at in look.positions
    )
    for column, (look, at) in zip(unclear, looks, strict=True):
        column.examine(look, at)
    # A point is surely a decimal mark if some number makes no sense otherwise. The first rows mostly tell.
    unsure = [column for column in columns if column.is_plain_float]
    for rows in (_HEAD, None):
        bare = [column.bare_cells(rows) for column in unsure]
        misfits = count_cells(bare, lambda cells: ~is_number(cells, True))
        for column in compress(unsure, misfits):
            column.decimal_comma = False
        unsure = [column for column in unsure if column.decimal_comma is None]
    return columns


def _typed(columns: Sequence["_TextColumn"], comma: bool, points_group: bool) -> list[pl.Series]:
    """Parse the numbers that had to wait for the file's decimal mark."""
    typed = {column: column.text if column.plain is None else column.plain for column in columns}
    for mark in (False, True):
        waiting = [column for column in columns if column.mark_to_parse(comma, points_group) is mark]
        parsed = (
            numbers
            for stack in stacks([column.bare_cells(None) for column in waiting])
            for numbers in _plain_types(ColumnStack(stack.columns_of(plain_numbers(stack.cells, mark))))
        )
        for column, numbers in zip(waiting, parsed, strict=True):
            typed[column] = numbers if numbers is not None and numbers.dtype.is_numeric() else column.text
    return list(typed.values())


def _start_with_words(texts: Sequence[pl.Series]) -> list[bool]:
    found = []
    for stack in stacks([text if len(text) <= _HEAD else text.head(_HEAD) for text in texts]):
        lower = stack.cells.str.to_lowercase()
        words = lower.str.contains(r"^[a-z_]|^[0-9]+[-/:][0-9]")
        n_words = stack.count(words & ~lower.is_in([*MISSING_MARKS, "true", "false", "inf"]))
        found += (2 * n_words > stack.count(lower.is_not_null()) + 2).tolist()
    return found


class _CloserLook:
    """Counts [column] of the marks, booleans and numbers in a stack. The dearer ones wait to be asked for."""

    def __init__(self, stack: ColumnStack) -> None:
        self.stack, self.positions = stack, range(len(stack.columns))
        lower = stack.cells.str.to_lowercase()
        marked = lower.is_in(MISSING_MARKS).fill_null(False)
        self.values = stack.cells.set(marked, None)
        self.booleans = lower.set(marked, None) == "true"
        self.n_values = stack.count(self.values.is_not_null())
        self.n_other_marks = stack.count(marked & ~lower.is_in(NOT_AVAILABLE))
        self.n_nones = stack.count(lower == "none")
        self.n_booleans = stack.count(lower.is_in(["true", "false"]))

    @cached_property
    def bare(self) -> pl.Series:
        return bare_numbers(self.values)

    @cached_property
    def n_numbers(self) -> dict[bool, np.ndarray]:
        """Without and with a decimal comma."""
        return {comma: self.stack.count(is_number(self.bare, comma)) for comma in (False, True)}

    @cached_property
    def n_punctuated(self) -> np.ndarray:
        return self.stack.count(self.bare.str.contains("[.,]"))

    def has_few_values(self, at: int) -> bool:
        return self.stack.column_of(self.values, at).n_unique() <= _FEW_VALUES


class _TextColumn:
    """What one column's cells show about its type.

    Attributes:
        plain: The typed column, unless that depends on the file's decimal mark.
        decimal_comma: Whether its numbers have a decimal comma; None if they do not show it.
        either_mark: Its numbers hold a point or comma that could be a decimal mark or group thousands.
    """

    def __init__(self, text: pl.Series, plain: pl.Series | None) -> None:
        self.text = text
        self.decimal_comma: bool | None = None
        self.either_mark = False
        # Its numbers without currency signs and the like, if it holds numbers.
        self._bare: pl.Series | None = None
        # The row of the first word in a column that otherwise holds measurements.
        self._stray: int | None = None
        self.plain = plain
        self.is_plain_float = plain is not None and plain is not text and plain.dtype.is_float()
        if plain is not None and self.is_plain_float:
            has_nan = plain.null_count() > text.null_count()
            self._bare = text.set(plain.is_null(), None) if has_nan else text

    def bare_cells(self, rows: int | None) -> pl.Series:
        """So many of its first numbers as text, or all."""
        assert self._bare is not None
        return self._bare if rows is None or len(self._bare) <= rows else self._bare.head(rows)

    def examine(self, look: _CloserLook, at: int) -> None:
        """Settle a column that is not plain, given its position in a stack."""
        n_values, own = look.n_values[at], look.stack.column_of
        if not n_values:
            self.plain = self.text if look.n_other_marks[at] else own(look.values, at).cast(pl.Int64)
            return
        # Beside a few codes, "None" is one more of them.
        none_is_state = look.n_nones[at] > 0 and look.has_few_values(at)
        if look.n_booleans[at] == n_values:
            self.plain = self.text if none_is_state else own(look.booleans, at)
            return
        n_numbers = {comma: counts[at] for comma, counts in look.n_numbers.items()}
        fits = {comma for comma, count in n_numbers.items() if count == n_values}
        has_marks = bool(look.n_punctuated[at])
        if fits and (has_marks or not none_is_state):
            self._bare = own(look.bare, at)
            self.decimal_comma = fits.pop() if len(fits) == 1 else None
            self.either_mark = self.decimal_comma is None and has_marks
            return
        self.plain = self.text
        best = max(n_numbers, key=n_numbers.__getitem__)
        if not fits and n_numbers[best] >= 0.6 * n_values and (has_marks or not look.has_few_values(at)):
            self._stray = (~is_number(own(look.bare, at), best)).arg_true()[0]

    def mark_to_parse(self, comma: bool, points_group: bool) -> bool | None:
        """Whether its numbers are yet to be parsed with a decimal comma or without. None if it is typed."""
        # 1.234 is over a thousand only where other columns show that the comma is the decimal mark.
        regroup = points_group and self._bare is not None and self.decimal_comma is None
        if self.plain is not None and not regroup:
            return None
        return comma if self.decimal_comma is None else self.decimal_comma

    def _points_may_group(self) -> bool:
        """Do whole numbers stand beside ones with exactly three decimals, as 950 beside 1.200?"""
        if self._bare is None or self.decimal_comma is not None:
            return False
        return self._bare.str.contains(".", literal=True).drop_nulls().n_unique() == 2

    def doubt(
        self, place: Callable[[int], str], comma: bool, settled: bool, points_group: bool
    ) -> str | None:
        if self._stray is None and self._bare is None:
            return None
        name = shown(self.text.name)
        if self._stray is not None:
            return (
                f"{place(self._stray)}: {shown(self.text[self._stray])} is not a number, so the column "
                f"{name} is read as text. If it holds numbers, correct that cell or leave it empty."
            )
        if comma and not points_group and self.plain is not None and self._points_may_group():
            row = self.text.str.contains(".", literal=True).arg_true()[0]
            return (
                f"{place(row)}: the point of {shown(self.text[row])} in the column {name} is read as a "
                "decimal mark, but could separate thousands. If it does, save the numbers without it."
            )
        if not self.either_mark or settled:
            return None
        commas = self.text.str.contains(",", literal=True).arg_true()
        if len(commas):
            chosen, other = "a decimal mark", "a thousands separator"
            chosen, other = (chosen, other) if comma else (other, chosen)
            return (
                f"{place(commas[0])}: the comma of {shown(self.text[commas[0]])} in the column {name} is "
                f"read as {chosen}, but could be {other}. If it is, save the numbers without commas."
            )
        return None
