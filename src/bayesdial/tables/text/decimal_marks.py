"""One decimal mark for the text of several files, of which some write 21,5 and others 21.5."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.tables.columns.numbers import bare_numbers, is_number, plain_numbers
from bayesdial.tables.columns.stacked import count_cells
from bayesdial.tables.table import Table, listing
from bayesdial.tables.text.body import text_columns


def with_one_decimal_mark(table: Table, commas_expected: Sequence[bool]) -> Table:
    """Respell the numbers of the parts that have decimal commas, if other parts have decimal points.

    Typed together as they are, one part's 21,5 would make thousands of another's 21.370. `commas_expected`
    says for each part whether a comma is its usual decimal mark, as it is between semicolons.
    """
    texts = text_columns(table.frame)
    if not any(count_cells(texts, lambda cells: cells.str.contains(",", literal=True))):
        return table
    names, heights = zip(*table.parts, strict=True)
    part_of_row = np.repeat(np.arange(len(names)), heights)
    columns = [bare_numbers(text.str.strip_chars()) for text in texts]

    def parts_with(test: Callable[[pl.Series], pl.Series]) -> np.ndarray:
        rows = pl.DataFrame([test(column).fill_null(False) for column in columns]).max_horizontal()
        return np.bincount(part_of_row[rows.to_numpy()], minlength=len(names)) > 0

    commas = parts_with(_may_have_decimal_comma)
    if commas.all() or not commas.any():
        return table
    expected = np.array(commas_expected)
    points = parts_with(_may_have_decimal_point)
    sure_points = parts_with(lambda cells: is_number(cells, False) & ~is_number(cells, True))
    sure_commas = parts_with(lambda cells: is_number(cells, True) & ~is_number(cells, False))
    comma_parts = commas & ~sure_points & (expected | (sure_commas & ~points))
    point_parts = points & ~commas
    if not (comma_parts.any() and point_parts.any()):
        return table

    def named(parts: np.ndarray) -> str:
        return listing([names[part] for part in np.flatnonzero(parts)])

    found = (
        f"In {table.source}, the numbers have commas in {named(comma_parts)} and only points in "
        f"{named(point_parts)}."
    )
    if not (point_parts & (sure_points | ~expected)).any():
        warn(f"{found} A point may be read as separating thousands. If it does not, save the files alike.")
        return table
    warn(f"{found} Both are read as decimal marks. If one separates thousands, save the numbers without it.")
    rows = pl.Series(comma_parts[part_of_row])
    respelled = [_respelled(text, bare, rows) for text, bare in zip(texts, columns, strict=True)]
    return replace(table, frame=table.frame.with_columns(respelled), decimal_comma=False)


def _may_have_decimal_comma(bare: pl.Series) -> pl.Series:
    return bare.str.contains(",", literal=True) & is_number(bare, True)


def _may_have_decimal_point(bare: pl.Series) -> pl.Series:
    return bare.str.contains(".", literal=True) & is_number(bare, False)


def _respelled(text: pl.Series, bare: pl.Series, rows: pl.Series) -> pl.Series:
    # Where files with decimal points have 1,2 as well, it is a list of answers.
    if (_may_have_decimal_comma(bare) & ~is_number(bare, False) & ~rows).any():
        return text
    numbers = (rows & bare.str.contains("[.,]") & is_number(bare, True)).fill_null(False)
    return plain_numbers(bare, True).zip_with(numbers, text).alias(text.name)
