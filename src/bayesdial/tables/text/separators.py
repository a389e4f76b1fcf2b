"""Which character separates the cells of a text file."""

import re
from collections import Counter

from bayesdial.tables.text.quoting import without_quoted_text

# In a tie the first wins: text and numbers hold commas more often than tabs or semicolons.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_ONE_COLUMN_OF_DECIMAL_COMMAS = re.compile(rb"[^,\n]+(\n-?[0-9]+(,[0-9]+)?\r?)+\s*")


def find_separator(first_lines: bytes) -> str:
    """Return the separator that splits the most rows into one and the same number of cells."""
    present = [separator for separator in SEPARATORS if separator.encode() in first_lines]
    if present == [","] and _ONE_COLUMN_OF_DECIMAL_COMMAS.fullmatch(first_lines):
        return ";"
    if len(present) < 2:
        return present[0] if present else ","

    def agreement(separator: str) -> tuple[int, int]:
        widths = [width for width in row_widths(first_lines, separator) if width]
        # The later rows count first, because they hold no title.
        return _rows_of_commonest_width(widths[len(widths) // 2 :]), _rows_of_commonest_width(widths)

    return max(present, key=agreement)


def row_widths(data: bytes, separator: str) -> list[int]:
    """The number of cells in each row, and 0 for an empty line.

    Polars cannot be asked: it must be told the width, and fills a short row with blanks in silence.
    """
    mark = separator.encode()
    return [row.count(mark) + 1 if row else 0 for row in without_quoted_text(data, separator).splitlines()]


def _rows_of_commonest_width(widths: list[int]) -> int:
    return max(Counter(width for width in widths if width > 1).values(), default=0)
