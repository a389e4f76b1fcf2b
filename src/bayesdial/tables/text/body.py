"""From the cells below a header to a table: rows that are not data go, and columns get their types."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.tables.columns.cells import MISSING_MARKS, all_cleaned, cleaned, type_columns
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.limits import MOST_CELL_LENGTH, cell_too_long
from bayesdial.tables.table import Table, first_true, shown
from bayesdial.tables.text.header import UNNAMED

TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt)\s*:?", re.IGNORECASE)
UNIT = re.compile(
    r"[(\[][^0-9].*[)\]]|units?|%|°[CF]?|deg(rees)?|rad|sec|min|days?|hours?|[a-zµ]+/[a-z]+[23]?"
    r"|[kmµunc]?(g|m|l|s|h|Hz|Pa|V|W|mol)|hPa|bar|bpm|mmHg|EUR|USD"
)
_SAMPLE = 50


def data_rows(
    cells: pl.DataFrame, source: str, where: Callable[[int], str]
) -> tuple[pl.DataFrame, np.ndarray | None]:
    """Return the rows that hold data and, if some do not, their positions. `where` names a position."""
    _check_cell_lengths(cells, source, where)
    unused = [c.name for c in cells if c.name.startswith(UNNAMED) and is_blank(c).all()]
    if unused and len(unused) < cells.width:
        cells = pl.DataFrame([column for column in cells if column.name not in unused])
    keep = ~_rows_where(cells, is_blank)
    # For each row that is not blank and yet is no data, the reason.
    reasons: dict[int, str] = {}
    if cells.width > 1:
        repeats = np.flatnonzero(_rows_where(cells, _repeats_name)).tolist()
        reasons |= dict.fromkeys(repeats, "repeats the column names")
    if pl.String in cells.dtypes:
        reasons |= _notes_below(cells, keep) | _units(cells, keep)
    for reason in dict.fromkeys(reasons.values()):
        rows = [row for row, found in reasons.items() if found == reason]
        more = f", as are {len(rows) - 1:,} more like it" if len(rows) > 1 else ""
        warn(f"{source}, {where(min(rows))} {reason}, and is left out{more}.")
        keep[rows] = False
    return (cells, None) if keep.all() else (cells.filter(keep), np.flatnonzero(keep))


def typed(table: Table, tidy: bool = False) -> Table:
    """Give the text columns of a table their types. `tidy` promises that no cell needs cleaning."""
    columns = dict(zip(table.frame.columns, table.frame.get_columns(), strict=True))
    written = text_columns(table.frame)
    texts = {text.name: text for text in (written if tidy else all_cleaned(written))}
    points_seen = len(texts) < len(columns) and pl.Float64 in table.frame.dtypes
    result = type_columns(list(texts.values()), table.place, table.decimal_comma, points_seen)
    frame = pl.DataFrame(list((columns | dict(zip(texts, result.columns, strict=True))).values()))

    def text_of(name: str) -> pl.Series:
        if name in texts:
            return texts[name]
        assert table.text_of is not None
        return cleaned(table.text_of(name))

    notes = (*table.notes, "decimal commas") if result.decimal_comma else table.notes
    return replace(
        table,
        frame=frame,
        text_of=text_of,
        notes=notes,
        doubts=result.doubts,
        decimal_comma=result.decimal_comma,
        untyped=False,
    )


def text_columns(cells: pl.DataFrame) -> list[pl.Series]:
    return [column for column in cells if isinstance(column.dtype, pl.String)]


def _check_cell_lengths(cells: pl.DataFrame, source: str, where: Callable[[int], str]) -> None:
    for column in cells:
        # Bytes are far quicker to count than characters, and a short column needs no count at all.
        if column.estimated_size() <= MOST_CELL_LENGTH or column.dtype != pl.String:
            continue
        if not (column.str.len_bytes() > MOST_CELL_LENGTH).any():
            continue
        row = first_true(column.str.len_chars() > MOST_CELL_LENGTH)
        if row is not None:
            raise cell_too_long(f"{source}, {where(row)}, column {shown(column.name)}")


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return column.str.contains(r"^\s*$").fill_null(True)


def _repeats_name(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return pl.repeat(False, len(column), eager=True)
    return (column.str.strip_chars() == column.name).fill_null(False)


def _rows_where(cells: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> np.ndarray:
    """Mark the rows whose every cell passes. The first column or two usually rule out all."""
    marked = np.zeros(cells.height, bool)
    rows = None
    for column in sorted(cells, key=lambda column: isinstance(column.dtype, pl.String)):
        rows = test(column).arg_true() if rows is None else rows.filter(test(column.gather(rows)))
        if rows.is_empty():
            return marked
    marked[np.asarray(rows)] = True
    return marked


def _texts(cells: pl.DataFrame, row: int) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells.row(row)]


def _notes_below(cells: pl.DataFrame, keep: np.ndarray) -> dict[int, str]:
    """Footnotes and a row of totals at the end."""
    found: dict[int, str] = {}
    notes = []
    start = max(0, len(keep) - _SAMPLE)
    last_rows = (np.flatnonzero(keep[start:]) + start).tolist()
    # From the bottom up, and never the first, so that some data is left.
    for row in reversed(last_rows[1:]):
        first, *rest = _texts(cells, row)
        if TOTAL.fullmatch(first) and _is_total(cells, row, rest):
            found[row] = "holds totals"
        elif any(rest) or not rest or re.fullmatch(r"[-+.,0-9]+", first):
            break
        else:
            notes.append(row)
            if first.startswith(("#", "```")) or (" " in first and not keep[row - 1]):
                found |= dict.fromkeys(notes, "is a note below the table")
    return found


def _is_total(cells: pl.DataFrame, row: int, rest: list[str]) -> bool:
    """Is this row, which is called a total, the only one, with blanks or with the sum of a column?"""
    first, *others = (column.head(row + 1).cast(pl.String) for column in cells)
    if not rest or (first == first[row]).sum() > 1:
        return False
    if not all(rest):
        return True
    for column in others:
        numbers = to_floats(column)
        above, total = numbers[:row], numbers[row]
        if above.count() > 1 and total and np.isclose(float(above.sum()), total, rtol=1e-3):
            return True
    return False


def _units(cells: pl.DataFrame, keep: np.ndarray) -> dict[int, str]:
    """A first row that has units where the rows below have numbers."""
    rows = np.flatnonzero(keep[:_SAMPLE])
    texts = _texts(cells, int(rows[0])) if len(rows) > 2 else []
    if texts and set(texts) <= {"", "-"}:
        return {int(rows[0]): "holds only dashes"}
    if not any(UNIT.fullmatch(text) for text in texts) or any(re.match(r"[-+.]?\d", t) for t in texts):
        return {}
    above_numbers = [
        text
        for text, column in zip(texts, cells[rows[1:]], strict=True)
        if text.lower() not in ("", *MISSING_MARKS)
        and 2 * to_floats(column.cast(pl.String)).count() >= len(rows)
    ]
    return {int(rows[0]): "holds units"} if any(map(UNIT.fullmatch, above_numbers)) else {}
