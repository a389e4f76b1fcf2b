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
    filled = [_filled(record) for record in records]
    rows = [i for i, columns in enumerate(filled) if columns]
    if not rows:
        raise DataError(f"{source} is empty. Give a table with column names and at least one row.")
    # A header may itself start with #, so these lines are comments only if names follow them.
    plain = [i for i in rows if not records[i][0].lstrip(" ").startswith(("#", "```"))]
    if plain and (plain[0] == rows[0] or _looks_like_names(records, plain[0])):
        rows = plain
    later = rows[len(rows) // 2 :]
    counts = Counter(column for i in later for column in filled[i])
    # The first column may go unnamed, as a saved row index does.
    data_columns = {column for column, count in counts.items() if column > 0 and 2 * count > len(later)}
    full_rows = [i for i in rows if data_columns <= filled[i]]
    header = full_rows[0] if full_rows else rows[0]
    position = rows.index(header)
    if position > 0 and not _looks_like_names(records, header):
        # The first full row is data, so the header is the row above it, with some names left out.
        above = rows[position - 1]
        if 2 * len(filled[above]) > len(filled[header]) and _looks_like_names(records, above):
            return above
    return _header_below_preamble(records, rows[position:], set(full_rows), later, source)


def _header_below_preamble(
    records: Sequence[Record], rows: list[int], full_rows: set[int], later: list[int], source: str
) -> int:
    """Return the first of `rows`, unless it only starts a preamble and the names stand further down.

    What stands above a table may fill its columns too: group names, a title with commas, export details.
    `later` are the rows of the sample's second half, which should be data.
    """
    first, top = rows[0], rows[:_MOST_PREAMBLE]
    candidates = (
        (before, row, following)
        for before, row, following in zip(top, top[1:], top[2:], strict=False)
        if row in full_rows and _has_values(records[following]) and _looks_like_names(records, row)
    )
    found = next(candidates, None)
    if found is None:
        return first
    before, row, following = found
    is_second = before == first
    set_apart = row - before > following - row
    other_width = len(records[before]) != len(records[row]) == len(records[following])
    if is_second and (set_apart or other_width):
        return row
    first_cells = [cell.strip() for cell in records[first] if cell.strip()]
    first_has_no_names = len(set(first_cells)) < len(first_cells) or _has_values(first_cells)
    data_follows = all(_has_values(records[i]) for i in later[1:])
    if (is_second and first_has_no_names) or (set_apart and data_follows):
        warn(
            f"{source}: the column names are taken to be {listing(records[row], 3)}. "
            "The rows above are left out."
        )
        return row
    return first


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
