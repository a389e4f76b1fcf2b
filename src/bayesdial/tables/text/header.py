"""Finding the column names among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import cleaned
from bayesdial.tables.limits import MOST_CELL_LENGTH, cell_too_long, check_columns
from bayesdial.tables.table import check_names, listing

UNNAMED = "Unnamed: "
# How many of the first rows are searched for the header.
ROWS_SEARCHED = 120
_MOST_PREAMBLE = 20
_VALUE = re.compile(r"[+-]?[.,]?[0-9][0-9.,:/ TZeE+-]*([dD][+-][0-9]+)?")

_MEASURED = re.compile(r"^[-+]?[0-9]+[-/.:][0-9]")
_NO_HEADER_ADVICE = 'If it has no column names, give --header none (header="none").'

Record = Sequence[str]


def header_and_names(records: Sequence[Record], source: str, header: str | int) -> tuple[int, list[str]]:
    """Return the position of the row above the data, and the names of the columns.

    `header` is "auto", "none", or the position of the names among the `records`.
    """
    if header == "none":
        is_data = [bool(_filled(record)) and not record[0].lstrip().startswith("#") for record in records]
        first = is_data.index(True) if any(is_data) else 0
        width = max(map(len, records[first:]), default=1)
        return first - 1, [numbered_name(position) for position in range(width)]
    if isinstance(header, int):
        if header >= len(records) or not _filled(records[header]):
            raise DataError(f"{source} has no column names where --header (header=) says. Count from 1.")
        return header, column_names(records[header], source, may_be_numbers=True)
    position = find_header(records, source)
    if not _looks_like_data(records, position):
        return position, column_names(records[position], source)
    doubt = f"{source}: the first row ({listing(records[position], 3)}) looks like data"
    if len(set(records[position])) < len(records[position]):
        raise DataError(f"{doubt}, and cannot name the columns. {_NO_HEADER_ADVICE}")
    names = column_names(records[position], source)
    warn(f"{doubt}, but is taken as the column names. {_NO_HEADER_ADVICE} If it has, give --header its line.")
    return position, names


def numbered_name(position: int) -> str:
    """The name of a column that the file does not name."""
    return f"column_{position + 1}"


def _looks_like_data(records: Sequence[Record], row: int) -> bool:
    """Is a row, digits aside, like those below it? Numbers that rise evenly may still be names."""
    cells = [cell.strip() for cell in records[row]]
    below = [record for record in records[row + 1 :] if len(record) >= len(cells) and record != records[row]]
    if not below or _rise_evenly(cells):
        return False
    form = _form if has_values(cells) else str.strip
    # Beside a time stamp or a measurement, one word may well be seen only in the first row.
    n_unlike_allowed = 1 if len(cells) > 2 and _MEASURED.search(cells[0]) else 0
    unlike = (all(form(record[at]) != form(cell) for record in below) for at, cell in enumerate(cells))
    return len(list(islice(filter(None, unlike), 2))) <= n_unlike_allowed


def _form(cell: str) -> str:
    return "0" if _VALUE.fullmatch(cell.strip()) else re.sub("[0-9]+", "0", cell.strip())


def _rise_evenly(cells: Record) -> bool:
    if not all(re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", cell) for cell in cells):
        return False
    steps = {round(float(right) - float(left), 9) for left, right in pairwise(cells)}
    return steps == {1} or (len(cells) > 2 and len(steps) == 1 and min(steps) > 0)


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
        if row in full_rows and has_values(records[following]) and _looks_like_names(records, row)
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
    first_has_no_names = len(set(first_cells)) < len(first_cells) or has_values(first_cells)
    data_follows = all(has_values(records[i]) for i in later[1:])
    if (is_second and first_has_no_names) or (set_apart and data_follows):
        warn(
            f"{source}: the column names are taken to be {listing(records[row], 3)}. "
            "The rows above are left out."
        )
        return row
    return first


def column_names(header: Record, source: str, may_be_numbers: bool = False) -> list[str]:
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
    if not may_be_numbers and any(left >= right for left, right in pairwise(numbers)):
        raise DataError(f"{source} starts with a row of numbers. {_NO_HEADER_ADVICE}")
    names = [cell or f"{UNNAMED}{position}" for position, cell in enumerate(cells)]
    # A table that pandas saved twice has a new row index beside the old one. This is pandas' name for it.
    if names[:1] == [f"{UNNAMED}0"] and names.count(names[0]) == 2:
        names[0] += f".{sum(name.startswith(names[0]) for name in names[1:])}"
    check_names(names, source)
    return names


def _filled(record: Record) -> set[int]:
    return {column for column, cell in enumerate(record) if cell.strip()}


def has_values(record: Record) -> bool:
    return any(_VALUE.fullmatch(cell.strip()) for cell in record)


def _looks_like_names(records: Sequence[Record], row: int) -> bool:
    """Names are not numbers or dates, and do not come again further down their column."""
    names = records[row]
    below = [record for record in records[row + 1 :] if record != names]
    again = any(a.strip() and a == b for record in below for a, b in zip(names, record, strict=False))
    return not again and not has_values(names)
