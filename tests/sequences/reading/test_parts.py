"""`read_sequences` and `scan_sequences` give the same result or the same refusal for every folder."""

import datetime as dt
import re
import shutil
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.sequences.reading.scanning import batches
from bayesdial.sequences.states import survey
from bayesdial.tables.on_disk import parts as parquet_parts
from bayesdial.tables.on_disk.pieces import left_on_disk
from bayesdial.tables.read import read_table

START = dt.datetime(2024, 1, 1)
ONE = pl.DataFrame({"id": [1, 1], "t": [0, 2], "x": ["a", "b"]})
TWO = pl.DataFrame({"id": [2, 2], "t": [0, 3], "x": ["b", "a"]})


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """Let tiny tables take the ways of large ones."""
    monkeypatch.setattr(batches, "HEAD_ROWS", 2)
    monkeypatch.setattr(batches, "FEWEST_ROWS", 1)


def saved(folder, *frames, **named):
    for name, frame in ({f"{i}.parquet": frame for i, frame in enumerate(frames)} | named).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frame.write_parquet(folder / name)
    return folder


def agreed(source, **keywords):
    (X, y), (disk, disk_y) = bd.read_sequences(source, **keywords), bd.scan_sequences(source, **keywords)
    assert not isinstance(disk, bd.Sequences)
    assert_frame_equal(disk.load().to_frame(disk_y), X.to_frame(y), check_exact=True)
    assert (disk.time_unit, disk.reading) == (X.time_unit, X.reading)
    return X.to_frame(y)


def refusal(source, **keywords):
    messages = set()
    for reader in (bd.read_sequences, bd.scan_sequences):
        with pytest.raises(bd.DataError) as caught:
            reader(source, **keywords)
        messages.add(str(caught.value))
    (message,) = messages
    return message


ID_TYPES = [pl.Int8, pl.Int32, pl.Int64, pl.UInt16, pl.UInt64]
STATE_TYPES = [pl.String, pl.Categorical, pl.Enum(["a", "b", "c"]), pl.Enum(["c", "b", "a", "d"])]
TIME_TYPES = {
    "numbers": [pl.Int32, pl.Int64, pl.Float64, pl.String],
    "dates": [pl.Datetime("ms"), pl.Datetime("us"), pl.Datetime("ns")],
    "durations": [pl.Duration("ms"), pl.Duration("us"), pl.Duration("ns")],
}
ROWS = st.tuples(
    st.integers(0, 4), st.sampled_from([0, 1, 59, 61, 3600, 90_000]), st.sampled_from(["a", "b", "c", None])
)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(ROWS, min_size=1, max_size=20), st.sampled_from(list(TIME_TYPES)), st.data())
def test_parts_cut_and_typed_at_random_give_the_sequences_of_the_table(rows, kind, data):
    table = pl.DataFrame(rows, {"id": pl.Int64, "t": pl.Int64, "x": pl.String}, orient="row")
    seconds = pl.col("t").cum_sum().over("id")
    times = {"numbers": seconds, "durations": pl.duration(seconds=seconds)}
    table = table.with_columns(t=times.get(kind, START + times["durations"]), y=pl.col("id") % 2)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(rows)), max_size=4)))
    parts = []
    for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        types = {"id": ID_TYPES, "t": TIME_TYPES[kind], "x": STATE_TYPES, "y": [pl.Int8, pl.Int64]}
        part = table[start:stop].cast({name: data.draw(st.sampled_from(own)) for name, own in types.items()})
        if not part["x"].count():
            part = part.with_columns(x=pl.lit(None, data.draw(st.sampled_from([pl.Null, pl.Float64]))))
        part = part.select(data.draw(st.permutations(part.columns)))
        parts.append(part.rename(str.upper) if data.draw(st.booleans()) else part)
    keywords = {"id": "id", "labels": "y", "features": "x"}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "These files have no data rows")
        found = agreed(saved(Path(folder), *parts), **keywords)
        with mock.patch.object(parquet_parts, "CELLS_READ_AT_ONCE", 0):
            pieces = pl.concat([piece.read().frame for piece in left_on_disk(folder).pieces])
        assert_frame_equal(pieces, read_table(folder).frame)
    X, y = bd.read_sequences(table, **keywords)
    assert found.rows() == X.to_frame(y).rows()


@pytest.mark.parametrize("name", ["__index_level_0__", "__null_dask_index__"])
def test_a_saved_row_counter_is_left_out(tmp_path, name):
    saved(tmp_path, ONE.with_columns(pl.Series(name, [5, 9])), TWO)
    assert agreed(tmp_path).columns == read_table(tmp_path / "0.parquet").frame.columns == ["id", "t", "x"]


@pytest.mark.filterwarnings("ignore:Not clustered")
@pytest.mark.parametrize("index", [np.arange(60) * 2, pd.MultiIndex.from_product([range(6), range(10)])])
def test_a_saved_index_is_not_clustered(tmp_path, index):
    pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), index, ["a", "b"]).to_parquet(
        tmp_path / "0.pq"
    )
    assert list(bd.DirectionalMixture(n_clusters=1).fit(tmp_path).feature_names_in_) == ["a", "b"]


def test_a_saved_index_of_times_is_still_data(tmp_path):
    frame = pd.DataFrame({"id": 1, "x": ["a", "b"]}, pd.to_datetime(["2024-01-01", "2024-01-04"]))
    frame.to_parquet(tmp_path / "0.parquet")
    assert agreed(tmp_path, time="__index_level_0__").to_series(1).to_list() == [0, 3]


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_leftovers_are_skipped_and_a_delta_table_is_refused(tmp_path, pattern):
    saved(tmp_path, **{"a/0.parquet": ONE, "_temporary/0/1.parquet": TWO, "a/_2.parquet": TWO})
    assert agreed(tmp_path / pattern)["id"].to_list() == [1, 1]
    (tmp_path / "_delta_log").mkdir()
    assert "is a Delta Lake table" in refusal(tmp_path / pattern)


def test_a_text_file_is_not_skipped_in_silence(tmp_path):
    ONE.write_csv(tmp_path / "a.csv")
    TWO.write_csv(tmp_path / "_b.csv")
    with pytest.warns(bd.DataWarning, match="_b.csv"):
        assert read_table(tmp_path).frame.height == 2


def test_folder_names_are_read_as_polars_reads_them(tmp_path):
    named = {
        "year=2024/day=2024-01-31/n=10/site=a%2Fb/0.parquet": TWO,
        "year=2024/day=2024-01-30/n=2/site=__HIVE_DEFAULT_PARTITION__/0.parquet": ONE,
    }
    folder = saved(tmp_path / "above=1", **named)
    assert_frame_equal(read_table(folder).frame, pl.read_parquet(folder))
    assert agreed(folder, labels="n")["n"].to_list() == [2, 2, 10, 10]
    assert "site" in refusal(folder, labels="site")


def test_the_id_may_be_a_folder_name_with_an_escaped_space(tmp_path):
    saved(tmp_path, **{"my%20col=7/0.parquet": ONE.drop("id"), "my%20col=8/0.parquet": TWO.drop("id")})
    assert agreed(tmp_path, id="my col")["my col"].to_list() == [7, 7, 8, 8]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pl.Datetime("us"), pl.Int64),
        (pl.Datetime("us"), pl.Datetime("us", "UTC")),
        (pl.Duration("us"), pl.Float64),
        (pl.Date, pl.Duration("ms")),
    ],
)
def test_types_that_cannot_mean_the_same_are_refused_with_both_parts(tmp_path, one, other):
    message = refusal(saved(tmp_path, ONE.cast({"t": one}), TWO.cast({"t": other})))
    assert "0.parquet" in message and "1.parquet" in message and "'t'" in message


def test_a_common_type_that_would_lose_digits_is_refused(tmp_path):
    long, far = pl.col("t") + 2**60, pl.lit(dt.datetime(2700, 1, 1))
    assert "too long" in refusal(saved(tmp_path, ONE.with_columns(long), TWO.cast({"t": pl.Float64})))
    assert "too far" in refusal(saved(tmp_path, ONE.with_columns(t=far), TWO.cast({"t": pl.Datetime("ns")})))


def test_the_unit_suits_the_whole_table(tmp_path):
    def dated(id, minutes):
        return pl.DataFrame({"id": id, "t": [START + dt.timedelta(minutes=m) for m in minutes], "x": 1})

    saved(tmp_path, dated(1, [0, 120]), dated(2, [0, 1, 2, 3]))
    assert agreed(tmp_path)["t"].to_list() == [0, 120, 0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "early", "late", "expected"),
    [
        ("t", ["01/02/2024", "01/03/2024"], ["01/12/2024", "01/15/2024"], [0, 1, 0, 3]),
        ("t", [20240131, 20240201], [20240140, 20240150], [20240131, 20240201, 20240140, 20240150]),
        ("date", [45000, 45001], [3, 4], [45000, 45001, 3, 4]),
        ("t", [5, 6], [2**60, 2**60 + 1], [5, 6, 0, 1]),
    ],
)
def test_a_later_part_can_settle_how_times_are_read(tmp_path, name, early, late, expected):
    saved(tmp_path, *(p.drop("t").with_columns(pl.Series(name, t)) for p, t in ((ONE, early), (TWO, late))))
    assert agreed(tmp_path)[name].to_list() == agreed(tmp_path, time_unit="days")[name].to_list() == expected


def test_a_label_may_come_late_or_from_a_table_in_the_folder(tmp_path):
    saved(tmp_path, ONE.with_columns(y=None), ONE.with_columns(pl.col("t") + 5, y=pl.lit("late")))
    assert agreed(tmp_path, labels="y")["y"].to_list() == ["late"] * 4
    (tmp_path / "labels.csv").write_text("id,z\n1,beside\n")
    assert agreed(tmp_path, label_table=tmp_path / "labels.csv", features="x")["z"][0] == "beside"


@pytest.mark.parametrize(("last", "expected"), [("3.5", [1, 1, 2, 3.5]), ("low", ["1", "1", "2", "low"])])
def test_text_with_a_declared_code_is_typed_by_all_parts(tmp_path, last, expected):
    saved(tmp_path, ONE.with_columns(x=pl.Series(["1", "M"])), TWO.with_columns(x=pl.Series(["2", last])))
    assert agreed(tmp_path, na="M")["x"].to_list() == expected


def test_faults_in_rows_get_one_message(tmp_path):
    assert "1.parquet, data row 2" in refusal(saved(tmp_path, ONE, TWO.with_columns(id=pl.Series([2, None]))))
    assert "runs backwards" in refusal(saved(tmp_path, ONE, TWO.reverse()))
    (tmp_path / "1.parquet").write_bytes(b"PAR1 cut short")
    for reader in (bd.read_sequences, bd.scan_sequences):
        with pytest.raises(bd.DataError, match=r"1\.parquet is damaged"):
            reader(tmp_path)


def test_other_layouts_are_read_into_memory(tmp_path):
    saved(tmp_path, ONE.drop("id"), TWO.drop("id"))
    with pytest.warns(bd.DataWarning, match="read into memory"):
        assert bd.scan_sequences(tmp_path)[0].durations.tolist() == [2, 3]


@pytest.mark.parametrize("sampled_cells", [2**22, 500])
def test_fifty_states_in_small_parts_are_states(tmp_path, monkeypatch, sampled_cells):
    monkeypatch.setattr(batches, "FEWEST_ROWS", 500)
    monkeypatch.setattr(survey, "SAMPLED_CELLS", sampled_cells)
    codes = np.random.default_rng(0).integers(50, size=1000)
    table = pl.DataFrame({"id": np.arange(1000) // 50, "t": range(1000), "x": [f"s{code}" for code in codes]})
    table = table.with_columns(n=pl.Series(np.append(codes[:-1], 50)))
    X, _ = bd.scan_sequences(saved(tmp_path, *table.iter_slices(50)))
    states = bd.CTBN("hc-bic", bins={"n": "states"}).fit(X).states_
    assert (len(states["x"]), len(states["n"])) == (50, 51)


def test_a_file_that_has_changed_is_refused(tmp_path):
    X, _ = bd.scan_sequences(saved(tmp_path, ONE, TWO))
    TWO.head(1).write_parquet(tmp_path / "1.parquet")
    with pytest.raises(bd.DataError, match=r"1\.parquet changed"):
        bd.CTBN("hc-bic").fit(X)


def test_a_subset_does_not_call_other_files_empty(tmp_path):
    X, _ = bd.scan_sequences(saved(tmp_path, pl.concat([ONE, TWO[0]]), TWO[1]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert X[0].load().durations.tolist() == [2]


def test_uuids_intervals_no_suffix_and_brackets(tmp_path):
    folder = tmp_path / "run[1]"
    folder.mkdir()
    # DuckDB wrote it: two ids of the type UUID, and a column of the type INTERVAL.
    shutil.copy(Path(__file__).with_name("interval.parquet"), folder / "000000_0")
    for source in (folder, folder / "0*"):
        with pytest.warns(bd.DataWarning, match="INTERVAL .* 'wait'"):
            found = agreed(source)
        assert found["id"][-1] == "00000000-0000-4000-8000-000000000001"
        assert found["x"].to_list() == [0, 1, 2, 0]


def test_a_suspected_code_is_named_once_for_all_parts(tmp_path):
    levels = ([1.5, 2.5, 3.5], [2.5, -9999, 1.5], [-9999.0, 3.5, 4.5], [1.5, 0.5, -9999])
    saved(tmp_path, *(pl.DataFrame({"id": i, "t": [0, 1, 2], "x": x}) for i, x in enumerate(levels)))
    with pytest.warns(bd.DataWarning) as caught:
        bd.scan_sequences(tmp_path)[0].load()
    (warning,) = caught
    assert re.search(r"(1.parquet, data row 2|2.parquet, data row 1): 'x' is -9999", str(warning.message))


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
@pytest.mark.parametrize("times_saved", [2, 3])
def test_no_index_of_a_table_that_was_saved_again_is_data(tmp_path, times_saved):
    frame = pd.DataFrame({"id": np.arange(30) // 5, "t": np.arange(30), "x": np.sin(np.arange(30))})
    for _ in range(times_saved):
        frame.to_csv(tmp_path / "table.csv")
        frame = pd.read_csv(tmp_path / "table.csv")
    assert bd.read_table(tmp_path / "table.csv").columns == frame.columns.tolist()
    for source in (tmp_path / "table.csv", frame):
        assert bd.CTBN("hc-bic", n_jobs=1).fit(source).features_ == ["x"]
        assert bd.DirectionalMixture(n_clusters=1, n_init=1).fit(source).fitted_.encoding.names == ("t", "x")
