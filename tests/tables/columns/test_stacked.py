"""Columns that are typed in one stack get the types that each would get alone."""

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdial.tables.columns.cells import type_columns
from bayesdial.tables.columns.stacked import count_cells

# Cells, and what they are once typed.
COLUMNS = [
    (["1", None, "-3"], [1, None, -3]),
    (["1.5", "nan", "2e1"], [1.5, None, 20.0]),
    (["007", "1", "2"], ["007", "1", "2"]),
    (["99999999999999999999", "1", "2"], ["99999999999999999999", "1", "2"]),
    (["low", "high", "NA"], ["low", "high", "NA"]),
    (["TRUE", "NA", "false"], [True, None, False]),
    (["4", "?", "$6"], [4, None, 6]),
    (["1", "None", "2"], ["1", "None", "2"]),
    (["NA", None, "NA"], [None, None, None]),
    (["1,234.5", "2", "NA"], [1234.5, 2.0, None]),
]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=12))
def test_neighbours_do_not_change_a_columns_type(chosen):
    texts = [pl.Series(f"c{number}", cells) for number, (cells, _) in enumerate(chosen)]
    typed = type_columns(texts, str).columns
    assert [column.name for column in typed] == [text.name for text in texts]
    assert [repr(column.to_list()) for column in typed] == [repr(values) for _, values in chosen]


def test_cells_are_counted_by_column_across_stacks():
    lengths = [0, 3, 20_000, 1, 20_000, 7]
    columns = [pl.Series([None, *range(length)], dtype=pl.Int64) for length in lengths]
    assert count_cells(columns, lambda cells: cells % 2 == 0) == [(length + 1) // 2 for length in lengths]
