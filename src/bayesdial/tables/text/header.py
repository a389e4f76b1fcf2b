"""Finding the column names among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import cleaned
from bayesdial.tables.limits import MOST_CELL_LENGTH, cell_too_long, check_columns
from bayesdial.tables.table import check_names, listing

UNNAMED = "Unnamed: "
# How many of the first rows are searched for the header.
ROWS_SEARCHED = 120
_MOST_PREAMBLE = 20
_VALUE = re.compile(r"[+-]?[.,]?[0-9][0-9.,:/ TZeE+-]*")

Record = Sequence[str]


def find_header(records: Sequence[Record], source: str) -> int:
    """Return the position of the header: the first row that names the columns which the data fills."""
    filled = {i: cells for i, record in enumerate(records) if (cells := _filled(record))}
    if not filled:
        raise DataError(f"{source} is empty. Give a table with column names and at least one row.")
    rows = list(filled)
    # A header may itself start with #, so these lines are comments only if names follow them.
    plain = [i for i in rows if not records[i][0].startswith(("#", "```"))]
    if plain and (plain[0] == rows[0] or _looks_like_names(records, plain[0])):
        rows = plain
    later = rows[len(rows) // 2 :]
    counts = Counter(column for i in later for column in filled[i])
    # The first column may go unnamed, as a saved row index does.
    dense = {column for column, count in counts.items() if column and 2 * count > len(later)}
    header = next((i for i in rows if dense <= filled[i]), rows[0])
    position = rows.index(header)
    if position and not _looks_like_names(records, header):
        above = rows[position - 1]
        if 2 * len(filled[above]) > len(filled[header]) and _looks_like_names(records, above):
            return above
    # What stands above a table may fill its columns too: group names, a title with commas, export details.
    for count, (row, following) in enumerate(pairwise(rows[position + 1 : position + _MOST_PREAMBLE]), 1):
        if dense <= filled[row] and _has_values(records[following]) and _looks_like_names(records, row):
            before = rows[position + count - 1]
            apart = row - before > following - row
            other_width = len(records[before]) != len(records[row]) == len(records[following])
            names = [cell.strip() for cell in records[header] if cell.strip()]
            no_names = len(set(names)) < len(names) or _has_values(names)
            if count == 1 and (apart or other_width):
                return row
            if (count == 1 and no_names) or (
                apart and all(map(_has_values, (records[i] for i in later[1:])))
            ):
                warn(
                    f"{source}: the column names are taken to be {listing(records[row], 3)}. "
                    "The rows above are left out."
                )
                return row
            break
    return header


def column_names(header: Record, source: str) -> list[str]:
    """Tidy a header's cells into distinct names."""
    check_columns(len(header), source)
    if max(map(len, header)) > MOST_CELL_LENGTH:
        raise cell_too_long(f"{source}, header")
    cells = list(header)
    if any(not cell.isascii() or cell != cell.strip() or "'" in cell for cell in cells):
        cells = cleaned(pl.Series(cells, dtype=pl.String)).fill_null("").to_list()
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        numbers = []
    # Rising numbers may be names: steps, years or wavelengths.
    if any(left >= right for left, right in pairwise(numbers)):
        raise DataError(f"{source} starts with a row of numbers. Put a row of column names above it.")
    names = [cell or f"{UNNAMED}{position}" for position, cell in enumerate(cells)]
    check_names(names, source)
    return names


def _filled(record: Record) -> set[int]:
    return {column for column, cell in enumerate(record) if cell.strip()}


def _has_values(record: Record) -> bool:
    return any(_VALUE.fullmatch(cell.strip()) for cell in record)


def _looks_like_names(records: Sequence[Record], row: int) -> bool:
    """Names are not numbers or dates, and do not come again further down their column."""
    names = records[row]
    below = [record for record in records[row + 1 :] if record != names]
    again = any(a.strip() and a == b for record in below for a, b in zip(names, record, strict=False))
    return not again and not _has_values(names)
