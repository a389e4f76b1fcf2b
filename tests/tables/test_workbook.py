import datetime as dt
import errno
import sys
import zipfile

import fastexcel
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.errors import DataError
from bayesdial.tables.write import write_pieces, write_table


def written(frame, tmp_path):
    """The frame as another library reads it back."""
    write_table(frame, tmp_path / "a.xlsx")
    return fastexcel.read_excel(tmp_path / "a.xlsx").load_sheet(0).to_polars()


def test_text_stays_text_in_cells_and_in_the_header(tmp_path):
    texts = [
        "=1+1",
        "{=A1}",
        "+a",
        "@b",
        "https://example.org",
        "mailto:a",
        "007",
        "<r>x</r>",
        "a & b",
        "Łódź",
    ]
    frame = pl.DataFrame({"=A1": texts, "https://example.org": pl.Series(texts, dtype=pl.Categorical)})
    assert written(frame, tmp_path).equals(frame.cast(pl.String))
    sheet = zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet and "<f " not in sheet and "hyperlink" not in sheet


def test_numbers_and_dates_keep_their_types_and_names_may_differ_only_in_case(tmp_path):
    frame = pl.DataFrame(
        {
            "p(a)": [0.125, None],
            "p(A)": [-3, 10**14],
            "small": pl.Series([0.1, 1], dtype=pl.Float32),
            "flag": [True, False],
            "day": [dt.date(2024, 2, 29), None],
            "at": [dt.datetime(2024, 1, 2, 3, 4, 5, 678000), None],
        }
    )
    back = written(frame, tmp_path)
    assert back.columns == frame.columns
    assert back.rows() == [
        (0.125, -3, 0.1, True, dt.datetime(2024, 2, 29), frame["at"][0]),
        (None, 10**14, 1, False, None, None),
    ]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2**53 + 1, "9007199254740993"),
        (float("-inf"), "-inf"),
        (dt.date(1850, 1, 2), "1850-01-02"),
        (dt.datetime(2024, 1, 2, 3, 4, 5, 1), "2024-01-02 03:04:05.000001"),
        (dt.datetime(2024, 1, 2, tzinfo=dt.UTC), "2024-01-02 00:00:00.000000+00:00"),
        (dt.timedelta(minutes=90), "PT1H30M"),
    ],
)
def test_what_excel_would_alter_is_written_as_text(tmp_path, value, text):
    assert written(pl.DataFrame({"a": [value]}), tmp_path).item() == text


def test_pieces_share_one_header(tmp_path):
    write_pieces([pl.DataFrame({"a": [n], "b": ["x"]}) for n in range(3)], tmp_path / "a.XLSX")
    assert bd.read_table(tmp_path / "a.XLSX").rows() == [(0, "x"), (1, "x"), (2, "x")]


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (lambda: [pl.select(a=pl.int_range(2**19))] * 2, "1,048,575 rows"),
        (lambda: [pl.DataFrame(schema={str(n): pl.Int8 for n in range(2**14 + 1)})], "16,384 columns"),
        (lambda: [pl.DataFrame({"a": ["x" * 2**15]})], "32,767 characters"),
        (lambda: [pl.DataFrame({"a": [[1]]})], "Write Parquet"),
    ],
)
def test_what_does_not_fit_is_refused_and_leaves_the_old_file(tmp_path, pieces, words):
    (tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(DataError, match=words):
        write_pieces(pieces(), tmp_path / "a.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_is_named_and_leaves_no_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("xlsxwriter.packager.Packager._create_package", full)
    with pytest.raises(DataError, match="No space left"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named_before_the_work(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    outcome = cli("predict", tmp_path / "absent.json", tmp_path / "absent.csv", "-o", tmp_path / "a.xlsx")
    assert outcome.status != 0 and "[formats]" in outcome.err


def test_a_simulated_workbook_holds_the_data_of_the_parquet_file(cli, tmp_path):
    for name in ("a.xlsx", "a.parquet"):
        assert cli("simulate", "-n", 3, "--duration", 2, "-o", tmp_path / name).status == 0
    expected = pl.read_parquet(tmp_path / "a.parquet").to_numpy()
    assert bd.read_table(tmp_path / "a.xlsx").to_numpy() == pytest.approx(expected, rel=1e-15)
