"""A folder reads the same whether its files are parsed in runs or one by one."""

import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdial.errors import DataError
from bayesdial.tables.formats.file_format import FileOptions
from bayesdial.tables.formats.plain_runs import File, Run, runs_of
from bayesdial.tables.read import read_table

HEADERS = ["t,x,y", '"t","x","y"', "x,t,y", ",x,y", "\ufefft,x,y", "t,x,Y", "t,x,", "t,x,x", "t,1,y"]
PLAIN_ROWS = ["1,2,a", '"2.5","3","b"', "3,4,", "2020-01-02 10:00,5,é", '4,5,"a,b"']
ODD_ROWS = [
    *["", ",,", "1,2", "1,2,3,4", "t,x,y", "s,m,kg", "-,-,-", "Total,3,", "# a note", "a note,,", ",1,a"],
    *['1,2,"a\nb"', '1,2,5"', '1,2,"open', "1;2;3", "1 2 3", "1,2,\0", "1,2,a\r3,4,b", "1,2,\udce9", "a,7,b"],
    "1,2,at caf\udce9",
]


def outcome(folder, **keywords):
    """All that a user can see of reading a folder."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            table = read_table(folder, **keywords)
        except DataError as error:
            return str(error)
    places = [table.place(row) for row in range(table.frame.height)]
    told = [str(warning.message) for warning in caught]
    return table.frame.schema, table.frame.rows(), table.parts, table.notes, table.doubts, places, told


def one_by_one(folder, **keywords):
    with patch("bayesdial.tables.read.runs_of", lambda files, _: [Run([file]) for file in files]):
        return outcome(folder, **keywords)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    header=st.sampled_from(HEADERS),
    bodies=st.lists(st.lists(st.sampled_from(PLAIN_ROWS), max_size=4), min_size=2, max_size=4),
    odd=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4), st.sampled_from(ODD_ROWS)), max_size=2),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    last_line_ends=st.integers(0, 2),
    as_text=st.booleans(),
)
def test_runs_change_nothing(header, bodies, odd, separator, line_end, last_line_ends, as_text):
    for file, position, row in odd:
        bodies[file % len(bodies)].insert(position, row)
    with tempfile.TemporaryDirectory() as folder:
        for number, rows in enumerate(bodies):
            text = line_end.join([header, *rows]).replace(",", separator) + line_end * last_line_ends
            Path(folder, f"{number}.csv").write_bytes(text.encode(errors="surrogateescape"))
        assert outcome(folder, as_text=as_text) == one_by_one(folder, as_text=as_text)


def test_an_odd_file_splits_a_run_and_is_named(tmp_path):
    plain, short = b'"t","x","y"\n"0","a","b"\n"1","b","b"\n', b'"t","x","y"\n"0","a","b"\n"1","b"\n'
    files = [File(f"{number}.csv", short if number == 2 else plain) for number in range(5)]
    runs = [(len(run.files), run.separator) for run in runs_of(files, FileOptions())]
    assert runs == [(2, ","), (1, None), (2, ",")]
    for name, data in files:
        (tmp_path / name).write_bytes(data)
    with pytest.warns(match=r"2\.csv, line 3 has fewer cells"):
        table = read_table(tmp_path)
    assert table.parts == tuple((str(number), 2) for number in range(5))
    assert table.place(9) == f"{tmp_path / '4.csv'}, data row 2 (line 3)"


def test_runs_beside_parquet_and_in_partitions(tmp_path):
    for site in ("site=a", "site=b"):
        (tmp_path / site).mkdir()
        (tmp_path / site / "1.csv").write_text("t,x\n0,1\n1,2\n")
        (tmp_path / site / "2.csv").write_text("t,x\n0,1.5\n")
    assert read_table(tmp_path).frame["site"].to_list() == list("aaabbb")
    pl.DataFrame({"t": [0], "x": [7]}).write_parquet(tmp_path / "site=b" / "3.parquet")
    assert read_table(tmp_path).frame["x"].to_list() == [1, 2, 1.5, 1, 2, 1.5, 7]
    assert outcome(tmp_path) == one_by_one(tmp_path)


def test_a_folder_in_windows_1252_with_tabs_and_spaces(tmp_path):
    for name in "12":
        (tmp_path / f"{name}.tsv").write_bytes("t\tplace\n0\tat café\n1\tat home\n".encode("cp1252"))
    assert read_table(tmp_path).frame["place"].to_list() == ["at café", "at home"] * 2


def test_too_long_a_cell_names_its_own_file(tmp_path):
    (tmp_path / "1.csv").write_text("t,x\n0,a\n")
    (tmp_path / "2.csv").write_text("t,x\n0," + "a" * 100_001 + "\n")
    with pytest.raises(DataError, match=r"2\.csv, line 2, column 'x'"):
        read_table(tmp_path)
