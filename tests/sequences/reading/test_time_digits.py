"""Times give the right number or a refusal, never a wrapped or a rounded one."""

import datetime as dt
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
import xlsxwriter

import bayesdial as bd
from bayesdial.tables.columns.angles import angle_values
from bayesdial.tables.read import read_table


def read(times, **keywords):
    table = pl.DataFrame({"id": 1, "t": times, "x": range(len(times))})
    return bd.read_sequences(table, **keywords)[0]


def in_nanoseconds(*texts):
    return pl.Series(np.array(texts, "datetime64[ns]"))


@pytest.mark.parametrize(
    "form", ["2031-03-14 09:00:01.25{}", "14/03/2031 09:00:01,25{}+02:00", "9:00:01.25{}"]
)
def test_written_nanoseconds_order_the_rows(form):
    rows = [("0000070", "second"), ("0000010", "first"), ("0000095", "third")]
    text = "case;time;activity\n" + "".join(f"A;{form.format(digits)};{name}\n" for digits, name in rows)
    X, _ = bd.read_sequences(io.StringIO(text), sort=True)
    assert X.frame["activity"].to_list() == ["first", "second", "third"]
    assert X.time_unit == "microseconds" and X.times.tolist() == [0, 0.06, 0.085]


def test_spans_of_centuries():
    assert read(in_nanoseconds("2020-01-01", "2020-01-02"), end="2700-01-01").durations == [248_365]
    days = (dt.date(2024, 1, 1) - dt.date(1700, 1, 1)).days
    centuries = in_nanoseconds("1700-01-01", "2024-01-01")
    assert read(centuries).durations == [days]
    assert read(centuries, window="1000d", time_unit="days").durations.sum() == days
    with pytest.raises(bd.DataError, match="1678 to 2261"):
        read(in_nanoseconds("2020-01-01", "2020-01-01T00:00:00.000000001"), end="2700-01-01")


def test_an_end_may_have_more_digits_than_the_rows():
    X = read(["2024-01-01 00:00:00"], end="2024-01-01 00:00:00.000000500", time_unit="us")
    assert X.durations == [0.5]


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64, pl.Int128, pl.String, pl.Decimal(38, 0)])
def test_long_whole_numbers_keep_their_steps(dtype):
    epoch = 1_700_000_000_000_000_000
    table = pl.DataFrame({"id": [1, 1, 2, 2], "t": [3, 5, epoch + 1, epoch + 8], "x": 0}).cast({"t": dtype})
    assert bd.read_sequences(table)[0].times.tolist() == [3, 5, 0, 7]
    assert read(table["t"][2:], end=epoch + 11).times.tolist() == [0, 7, 10]


def test_steps_that_floats_cannot_hold_are_named():
    with pytest.warns(bd.DataWarning, match="1 steps between rows are rounded"):
        read([0, 2**60, 2**60 + 1])


def test_decimals_that_floats_cannot_hold_are_named():
    text = "id,t,x\n1,1700000000.000000010,a\n1,1700000000.000000070,b\n"
    with pytest.warns(bd.DataWarning, match="data row 2.*digits that a float rounds"):
        bd.read_sequences(io.StringIO(text))


@pytest.mark.parametrize(
    "times", [[-1e308, 1e308], [0, 1e308], [0, 1e-300], pl.Series([2**64 - 2, 2**64 - 1], dtype=pl.UInt64)]
)
def test_times_out_of_range_are_refused(times):
    with pytest.raises(bd.DataError, match=r"another unit|nearer origin"):
        read(pl.Series(times, strict=False))


@pytest.mark.parametrize("offset", ["+02:00", "-08:00", "+05:30", "+00:00"])
@pytest.mark.parametrize("dtype", [None, object])
def test_a_fixed_offset_keeps_the_hour_and_the_moment(offset, dtype):
    times = pd.Series(pd.to_datetime([f"2024-01-01 08:00{offset}", f"2024-01-01 09:30{offset}"]), dtype=dtype)
    frame = pd.DataFrame({"id": 1, "t": times, "x": 0})
    assert angle_values(read_table(frame).frame["t"], 24).tolist() == pytest.approx([8, 9.5])
    assert bd.read_sequences(frame, end=f"2024-01-01 11:00{offset}", time_unit="h")[0].durations == [3]


def workbook(path, columns, date_1904=False):
    with xlsxwriter.Workbook(path, {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        for place, (name, (values, form)) in enumerate(columns.items()):
            sheet.write(0, place, name)
            sheet.write_column(1, place, values, book.add_format({"num_format": form}))
    return path


@pytest.mark.parametrize("date_1904", [False, True])
def test_spreadsheet_durations_and_times_of_day(tmp_path, date_1904):
    columns = {
        "id": ([1, 1, 1], "0"),
        "x": ([0, 1, 0], "0"),
        "elapsed": ([2, 60.5, 72], "[h]:mm"),
        "date": ([dt.datetime(1950, 1, day) for day in (1, 1, 2)], "yyyy-mm-dd"),
        "time": ([0, 0.25, 0.5], "hh:mm"),
    }
    path = workbook(tmp_path / "book.xlsx", columns, date_1904)
    for time, hours in (("elapsed", [0, 1404, 1680]), ("date,time", [0, 6, 36]), ("date", [0, 0, 24])):
        assert bd.read_sequences(path, time=time, time_unit="hours")[0].times.tolist() == hours


def open_document(path, rows):
    cells = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<office:body><table:table table:name="S">{cells}</table:table></office:body>',
        )
    return path


def cell(text, more=""):
    if text.startswith("PT"):
        return f'<table:table-cell office:value-type="time" office:time-value="{text}"></table:table-cell>'
    return f'<table:table-cell office:value-type="string"{more}><text:p>{text}</text:p></table:table-cell>'


def test_open_document_times(tmp_path):
    rows = [("id", "t", "x"), ("a", "PT08H30M00S", "on"), ("a", "PT1688H30M00S", "off")]
    path = open_document(tmp_path / "book.ods", [map(cell, row) for row in rows])
    assert bd.read_sequences(path, time_unit="hours")[0].times.tolist() == [0, 1680]


def test_merged_cells_among_the_data_get_a_warning(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D1", "A title")
        for row, cells in enumerate([("id", "m1", "m2", "m3"), (1, "a", "b", "a"), (2, "b")], 1):
            sheet.write_row(row, 0, cells)
        sheet.merge_range("C4:D4", "a")
    with pytest.warns(bd.DataWarning, match=r"merged cells, from the sheet rows 4\."):
        bd.read_sequences(tmp_path / "book.xlsx", steps="m1:m3")
    rows = [map(cell, ("id", "m1", "m2")), [cell("a"), cell("on", ' table:number-columns-spanned="2"')]]
    with pytest.warns(bd.DataWarning, match=r"merged cells, from the sheet rows 2\."):
        read_table(open_document(tmp_path / "book.ods", rows))


@pytest.mark.parametrize(
    "times",
    [
        np.array([0, 2000, 5000], "m8[ps]"),
        np.array([0, 4, 10], "M8[500ps]"),
        list(np.array([0, 2, 5], "m8[ns]")),
        np.ma.array(np.array([0, 2, 5], "M8[ns]")),
    ],
)
def test_numpy_times_keep_their_nanoseconds(times):
    X, _ = bd.read_sequences({"id": [1] * 3, "t": times, "x": list("aba")}, time_unit="microseconds")
    assert X.times.tolist() == pytest.approx([0, 0.002, 0.005])


@pytest.mark.parametrize("times", [np.array([0, 1500], "m8[ps]"), np.array([0, 10**9], "M8[Y]")])
def test_numpy_times_that_would_be_rounded_or_wrapped_are_refused(times):
    with pytest.raises(bd.DataError, match="finer than a nanosecond or too far"):
        bd.read_sequences({"id": [1, 1], "t": times, "x": ["a", "b"]})


@pytest.mark.parametrize("offset", ["+05:30", "-03:30"])
@pytest.mark.parametrize("form", ["parquet", "feather", "pyarrow", "pandas", "on disk"])
def test_arrow_times_with_an_offset_of_part_of_an_hour(tmp_path, form, offset):
    times = pd.to_datetime(
        [f"2024-01-01 {clock}{offset}" for clock in ("08:00:00.0", "08:45:00.0", "09:30:00.5")]
    )
    frame = pd.DataFrame({"id": 1, "t": times, "x": ["a", "b", "a"]})
    source = tmp_path / "table"
    if form == "pyarrow":
        source = pyarrow.table(frame)
    elif form == "pandas":
        source = pyarrow.table(frame).to_pandas(types_mapper=pd.ArrowDtype)
    else:
        (frame.to_feather if form == "feather" else frame.to_parquet)(source)
    reader = bd.scan_sequences if form == "on disk" else bd.read_sequences
    assert reader(source, time_unit="seconds")[0].load().times.tolist() == [0, 2700, 5400.5]
    model = bd.DirectionalMixture(n_clusters=1, columns=["t"], angles={"t": 24}, n_init=1).fit(source)
    assert model.summary().means["t"][0] == pytest.approx(8.75, abs=0.001)


@pytest.mark.parametrize("day", ["2024-01-01 ", ""])
def test_written_steps_of_less_than_a_nanosecond_are_named(day):
    with pytest.warns(bd.DataWarning, match="less than a nanosecond"):
        read([f"{day}00:00:01.0000000001", f"{day}00:00:01.0000000004", f"{day}00:00:02"])
