import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdial.tables.text import searching
from bayesdial.tables.text.csv_text import CsvText
from bayesdial.tables.text.quoting import with_proper_quotes
from bayesdial.tables.text.separators import row_widths

CELLS = ["", "a", "1.5", '5"', 'a"b"c', '"x,y"', ' "x,y"', '"d" ', '"two\nlines"', '"say ""hi"""', '""']
ROWS = st.lists(st.sampled_from(CELLS), min_size=1, max_size=4).map(",".join)


@settings(derandomize=True, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_cells_and_widths_are_those_of_the_standard_library(rows, line_end):
    written = line_end.join([*rows, "last", ""])
    expected = list(csv.reader(io.StringIO(written), skipinitialspace=True))
    data = with_proper_quotes(written.encode(), ",", "a.csv", 1)
    assert row_widths(data, ",") == [len(row) for row in expected]
    found = CsvText(data, ",", "a.csv", 1).cells(4).fill_null("").rows()
    assert found == [(*row, *[""] * (4 - len(row))) for row in expected]


def test_a_search_sees_across_the_borders_of_its_blocks(monkeypatch):
    monkeypatch.setattr(searching, "_BLOCK_BYTES", 1)
    assert searching.occurs(r"\n0[0-9]", b"1,2\n3,4\n07,5\n")
    assert not searching.occurs(r"\r(?:[^\n]|$)", b"1,2\r\n3,4\r\n")
