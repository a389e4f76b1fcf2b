import datetime as dt

import polars as pl
import pytest

from bayesdial import DataError
from bayesdial.tables.columns.dates import parse_dates
from bayesdial.tables.columns.durations import duration_seconds

MOMENTS = [dt.datetime(2024, 1, 31, 0, 5), dt.datetime(1999, 2, 3, 12, 30), dt.datetime(2024, 2, 29, 23, 59)]


def parsed(texts, day_first=None):
    dates = parse_dates(pl.Series(texts), "row {}".format, day_first)
    return dates.moments.cast(pl.Datetime("us")).to_list()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d-%b-%Y %H:%M",
        "%A, %B %d, %Y %I:%M:%S %p",
        "%Y%m%dT%H%M%S",
        "%d%b%Y:%H:%M:%S",
    ],
)
def test_spellings(form):
    assert parsed([moment.strftime(form) for moment in MOMENTS]) == MOMENTS


def test_zones_fractions_and_impossible_dates():
    same = [
        "2024-03-31T01:00:00Z",
        "2024-03-31 03:00+02:00",
        "2024-03-30 21:30 -0330",
        "31 Mar 2024 3:00 CEST",
    ]
    assert parsed(same) == [dt.datetime(2024, 3, 31, 1)] * 4
    assert parsed(["2024/01/01 00:00:01,25"]) == [dt.datetime(2024, 1, 1, 0, 0, 1, 250_000)]
    assert parsed(["2023-02-29", "2024-13-01", "2024-01-01 25:00", "soon", None]) == [None] * 5


def test_day_or_month_first():
    with pytest.raises(DataError, match=r"row 1: .*'01/02/2024'.*day first or month first"):
        parsed(["01/01/2024", "01/02/2024"])
    with pytest.raises(DataError, match=r"row 0 has the day first .* row 1 has the month first"):
        parsed(["13/01/2024", "01/13/2024"])
    with pytest.raises(DataError, match="year first or last"):
        parsed(["24-01-31"])
    assert parsed(["01/02/2024"], True) == parsed(["02/01/2024"], False) == [dt.datetime(2024, 2, 1)]
    assert parsed(["01/02/2024", "01/13/2024"], True)[0] == dt.datetime(2024, 1, 2)


def test_durations():
    expected = {"1:30": 5400, "100:00:01.5": 360_001.5, "2 days 04:00:00": 187_200, "1 day, 0:00:01": 86_401}
    expected |= {"90 min": 5400, "1h 30m": 5400, "PT1H30M": 5400, "P1D": 86_400, "250ms": 0.25, "-2s": -2}
    expected |= {"12:15 AM": 900, "12:15 pm": 44_100, "1:00 PM": 46_800, "12": None, "P1M": None, "": None}
    assert duration_seconds(pl.Series(list(expected))).to_list() == list(expected.values())


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("31.12.68 24:00", dt.datetime(2069, 1, 1)),
        ("Sept 1st, 69 0:30 am", dt.datetime(1969, 9, 1, 0, 30)),
        ("2016/12/31 23:59:60", dt.datetime(2017, 1, 1)),
        ("1.2.2024 8.05", dt.datetime(2024, 2, 1, 8, 5)),
        ("2024/01/01 13:10 pm", None),
    ],
)
def test_spellings_that_polars_has_no_format_for(text, moment):
    assert parsed([text]) == [moment]
