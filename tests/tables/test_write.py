import csv
import datetime as dt
import io

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from bayesdial import DataError
from bayesdial.tables.columns.formulas import escaped, unescaped
from bayesdial.tables.read import read_table
from bayesdial.tables.write import write_table

FRAME = pl.DataFrame(
    {"=name": ["=1+1", "@x", "-a", "+b", "'=c", "-5", "it's"], "x": [-1.5, 2, 3, 4, 5, 6, 1e-300]}
)


def test_text_cannot_be_a_formula_and_numbers_stay_numbers(capsys):
    write_table(FRAME.with_columns(pl.col("=name").cast(pl.Categorical)), None)
    names, numbers = zip(*csv.reader(io.StringIO(capsys.readouterr().out)), strict=True)
    assert names == ("'=name", "'=1+1", "'@x", "'-a", "'+b", "''=c", "-5", "it's")
    assert numbers[1] == "-1.5"


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.parquet", "a.arrow"])
def test_what_is_written_reads_back(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name).frame, FRAME)
    assert read_table(tmp_path / name, as_text=True).frame["=name"].equals(FRAME["=name"])


@pytest.mark.parametrize("separator", [";", "\t"])
def test_text_is_no_formula_under_another_separator(tmp_path, separator):
    frame = pl.DataFrame({"n": [1, 2, 3], "text": ["x;=1+1;", "x\t@a\n=b", "-1;-2;-3;-4"]})
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as lines:
        cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert "-1;-2;-3;-4" in (tmp_path / "a.csv").read_text()
    assert_frame_equal(read_table(tmp_path / "a.csv").frame, frame)


@settings(max_examples=200)
@given(st.lists(st.text("'=+-@ \t1a;", max_size=6), min_size=1))
def test_the_escape_is_reversible(texts):
    safe = escaped(pl.Series(texts))
    assert unescaped(safe).to_list() == texts
    for text in safe:
        assert not text.lstrip().startswith(tuple("=+-@")) or float(text) is not None


def test_durations_are_written_as_iso(capsys):
    write_table(pl.DataFrame({"t": [dt.timedelta(minutes=90)]}), "-")
    assert capsys.readouterr().out == "t\nPT1H30M\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(DataError, match="Write Parquet"):
        write_table(pl.DataFrame({"a": [[1]]}), tmp_path / "a.csv")
    with pytest.raises(DataError, match="in that format"):
        write_table(FRAME, tmp_path / "a.xls")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
