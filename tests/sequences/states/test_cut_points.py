import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.sequences.states.encoding import learn_encoding


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
@pytest.mark.parametrize("cuts", [[1.2, 2, 3], (1.2, 2, 3), np.array([1.2, 2, 3])])
def test_a_bin_includes_its_upper_cut(dtype, cuts):
    column = pl.Series("bili", [0.5, 1.2, 1.3, 2, 2.5, 3, 9, None], dtype)
    encoding = learn_encoding(column, cuts)
    assert encoding.states == ["up to 1.2", "1.2 to 2", "2 to 3", "over 3", "(missing)"]
    assert encoding.encode(column).tolist() == [0, 0, 1, 1, 2, 2, 3, 4]


def test_an_empty_bin_stays_with_a_warning_and_a_value_of_its_own():
    with pytest.warns(bd.DataWarning, match="up to -1; over 5"):
        encoding = learn_encoding(pl.Series("x", [0.5, 3.5]), [-1, 2, 5])
    assert encoding.encode(encoding.decode(np.arange(4))).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("cuts", [[], [2, 1], [1, 1], [np.nan], ["low"], [[1, 2]]])
def test_bad_cuts_are_refused(cuts):
    with pytest.raises(bd.DataError, match="rising order"):
        learn_encoding(pl.Series("x", [0.5, 3.5]), cuts)


def test_an_angle_takes_no_cuts():
    with pytest.raises(bd.DataError, match="number of sectors"):
        learn_encoding(pl.Series("x", [0.5, 3.5]), [1.0], period=360.0)


@pytest.mark.parametrize("learner", ["auto", "hc-bic"])
def test_the_flag_gives_cuts_that_the_saved_model_keeps(cli, tmp_path, learner):
    rng, ids = np.random.default_rng(0), np.arange(200) // 5
    columns = {"id": ids, "t": np.arange(200), "a": 4 * rng.random(200), "b": 4 * rng.random(200)}
    pl.DataFrame(columns | {"y": ids % 2}).write_csv(tmp_path / "data.csv")
    flags = "--labels", "y", "--learner", learner, "--bins", "a=1.5:3,b=2:"
    cli("fit", tmp_path / "data.csv", *flags, "-o", tmp_path / "model.json")
    states = bd.load(tmp_path / "model.json").states_
    assert (states["a"], states["b"]) == (["up to 1.5", "1.5 to 3", "over 3"], ["up to 2", "over 2"])
