"""A short cut for large CSV files: polars parses their plain numbers, which are then never held as text."""

from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.tables.columns.cells import plain_type
from bayesdial.tables.table import POLARS_ERRORS
from bayesdial.tables.text.csv_text import CsvText, NumberTypes

_SAMPLE_BYTES = 2**15
_SAMPLE_PIECES = 8
# Small enough to stay in the processor's cache.
_SEARCH_BYTES = 2**17
# The start of a whole number that would lose something if it were parsed, as +34 and 007 do.
_SIGN_OR_ZERO = r"(?:\+|-?0[0-9])"


def cells_with_numbers(text: CsvText, width: int, first_row: int, n_named: int) -> pl.DataFrame | None:
    """Parse the rows from `first_row` on, with those of the first `n_named` columns as numbers that can be.

    A sample chooses the columns. Return None if there are none, or if the whole file proves it wrong.
    """
    try:
        numbers = _number_types(_sample(text, first_row).scan(width).collect()[:, :n_named])
        if not numbers:
            return None
        cells = text.scan(width, first_row, numbers).collect()
        integers = [position for position, dtype in numbers.items() if dtype == pl.Int64]
        if integers and _holds_codes(text, width, first_row, integers):
            return None
    except POLARS_ERRORS:
        return None
    return cells


def _sample(text: CsvText, first_row: int) -> CsvText:
    """Runs of whole lines from all over the text."""
    data, first = text.data, text.offset_of(first_row)

    def line_start(position: int) -> int:
        return (data.find(b"\n", position - 1) + 1 or len(data)) if position else 0

    # Where there are quotation marks a line may start inside a cell, so only the first run is safe.
    n_pieces = 1 if data.find(b'"', first) >= 0 else _SAMPLE_PIECES
    starts = [first + piece * (len(data) - first) // n_pieces for piece in range(n_pieces)]
    pieces = [data[line_start(start) : line_start(start + _SAMPLE_BYTES)] for start in starts]
    return replace(text, data=b"\n".join(pieces))


def _number_types(sample: pl.DataFrame) -> NumberTypes:
    # Beside decimal commas a point may group thousands, which only the typing of text can tell.
    has_decimal_commas = any(column.str.contains(r"^[-+0-9. ]+,[0-9]+$").any() for column in sample)
    types: dict[int, pl.DataType] = {}
    for position, column in enumerate(sample):
        numbers = plain_type(column) if column.count() else None
        if numbers is None:
            continue
        are_integers = numbers.dtype == pl.Int64 and not column.str.starts_with("+").any()
        if are_integers or (numbers.dtype == pl.Float64 and not has_decimal_commas):
            types[position] = numbers.dtype
    return types


def _holds_codes(text: CsvText, width: int, first_row: int, integers: list[int]) -> bool:
    """Is there a cell such as 007 or +34 in these columns? Searching the whole text often rules it out."""
    starts_with_one = text.data.startswith((b"+", b"0"))
    if not starts_with_one and not _may_hold_codes(text):
        return False
    found = text.scan(width, first_row).select(pl.nth(integers).str.contains(rf"^\s*{_SIGN_OR_ZERO}").any())
    return any(found.collect(engine="streaming").row(0))


def _may_hold_codes(text: CsvText) -> bool:
    """Does any cell but the first start with + or 0, and a digit? A regular expression is slower."""
    data = np.frombuffer(text.data, np.uint8)
    signs = [sign for sign in b"+0" if sign in text.data]
    borders = [border for border in text.separator.encode() + b'\n"' if border in text.data]
    for start in range(0, len(data), _SEARCH_BYTES):
        block = data[start : start + _SEARCH_BYTES + 2]
        before, first, second = block[:-2], block[1:-1], block[2:]
        # Bytes below "0" wrap round to large numbers.
        is_digit = second - np.uint8(ord("0")) < 10
        if (_is_among(before, borders) & _is_among(first, signs) & is_digit).any():
            return True
    return False


def _is_among(block: np.ndarray, wanted: list[int]) -> np.ndarray:
    found = np.zeros(len(block), bool)
    for byte in wanted:
        found |= block == byte
    return found
