import datetime as dt
import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdial as bd
from bayesdial import DataError, DataWarning

FILES = Path(__file__).parent / "files"
ASOS, BUOY = FILES / "asos_M.csv", FILES / "buoy_sentinels.csv"
BUOY_CODES = {"WDIR": [999], "WSPD": [99], "WVHT": [99], "PRES": [9999]}


def text(*lines):
    return io.StringIO("\n".join(lines))


def advice(call):
    """The warnings of a call that name --na."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return [str(warning.message) for warning in caught if "--na" in str(warning.message)]


def mixture(**settings):
    return bd.DirectionalMixture(n_clusters=1, n_init=1, n_jobs=1, family="independent", **settings)


@pytest.mark.parametrize(
    ("path", "na"), [(ASOS, ["M", "T"]), (BUOY, BUOY_CODES)], ids=["for all", "by column"]
)
def test_declared_codes_give_what_pandas_gives(path, na):
    expected = pd.read_csv(path, na_values=na)
    assert not advice(lambda: bd.read_table(path, na=na))
    for source in (path, pd.read_csv(path)):
        frame = bd.read_table(source, na=na)
        for name in expected.select_dtypes("number"):
            np.testing.assert_array_equal(frame[name].cast(pl.Float64).to_numpy(), expected[name])
            assert frame[name].dtype.is_numeric()


def test_codes_match_by_value_in_every_type():
    frame = pl.DataFrame(
        {
            "single": pl.Series([99.9, 1], dtype=pl.Float32),
            "word": pl.Series(["?", "a"], dtype=pl.Categorical),
            "day": [dt.datetime(9999, 12, 31, 23, 59), dt.datetime(2020, 1, 1)],
            "mixed": ["99.90", "a"],
        }
    )
    read = bd.read_table(frame, na=[99.9, "?", "9999-12-31"])
    assert read.rows() == [(None,) * 4, (1, "a", dt.datetime(2020, 1, 1), "a")]
    assert bd.read_table(text("a;b", "1,5;-9,9", "M;2"), na={"*": "M", "B": -9.9}).rows() == [
        (1.5, None),
        (None, 2),
    ]


@pytest.mark.parametrize("read", [bd.read_table, bd.read_sequences])
def test_codes_for_an_unknown_column_are_refused(read):
    with pytest.raises(DataError, match=r"no column 'wnd'. Did you mean 'wind'"):
        read(text("id,t,wind", "1,0,3"), na={"wnd": [9]})


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ([3.5, 8.0, -9999.0, 99.9], "--na x=-9999 --na x=99.9"),
        ([10, 350, 999], "--na x=999"),
        ([99.0, 99.0], "--na x=99"),
        (["1.5", "MM", "MM", "MM"], "--na MM"),
        ([20, 65, 97, 99], None),
        ([999.0, 1001.5, 1020.0], None),
        ([-9, -7, -6], None),
        (["S", "M", "L"], None),
        (["240", "VRB"], None),
    ],
)
def test_only_values_that_stand_apart_are_suspected(values, flags):
    found = advice(lambda: bd.read_table({"x": values}))
    assert len(found) == bool(flags) and all(flags in message for message in found)


def test_both_families_give_the_same_warnings():
    clustering = advice(lambda: mixture(angles={"WDIR": "degrees"}).fit(BUOY))
    assert clustering == advice(lambda: bd.read_sequences(BUOY, window="6h"))
    assert len(clustering) == 4 and "data row 6 (line 7): 'WDIR' is 999" in clustering[0]


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
def test_a_mixture_remembers_its_codes_and_warns_of_new_ones(tmp_path):
    mixture(angles={"WDIR": "degrees"}, na=BUOY_CODES).fit(BUOY).save(tmp_path / "m.json")
    model, clean = bd.load(tmp_path / "m.json"), pd.read_csv(BUOY, na_values=BUOY_CODES)
    expected = mixture(angles={"WDIR": "degrees"}).fit(clean).score_samples(clean)
    np.testing.assert_allclose(model.score_samples(BUOY), expected)
    assert model.impute(BUOY)["PRES"].max() < 1100
    assert not advice(lambda: model.predict(BUOY))
    clean.loc[3, "ATMP"] = 999
    assert "--na ATMP=999" in advice(lambda: model.predict(clean))[0]

    damaged = model.to_dict()
    damaged["columns"][0]["na"] = "999"
    with pytest.raises(ValueError, match="codes"):
        bd.DirectionalMixture.from_dict(json.loads(json.dumps(damaged)))


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
def test_a_network_remembers_its_codes_and_takes_more(tmp_path):
    X, _ = bd.read_sequences(ASOS, id="station", time="valid", na="M")
    bd.CTBN(learner="hc-bic").fit(X).save(tmp_path / "m.json")
    model = bd.load(tmp_path / "m.json")
    assert model.read(ASOS)[0].frame.equals(X.frame)
    assert ["--na T" in message for message in advice(lambda: model.read(ASOS))] == [True]
    assert all(dtype.is_numeric() for dtype in model.read(ASOS, na="T")[0].frame.dtypes)


def test_the_commands_name_the_flag_and_obey_it(cli, tmp_path):
    cluster = ["cluster", ASOS, "-k", "1", "--angle", "drct=degrees", "--model", tmp_path / "m.json"]
    assert "--na M" in cli(*cluster).err
    assert cli(*cluster, "--na", "M", "--na", "T").status == 0
    assert len(cli("predict", tmp_path / "m.json", ASOS).out.splitlines()) == 49
    assert (
        "--na M --na p01i=T"
        in cli(
            "inspect",
            ASOS,
            "--window",
            "6h",
            "--id",
            "station",
            "--time",
            "valid",
            "--na",
            "M",
            "--na",
            "p01i=T",
        ).out
    )


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
def test_an_error_names_the_row_of_the_file():
    path, roles = FILES / "asos_interleaved.csv", {"id": "station", "time": "valid", "features": "drct"}
    X, _ = bd.read_sequences(path, **roles)
    network = bd.CTBN(learner="hc-bic", angles={"drct": "degrees"})
    with pytest.raises(DataError, match=r"data row 15 \(line 16\).*--na M"):
        network.fit(X)
    binned = bd.CTBN(learner="hc-bic", bins={"drct": 2}).fit(
        bd.read_sequences(path, na="M", **roles)[0].rescaled(1, "hours")
    )
    with pytest.raises(DataError, match=r"data row 15 \(line 16\).*--na M"):
        binned.score_samples(X)


def test_padding_by_r_shortens_the_sequences_once_declared():
    path = FILES / "r_wide_trailing_NA.csv"
    with pytest.warns(DataWarning, match="--na NA"):
        assert len(bd.read_sequences(path, steps="m1:m8")[0].times) == 192
    assert len(bd.read_sequences(path, steps="m1:m8", na=["NA"])[0].times) == 132


def test_codes_name_variables_and_channels_and_spare_the_id():
    log = text("id,t,variable,value", "99,0,p,5", "99,1,p,0", "99,1,q,0", "99,2,q,99")
    X, _ = bd.read_sequences(log, na={"*": [99], "p": [0]})
    assert X.ids.tolist() == [99] and X.frame.rows() == [(5, None), (5, 0), (5, 0)]
    X, _ = bd.read_sequences(np.array([[[1.0, -1, 2]]]), channels="hip", na={"hip": -1}, missing="state")
    assert X.frame["hip"].to_list() == [1, None, 2]
    with pytest.raises(DataError, match=r"line 3.*--na COLUMN=CODE"):
        bd.read_sequences(text("id,t,x", "1,0,1", "1,99,2"), na=99)


@pytest.mark.parametrize("mark", ["9999-12-31", "9999-12-31 23:59:59"])
@pytest.mark.parametrize("typed", [False, True])
def test_the_mark_of_an_open_end_is_named_and_can_be_declared(mark, typed):
    ends = pl.Series([mark, "2020-01-05" + mark[10:].replace("23:59:59", "00:00:00")])
    frame = pl.DataFrame(
        {
            "id": [1, 1],
            "start": [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 3)],
            "end": ends.str.to_datetime() if typed else ends,
            "state": ["a", "b"],
        }
    )
    for table, keywords in ((frame, {}), (frame.rename({"start": "t"}), {"end": "end"})):
        with pytest.raises(DataError, match=r"data row 1.*--na 9999-12-31"):
            bd.read_sequences(table, **keywords)
        with warnings.catch_warnings(action="ignore"):
            X, _ = bd.read_sequences(table, na="9999-12-31", time_unit="days", **keywords)
        assert X.times[-1] == 4


def test_sequences_that_were_read_without_the_models_codes_get_a_warning():
    table = pl.DataFrame({"id": [1, 1, 1, 2, 2, 2], "t": [0, 1, 2] * 2, "x": [1, 2, 0, 2, 1, 2]})
    model = bd.CTBN(learner="hc-bic").fit(bd.read_sequences(table, na={"x": [0]})[0])
    with pytest.warns(DataWarning) as caught:
        model.score_samples(bd.read_sequences(table)[0])
    assert "in 'x' a code counts as a value" in str(caught[0].message)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.score_samples(table)
        model.score_samples(bd.read_sequences(table[3:])[0])


def test_a_code_in_many_rows_is_still_suspected():
    values = np.random.default_rng(0).normal(size=100)
    values[:13] = -99999
    with pytest.warns(DataWarning) as caught:
        bd.DirectionalMixture(n_clusters=1, n_init=1).fit({"x": values})
    assert any("--na x=-99999" in str(warning.message) for warning in caught)
