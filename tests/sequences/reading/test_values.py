"""Ids, labels, times and missing values."""

import datetime as dt
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdial as bd
from bayesdial import DataError, DataWarning
from bayesdial.sequences.reading.usable import unusable_features
from bayesdial.tables.formats import delimited
from bayesdial.tables.text import csv_numbers

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")


def read(*lines, **keywords):
    return bd.read_sequences(io.StringIO("\n".join(lines)), **keywords)


def times(values, **keywords):
    X, _ = bd.read_sequences({"id": [1] * len(values), "t": values, "x": [0] * len(values)}, **keywords)
    return X.times.tolist(), X.time_unit


@pytest.mark.parametrize("large", [0, 10**6])
@pytest.mark.parametrize(
    "ids", [["7", "007"], ["1", "NA"], ["1.1", "1.10"], ["34", "+34"], ["true", "x"], [1, 2]]
)
def test_ids_are_integers_only_if_that_loses_nothing(ids, large, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", large)
    monkeypatch.setattr(csv_numbers, "_SAMPLE_BYTES", 1)
    monkeypatch.setattr(csv_numbers, "_SAMPLE_PIECES", 1)
    assert read("id,t,x", *(f"{i},0,a" for i in ids))[0].id_column.to_list() == ids


def test_a_label_may_stand_on_any_one_row():
    lines = "id,t,x,a,b,c,d", "1,0,p,,NA,TRUE,01", "1,1,p,3,u,true,", "2,0,p,4,NA,False,02", "2,1,p,NA,NA,,"
    with pytest.warns(bd.DataWarning, match="--na NA"):
        _, y = read(*lines, labels=["a", "b", "c", "d", "id"])
    assert y.rows() == [(3, "u", "TRUE", "01", 1), (4, "NA", "False", "02", 2)]


def test_a_frame_keeps_its_types_and_its_memory():
    frame = pl.DataFrame(
        {
            "id": pl.Series([5, 5, 3], dtype=pl.UInt8),
            "t": [0.0, 1.0, 0.0],
            "x": pl.Series([1, 2, 1], dtype=pl.Int8),
            "z": pl.Series(["a", "b", "a"], dtype=pl.Categorical),
            "day": [dt.date(2024, 1, 1)] * 3,
        }
    )
    X, y = bd.read_sequences(frame, labels="day")
    assert [X.id_column.dtype, *X.frame.dtypes, *y.dtypes] == [pl.UInt8, pl.Int8, pl.Categorical, pl.Date]
    assert np.shares_memory(X.times, frame["t"].to_numpy())
    assert np.shares_memory(X.frame["x"].to_numpy(), frame["x"].to_numpy())


def test_missing_values():
    lines = "id,t,x", "1,0,1.5", "1,1,", "2,0,NaN", "2,1,2", "2,2,"
    assert read(*lines)[0].frame["x"].to_list() == [1.5, 1.5, None, 2, 2]
    assert read(*lines, missing="state")[0].frame["x"].to_list() == [1.5, None, None, 2, None]
    with pytest.raises(DataError, match="'x' has no value in row 2 of sequence 1"):
        read(*lines, missing="error")


def test_labels_and_end_times_from_a_second_table():
    second = {"id": ["2", "9", "1"], "y": ["v", "w", "u"], "stop": [None, 1, 5]}
    X, y = read("id,t,x", "1,0,a", "1,2,b", "2,0,a", label_table=second, end="stop")
    assert X.to_frame(y).rows() == [(1, 0, "a", "u"), (1, 2, "b", "u"), (1, 5, "b", "u"), (2, 0, "a", "v")]
    with pytest.raises(DataError, match="no row for 1 of the sequences: 3"):
        read("id,t,x", "3,0,a", label_table=second)


@pytest.mark.parametrize(
    ("lines", "keywords", "message"),
    [
        (["1,0,a,u"], {"labels": "outcome"}, "no column 'outcome'.*one of: 'id', 't', 'x', 'y'"),
        (["1,2,a,u", "2,0,a,u", "1,1,b,u"], {}, r"line 4\): time runs backwards in sequence 1.*Sort"),
        (["1,0,a,u", "1,1,a,v"], {"labels": "y"}, r"line 3\): the label 'y' changes from 'u' to 'v'.*split"),
        (["1,0,a,u", "2,0,a,"], {"labels": "y"}, "'y' is missing for the whole of the sequence 2"),
        (["1,0,a,u", ",1,a,u"], {}, r"line 3\): the id 'id' is empty"),
        (["1,0,a,u", "1,,a,u"], {}, r"line 3\): the time 't' is empty"),
        (["1,0,a,u", "1,soon,a,u"], {}, r"line 3\): cannot read 'soon'"),
        (["1,3,a,2"], {"end": "y"}, "end time 'y' of sequence 1 is before its last row"),
        (["1,0,a,u"], {"labels": "y", "features": ["x", "y"]}, "both a label and a feature"),
        (["1,0,a,u"], {"labels": ["x", "y"]}, "has no features"),
        (["1,0,a,u"], {"layout": "tall"}, "Choose one of: 'auto', 'long'"),
        (["1,2024-01-01,a,u"], {"time_unit": "plain"}, "holds dates, where plain numbers are expected"),
        (["1,2024-01-01 00:00Z,a,u", "1,2024-01-02 00:00,a,u"], {}, "some times state their zone"),
        (["1,2024-03-31 02:30,a,u"], {"time_zone": "Europe/Madrid"}, "does not exist in Europe/Madrid"),
        (["1,2024-03-31 02:30,a,u"], {"time_zone": "Mars"}, "Unknown time zone"),
    ],
)
def test_bad_data_is_refused_with_place_cause_and_remedy(lines, keywords, message):
    with pytest.raises(DataError, match=message):
        read("id,t,x,y", *lines, **keywords)


def test_sorting_keeps_ties_in_order():
    assert read("id,t,x", "1,2,a", "1,2,b", "1,0,c", sort=True)[0].frame["x"].to_list() == ["c", "a", "b"]


def test_lookalike_states_are_pointed_out():
    with pytest.warns(DataWarning, match="both 'icu' and 'ICU'"):
        read("id,t,x", "1,0,icu", "1,1,ICU")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([dt.date(2024, 2, 28), dt.date(2024, 3, 1)], ([0, 2], "days")),
        ([20240131, 20240201], ([0, 1], "days")),
        ([dt.timedelta(seconds=30), dt.timedelta(seconds=120)], ([0, 1.5], "minutes")),
        ([dt.time(8), dt.time(10, 30)], ([0, 2.5], "hours")),
        (["00:00:01", "00:00:01.25"], ([0, 250], "milliseconds")),
        (["2024-10-27T02:30+02:00", "2024-10-27T02:10+01:00"], ([0, 40], "minutes")),
        (
            pd.Series(pd.to_datetime(["2024-03-31 01:00", "2024-03-31 04:00"]).tz_localize("CET")),
            ([0, 2], "hours"),
        ),
        ([1_700_000_000_000_000_000, 1_700_000_000_000_000_001], ([0, 1], None)),
        (["001", "002"], ([1, 2], None)),
    ],
)
def test_kinds_of_time(values, expected):
    assert times(values) == expected


def test_local_times_cross_a_clock_change():
    night = [f"2024-10-27 {clock}" for clock in ("01:30", "02:30", "02:15", "03:00")]
    assert times(night, time_zone="Europe/Madrid", time_unit="min") == ([0, 60, 105, 150], "minutes")
    with pytest.raises(DataError, match="If the clocks went back then, give --time-zone"):
        times(night)


def test_new_data_comes_in_the_unit_and_date_order_of_the_old():
    stored = read("id,t,x", "1,13/01/2024 08:00,a", "1,13/01/2024 10:00,b")[0].reading
    for first, second in [("01/02/2024", "02/02/2024"), ("45000", "45001"), ("3", "27")]:
        X, _ = read("id,t,x", f"1,{first},a", f"1,{second},b", **stored)
        assert (X.durations[0], X.time_unit) == (24, "hours")


def test_date_and_time_in_two_columns():
    lines = "id,date,time,x", "1,2024-01-01,23:00,a", "1,2024-01-02,01:00,b"
    assert read(*lines, time="date,time")[0].durations[0] == 2
    with pytest.raises(DataError, match="name both"):
        read(*lines)


@pytest.mark.parametrize("interleaved", [False, True])
def test_columns_that_are_no_states_are_found(interleaved):
    rng, n = np.random.default_rng(0), 3000
    frame = pl.DataFrame({"id": np.arange(n) // 30, "t": np.arange(n) % 30})
    frame = (frame.sort("t", "id") if interleaved else frame).with_columns(
        pl.Series("Unnamed: 0", rng.permutation(2 * n)[:n]),
        line=np.arange(1, n + 1),
        visit=pl.col("t") + 1,
        note=pl.Series([f"seen by nurse {i}" for i in rng.integers(10**6, size=n)]),
        site=pl.lit("a"),
        logged=pl.Series(np.datetime64("2024-01-01") + rng.integers(9, size=n)).cast(pl.String),
        rare=np.arange(n) == n - 7,
        age=pl.col("id") % 70,
        level=rng.integers(3, size=n),
        reading=rng.permutation(n) * 3,
        code=pl.Series([f"c{i}" for i in rng.integers(100, size=n)]),
    )
    assert unusable_features(bd.read_sequences(frame, end=40)[0]) == {
        "Unnamed: 0": "it is a saved row index",
        "line": "it is a row counter",
        "visit": "it is a row counter",
        "note": "it is free text",
        "site": "it is constant",
        "logged": "it holds dates or time stamps",
    }


def test_reading_imports_neither_scikit_learn_nor_numba():
    code = "import sys, bayesdial.sequences.reading; sys.exit(bool({'sklearn', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_encoding_applies_to_the_label_table_too_and_is_not_remembered(tmp_path):
    (tmp_path / "data.csv").write_text("id,t,city\n1,0,Łódź\n", encoding="cp1250")
    (tmp_path / "labels.csv").write_text("id,colour\n1,żółty\n", encoding="cp1250")
    X, y = bd.read_sequences(tmp_path / "data.csv", label_table=tmp_path / "labels.csv", encoding="cp1250")
    assert (X.frame.item(), y.item()) == ("Łódź", "żółty")
    assert "encoding" not in X.reading
