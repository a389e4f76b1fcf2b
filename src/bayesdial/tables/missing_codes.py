"""Codes for a missing value, such as M or -9999, that the user declares with `na=`."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.cells import cleaned, type_columns
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.table import Table, folded

# The key of the codes that hold in every column. No column can have this name.
EVERY_COLUMN = "*"
# The codes of each column, as text.
Codes = dict[str, list[str]]

_CATEGORIES = (pl.Categorical, pl.Enum)


def declared_codes(na: Any) -> Codes:
    """Check `na=`, which is one code, a list of them, or a mapping from columns to either."""
    if na is None:
        return {}
    by_column = na if isinstance(na, Mapping) else {EVERY_COLUMN: na}
    codes = {}
    for name, given in by_column.items():
        are_several = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        listed = list(given) if are_several else [given]
        if not all(isinstance(code, str | Real | dt.date) for code in listed):
            raise DataError(f"na is {na!r}. Give codes, as in ['M', -999], or {{'wind': [999]}} by column.")
        if listed:
            codes[str(name)] = list(dict.fromkeys(str(code).strip() for code in listed))
    return codes


def merged_codes(first: Any, second: Any) -> Codes:
    """The codes of two declarations."""
    one, other = declared_codes(first), declared_codes(second)
    return declared_codes({name: [*one.get(name, []), *other.get(name, [])] for name in one | other})


def codes_of(codes: Codes, name: str, others: Sequence[str] = ()) -> list[str]:
    """The codes that hold for a name, in any letter case unless that spells one of the `others`."""
    keys = [key for key in codes if key == name or (folded(key) == folded(name) and key not in others)]
    return [code for key in (EVERY_COLUMN, *keys) for code in codes.get(key, [])]


def check_code_columns(codes: Codes, table: Table) -> None:
    """Refuse codes for a column that the table does not have."""
    for name in codes:
        if name != EVERY_COLUMN:
            table.column_name(name)


def without_codes(table: Table, codes: Codes) -> Table:
    """Empty the cells that hold a code. Text that loses a code is typed again: the rest may be numbers."""
    if not codes:
        return table
    names = table.frame.columns
    own = {name: codes_of(codes, name, names) for name in names}
    found = {column.name: is_code(column, own[column.name]) for column in table.frame if own[column.name]}
    emptied = [_emptied(table.frame[name], mask) for name, mask in found.items() if mask.any()]
    texts = [cleaned(column) for column in emptied if column.dtype == pl.String]
    retyped = type_columns(texts, table.place, table.decimal_comma)
    doubts = {name: doubt for name, doubt in table.doubts.items() if name not in {t.name for t in texts}}

    def text_of(name: str) -> pl.Series:
        assert table.text_of is not None
        text = table.text_of(name)
        # Among numbers a mark such as NA is empty already, and only the text still shows it.
        return _emptied(text, found[name] | is_code(text, own[name])) if name in found else text

    return replace(
        table,
        frame=table.frame.with_columns(emptied).with_columns(retyped.columns),
        text_of=text_of if table.text_of else None,
        doubts=doubts | retyped.doubts,
    )


def column_without_codes(column: pl.Series, codes: Sequence[str]) -> pl.Series:
    """One column with its codes emptied, in the type that it has."""
    return _emptied(column, is_code(column, codes)) if codes else column


def is_code(column: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Mark the cells that hold a code. Numbers match by value, and a date matches at any time of day."""
    numbers = [number for number in map(_number, codes) if number is not None]
    if column.dtype.is_numeric():
        # A code such as 99.9 must be rounded as the column's own values were.
        dtype = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
        return column.cast(dtype).is_in(pl.Series(numbers, dtype=dtype).implode()).fill_null(False)
    if column.dtype not in (pl.String, pl.Date, pl.Datetime, *_CATEGORIES):
        return pl.repeat(False, len(column), eager=True)
    text = column.cast(pl.String)
    written = text.drop_nulls().unique()
    bare = written.str.strip_chars()
    day = bare.str.extract(r"^([0-9/.-]{10})[ T][0-9]{1,2}:")
    matches = bare.is_in(codes) | day.is_in(codes).fill_null(False)
    if numbers:
        matches |= to_floats(bare).is_in(numbers).fill_null(False)
    return text.is_in(written.filter(matches).implode()).fill_null(False)


def _number(code: str) -> float | None:
    try:
        number = float(code.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return None if math.isnan(number) else number


def _emptied(column: pl.Series, mask: pl.Series) -> pl.Series:
    return pl.select(pl.when(~mask).then(column)).to_series().alias(column.name)
