import bz2
import datetime as dt
import gzip
import io
import lzma
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from bayesdial import DataError, DataWarning
from bayesdial.tables.formats import delimited, registry
from bayesdial.tables.formats.file_format import FileFormat
from bayesdial.tables.read import read_table
from bayesdial.tables.sources import list_parts
from bayesdial.tables.table import Table
from bayesdial.tables.text import csv_numbers

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")

CLEAN = "id,ward,dose,n,ok\n007,Café,1200.5,1500,true\n008,None,-2.25,3,false\nNA,icu,,12,true\n"
EXPECTED = pl.DataFrame(
    {
        "id": ["007", "008", "NA"],
        "ward": ["Café", "None", "icu"],
        "dose": [1200.5, -2.25, None],
        "n": [1500, 3, 12],
        "ok": [True, False, True],
    }
)
SEMICOLONS = CLEAN.replace(",", ";")


def zipped(data):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("table.csv", data)
    return stream.getvalue()


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200").replace("1500", "1.500"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("1500", '"1,500"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Ward export\n\n" + CLEAN,
    "padded title": "Ward export,,,,\nMade,2024-01-01,,,\n,,,,\n" + CLEAN,
    "title with commas": "Wards a, b, c, d, e\n\n" + CLEAN,
    "comments": "# made by a, b, c, d, e\n#version,2\n" + CLEAN,
    "commas above semicolons": "a, b\nc, d\ne, f\ng, h\ni, j\n" + SEMICOLONS,
    "many blank lines": "\n" * 300 + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "quoted after spaces": CLEAN.replace(",icu", ', "icu"'),
    "missing mark": CLEAN.replace(",,", ",n/a,"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "upper-case booleans": CLEAN.replace("true", "TRUE"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    **{packer.__name__: packer.compress(CLEAN.encode()) for packer in (gzip, bz2, lzma)},
    "zip": zipped(CLEAN),
}


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Read some content from a file, by the way of small files and by that of large ones."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
        monkeypatch.setattr(csv_numbers, "_SAMPLE_BYTES", 1)
        monkeypatch.setattr(csv_numbers, "_SAMPLE_PIECES", 1)

    def read(content, **keywords):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **keywords)

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_ordinary_variants_read_as_the_clean_file(read, name):
    assert_frame_equal(read(VARIANTS[name]).frame, EXPECTED)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (CLEAN + "Total,,1198.25,1515,\n", "line 5 holds totals"),
        (CLEAN + "\nSource: the ward's records\n", "line 6 is a note"),
        (CLEAN.replace("008", "id,ward,dose,n,ok\n008"), "line 3 repeats the column names"),
        ("Made 3 Jan, 2024, by, a, program\n" + CLEAN, "names are taken to be 'id'"),
        ("a,b,c,d,e\n1,2,3,4,5\n\n" + CLEAN, "names are taken to be 'id'"),
        (CLEAN.replace("007", ",,mg,,\n007"), "line 2 holds units"),
    ],
)
def test_rows_that_are_not_data_go_with_a_warning(read, content, reason):
    with pytest.warns(DataWarning, match=reason):
        assert_frame_equal(read(content).frame, EXPECTED)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "2", "007"], ["1", "2", "007"]),
        (["1", "2", "2.5"], [1.0, 2.0, 2.5]),
        (["1", "2", "NA"], [1, 2, None]),
        (["1.5", "2", "NaN"], [1.5, 2.0, None]),
        (["1", "2", "None"], ["1", "2", "None"]),
        (["EU", "US", "NA"], ["EU", "US", "NA"]),
        (["1", "2", "9" * 25], ["1", "2", "9" * 25]),
        (['5"', '6"', 'a"b'], ['5"', '6"', 'a"b']),
        (["a", '"b,""c""\nd"', "e"], ["a", 'b,"c"\nd', "e"]),
    ],
)
def test_the_whole_column_decides_its_type(read, cells, values):
    found = read("t,x\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))).frame["x"]
    assert found.equals(pl.Series(values), check_dtypes=True)


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("t,x\n0,1.5\n1,2.5\n2,<0.5\n3,4\n", r"line 4\): '<0.5' is not a number"),
        ('t,x\n0,"1,200"\n1,950\n', "read as a thousands separator, but could be a decimal mark"),
        ("t;x\n0;950\n1;1.200\n", "could separate thousands"),
    ],
)
def test_doubtful_columns_are_reported(read, content, doubt):
    assert re.search(doubt, read(content).doubts.get("x", ""))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n\n", "no data rows"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("a,*\n1,2\n", "cannot name a column"),
        ("3,1\n1,2\n", "starts with a row of numbers"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells, but the header has 2"),
        ('a,b\n1,2\n3,"x\n5,6\n', "line 3: a quotation mark is never closed"),
        ('[{"a": 1, "b": 2}]', "holds JSON"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or cut short"),
        (b"PAR1\x15\x04 cut", "damaged or cut short"),
        ("a,b\n1," + "x" * 100_001, "longer than the limit of 100,000"),
        (",".join(f"c{i}" for i in range(20_001)), "20,001 columns, and the limit is 20,000"),
        (",".join(f"c{i}" for i in range(5000)) + "\n" * 100_000, "far shorter or empty"),
    ],
    ids=range(14),
)
def test_bad_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_other_encodings_read_as_the_clean_file(read, encoding):
    with pytest.warns(DataWarning, match="--encoding"):
        assert_frame_equal(read(CLEAN.encode(encoding)).frame, EXPECTED)
    assert_frame_equal(read(CLEAN.encode(encoding), encoding=encoding).frame, EXPECTED)


def test_utf16_with_no_mark_is_never_misread_in_silence(read):
    content = "id,city\n1,Kraków and Łowicz\n".encode("utf-16-le")
    with pytest.warns(DataWarning) as warned:
        read(content)
    assert any("utf-16-le" in str(warning.message) for warning in warned)
    assert read(content, encoding="utf-16-le").frame["city"].to_list() == ["Kraków and Łowicz"]


def test_an_open_text_file_is_not_decoded_twice():
    assert read_table(io.StringIO("city\nŁódź\n"), encoding="cp1250").frame.item() == "Łódź"


def test_a_new_format_needs_only_its_registration(tmp_path, monkeypatch):
    def read_words(data, source, options):
        _, name, *words = data.decode().split()
        return Table(pl.DataFrame({name: words}), source, untyped=True)

    words = FileFormat(("words",), lambda data: data.startswith(b"WORDS "), read_words)
    monkeypatch.setattr(registry, "FORMATS", [words, *registry.FORMATS])
    (tmp_path / "a.words").write_text("WORDS x 1 2")
    (tmp_path / "b.words.gz").write_bytes(gzip.compress(b"WORDS x 2.5"))
    table = read_table(tmp_path)
    assert table.frame["x"].to_list() == [1.0, 2.0, 2.5]
    assert table.parts == (("a", 2), ("b", 1))


def test_a_file_that_unpacks_without_end_is_refused():
    with pytest.raises(DataError, match="unpacks to more than the limit"):
        read_table(io.BytesIO(gzip.compress(bytes(2**22)) * 40))


def test_a_short_row_is_warned_of(read):
    with pytest.warns(DataWarning, match="line 3 has fewer cells"):
        assert read("a,b,c\n1,2,3\n4,5").frame.rows() == [(1, 2, 3), (4, 5, None)]


def test_rows_are_named_by_their_line(read):
    table = read('Title\n\na,b\n1,"x\ny"\n\n2,z\n')
    assert table.place(1).endswith("data row 2 (line 7)")


def test_a_saved_index_gets_a_name(read):
    assert read(",a,b\n0,x,y\n1,z,w\n").frame.columns == ["Unnamed: 0", "a", "b"]
    assert read('"a","b"\n"1",3,4\n"2",5,6\n').frame.columns == ["Unnamed: 0", "a", "b"]


def test_names_match_in_any_case_and_exactly_first(read):
    table = read("B_r_1,B_R_1,Dose \n1,2,3\n")
    assert [table.column_name(name) for name in ("B_r_1", "B_R_1", "dose")] == ["B_r_1", "B_R_1", "Dose"]
    with pytest.raises(DataError, match="could be 'B_r_1', 'B_R_1'"):
        table.column_name("b_r_1")
    with pytest.raises(DataError, match=r"no column 'Doze'. Did you mean 'Dose'"):
        table.column_name("Doze")


def test_as_text_gives_the_same_rows_as_written(read):
    content = "Title\na;b\n1,50; x \n;\n007;NA\n"
    assert read(content, as_text=True).frame.rows() == [("1,50", " x "), ("007", "NA")]
    assert read(content).frame.height == 2


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_frame_equal(read_table("-").frame, EXPECTED)
    assert read_table("-", as_text=True).frame["dose"].to_list() == ["1200.5", "-2.25", None]


def test_a_workbook_keeps_digits_and_skips_its_cover(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "A title")
        for row, cells in enumerate([["id", "x", "when"], ["007", 1.23456789012e-7], ["8", 2]], start=3):
            sheet.write_row(row, 1, cells)
        sheet.write_datetime(
            4, 3, dt.datetime(2024, 1, 31, 8), book.add_format({"num_format": "d/m/yy h:mm"})
        )
    table = read_table(tmp_path / "book.xlsx")
    assert table.frame.rows() == [("007", 1.23456789012e-7, "2024-01-31 08:00:00"), ("8", 2.0, None)]
    assert table.place(1).endswith("(sheet row 6)")
    with pytest.raises(DataError, match=r"no sheet 'Other'. Use one of: 'Read me', 'Data'"):
        read_table(tmp_path / "book.xlsx", sheet="Other")


def test_a_stray_cell_far_away_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(9999, 16_000, "b")
    with pytest.raises(DataError, match="past the limit"):
        read_table(tmp_path / "book.xlsx")


def test_parts_join_in_natural_order_and_are_typed_together(tmp_path):
    (tmp_path / "part10.csv").write_text("X;id\n2,5;007\n")
    (tmp_path / "part2.csv.gz").write_bytes(gzip.compress(b"id,x\n1,1\n"))
    for name in ("README.txt", ".part1.csv", "_SUCCESS"):
        (tmp_path / name).write_text("not data")
    assert [path.name for path in list_parts(tmp_path)] == ["part2.csv.gz", "part10.csv"]
    for source in (tmp_path, tmp_path / "part*"):
        table = read_table(source)
        assert table.frame.rows() == [("1", 1.0), ("007", 2.5)]
        assert table.place(1).endswith("part10.csv, data row 1 (line 2)")
    (tmp_path / "part11.csv").write_text("id,z\n1,1\n")
    with pytest.raises(DataError, match=r"part11.csv lacks columns that .*part2.csv.gz has: 'x'"):
        read_table(tmp_path)


def test_partition_folders_become_a_column(tmp_path):
    for site in ("a", "b"):
        (tmp_path / f"site={site}").mkdir()
        pl.DataFrame({"x": [1]}).write_parquet(tmp_path / f"site={site}" / "0.parquet")
    assert read_table(tmp_path).frame.rows() == [(1, "a"), (1, "b")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.csv", "does not exist"), ("*.csv", "No file matches"), ("", "holds no tables")],
)
def test_a_wrong_path_is_named(tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pa.table, pl.DataFrame, pl.LazyFrame])
def test_tables_in_memory(make):
    assert_frame_equal(read_table(make(EXPECTED.to_dict(as_series=False))).frame.fill_nan(None), EXPECTED)


def test_an_array_has_numbered_columns():
    assert read_table(np.arange(4).reshape(2, 2)).frame.to_dict(as_series=False) == {"0": [0, 2], "1": [1, 3]}
    with pytest.raises(DataError, match="Cannot read a table from a int"):
        read_table(3)


def test_pandas_types_survive_without_pyarrow(monkeypatch):
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "level": pd.Categorical(["low", None], categories=["low", "high"]),
            "count": pd.array([1, None], dtype="Int64"),
            "text": pd.array(["a", None], dtype=pd.StringDtype("python")),
            "mixed": np.array([1, "a"], dtype=object),
            "when": pd.to_datetime(["2024-01-01 12:00", None]).tz_localize("Europe/Madrid"),
        }
    ).set_index("id")
    monkeypatch.delitem(sys.modules, "pyarrow")
    found = read_table(frame).frame
    assert found.dtypes[:5] == [pl.Int64, pl.Enum(["low", "high"]), pl.Int64, pl.String, pl.String]
    assert found.row(0) == (1, "low", 1, "a", "1", dt.datetime(2024, 1, 1, 11, tzinfo=dt.UTC))
    assert found.row(1) == (2, None, None, None, "a", None)
