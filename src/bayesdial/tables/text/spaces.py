"""Tables whose cells are separated by any number of spaces, as instruments and simulations write them."""

import re
from collections import Counter

from bayesdial.tables.text.body import UNIT
from bayesdial.tables.text.header import has_values
from bayesdial.tables.text.separators import SEPARATORS

SPACE = " "
_CELL = re.compile(rb'"(?:[^"]|"")*"(?!\S)|\S+')
# What starts a comment. PLUMED names its columns in one that starts "#! FIELDS".
_COMMENT = re.compile(rb"\s*(?:#! FIELDS|#+|%+\s)")
_NUMBER_WITH_COMMA = re.compile(rb"[-+]?[0-9.]+(,[0-9.]+)+([eE][-+]?[0-9]+)?")


def is_spaced(first_lines: bytes) -> bool:
    """Do spaces cut the lines into rows of one width, with values in them and no other separator?"""
    rows = [_cells(line) for line in first_lines.splitlines() if line.strip() and not _COMMENT.match(line)]
    later = rows[len(rows) // 2 :]
    width = _usual_width(rows)
    if width < 2 or any(map(_holds_separator, later)) or not any(map(_has_values, later)):
        return False
    start = next(position for position, row in enumerate(rows) if len(row) == width)
    if b"\t" in b"".join(_plain_lines(first_lines)[start:]):
        return False
    # Below a single name stands one column of values with a space in them, such as dates with a time.
    is_one_column = start > 0 and len(rows[start - 1]) == 1 and _has_values(rows[start])
    has_separated_names = any(map(_holds_separator, rows[start:])) or (
        start > 0 and _has_values(rows[start]) and _holds_separator(rows[start - 1])
    )
    return not is_one_column and not has_separated_names


def single_spaced(data: bytes, find_names: bool) -> bytes:
    """Put one space between cells, and empty the comments, so that every line keeps its number.

    With `find_names`, a comment stays if it holds the column names of a table that has none of its own.
    """
    lines = data.splitlines()
    spaced = [b"" if _COMMENT.match(line) else b" ".join(_cells(line)) for line in lines]
    first = next((number for number, line in enumerate(spaced) if line), 0)
    if find_names and first and _has_values(_cells(spaced[first])):
        comments = [_cells(uncommented(line)) for line in lines[:first]]
        names = _line_of_names(comments, len(_cells(spaced[first])))
        if names is not None:
            spaced[names] = b" ".join(comments[names])
    return b"\n".join(spaced) + b"\n"


def uncommented(text: bytes) -> bytes:
    """Text without the mark that makes its first line a comment."""
    mark = _COMMENT.match(text)
    return text[mark.end() :] if mark else text


def _line_of_names(comments: list[list[bytes]], width: int) -> int | None:
    """The last comment with a word for each column, unless it gives the units of the one above."""
    fitting = [line for line, words in enumerate(comments) if len(words) == width and not _has_values(words)]
    if not fitting:
        return None
    last = fitting[-1]
    holds_units = any(UNIT.fullmatch(word.decode()) or word == b"yr" for word in comments[last])
    return last - 1 if holds_units and last - 1 in fitting else last


def _plain_lines(text: bytes) -> list[bytes]:
    return [line.strip() for line in text.splitlines() if line.strip() and not _COMMENT.match(line)]


def _cells(line: bytes) -> list[bytes]:
    return _CELL.findall(line) if b'"' in line else line.split()


def _usual_width(rows: list[list[bytes]]) -> int:
    """The number of cells in most of the later rows, which hold no title; 0 if there is no such number."""
    later = rows[len(rows) // 2 :]
    width, count = max(Counter(map(len, later)).items(), key=lambda item: item[1], default=(0, 0))
    return width if 2 * count > len(later) else 0


def _has_values(cells: list[bytes]) -> bool:
    return has_values([cell.decode() for cell in cells])


def _holds_separator(cells: list[bytes]) -> bool:
    bare = (re.sub(rb'"[^"]*"', b"", cell) for cell in cells if not _NUMBER_WITH_COMMA.fullmatch(cell))
    return any(separator.encode() in cell for cell in bare for separator in SEPARATORS)
