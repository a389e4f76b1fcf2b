"""Questions to networks with visits and covariates, and msm's published answers on its heart transplants."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import linalg

import bayesdial as bd
from bayesdial.sequences.forecasting.observed import observed_shares

pytestmark = pytest.mark.filterwarnings("ignore:Taken as absorbing")
CAV_JUMPS = {"state": [(1, 2), (1, 4), (2, 1), (2, 3), (2, 4), (3, 2), (3, 4)]}


def read(**columns):
    return bd.read_sequences(pl.DataFrame(columns), id="id", time="t", features=list(columns)[2:])[0]


def test_the_published_answers_for_cav(shared):
    X, _ = bd.read_sequences(shared / "data/cav/cav.csv", id="PTNUM", time="years", features=["state"])
    model = bd.CTBN(observed="visits", exact={"state": [4]}, jumps=CAV_JUMPS, estimate="ml").fit(X)
    rates = model.rates("state", level=0.95).filter(pl.col("rate") > 0)
    lower = [0.11135, 0.03412, 0.16755, 0.27317, 0.01129, 0.07952, 0.23822]
    upper = [0.14684, 0.05294, 0.30247, 0.42970, 0.14324, 0.21457, 0.39429]
    np.testing.assert_allclose(rates.select("lower", "upper").to_numpy().T, [lower, upper], rtol=0.005)
    stays = model.stays("state")
    assert stays["mean"].to_list() == pytest.approx([5.870, 1.645, 2.288, math.inf], rel=0.001)
    assert stays.select("lower", "upper").row(0) == pytest.approx((5.256, 6.555), rel=2e-4)
    starts = [{"state": state} for state in (1, 2, 3)]
    published = [0.3094, 0.0975, 0.0879, 0.5052, 0.1717, 0.0655, 0.0779, 0.6849]
    assert model.forecast(starts[:2], 10)["probability"].to_list() == pytest.approx(published, rel=0.002)
    years = model.time_until(starts, {"state": 4})["mean"].to_list()
    assert years == pytest.approx([12.794, 9.225, 5.045], rel=0.001)


@pytest.fixture(scope="module")
def lamps():
    """50 lamps of make a fail at the rate 1, and 50 of make b at the rate 1/4."""
    makes = np.repeat(["a", "b"], 100)
    times = np.tile([0.0, 1.0], 100) * np.where(makes == "a", 1, 4)
    X = read(id=np.repeat(range(100), 2), t=times, lamp=["on", "off"] * 100, make=makes)
    return bd.CTBN(covariates=["make"], estimate="ml").fit(X)


def test_each_start_has_the_rates_and_the_band_of_its_covariates(lamps):
    running = read(id=["x", "y", "z"], t=[0, 0, 0], lamp=["on"] * 3, make=["b", "a", "b"])
    rates = np.array([0.25, 1, 0.25])
    on = lamps.forecast(running, 1, level=0.95).filter(state="on")
    assert on["id"].to_list() == ["x", "y", "z"]
    np.testing.assert_allclose(on["probability"], np.exp(-rates), rtol=1e-4)
    np.testing.assert_allclose(-np.log(on["lower"]), rates * math.exp(1.96 / math.sqrt(50)), rtol=0.03)
    np.testing.assert_allclose(lamps.time_until(running, {"lamp": "off"})["mean"], 1 / rates, rtol=1e-4)
    np.testing.assert_allclose(lamps.next_jump(running)["wait"], 1 / rates, rtol=1e-4)
    ends = lamps.sample_table(3000, 1, random_state=0, start=running).filter(t=1)
    assert ends["id"][3000] == "y/0"
    shares = ends.group_by("make").agg((pl.col("lamp") == "on").mean()).sort("make")["lamp"]
    np.testing.assert_allclose(shares, np.exp([-1, -0.25]), atol=0.03)


def test_a_covariate_that_is_left_out_or_misspelt_is_not_passed_over(lamps):
    with pytest.warns(bd.DataWarning, match="leaves out the covariate 'make', so it is taken as 'a'"):
        assert lamps.next_jump({"lamp": "on"})["wait"][0] == pytest.approx(1, rel=1e-4)
    with pytest.raises(bd.DataError, match="'c' of 'make'"):
        lamps.forecast({"lamp": "on", "make": "c"}, 1)
    assert np.isfinite(lamps.score(lamps.sample(5, random_state=0)))


def test_a_feature_that_the_last_visit_missed_has_moved_on_since():
    states = np.random.default_rng(0).random(300).cumsum().astype(int) // 2 % 2
    model = bd.CTBN(observed="visits").fit(read(id=np.zeros(300), t=np.arange(300), x=states))
    (rates,) = model.network_.rates[0]
    running = read(id=[7, 7, 7], t=[0.0, 1.0, 1.5], x=[1, 0, None])
    expected = linalg.expm((rates - np.diag(rates.sum(1))) * 0.75)[0]
    np.testing.assert_allclose(model.forecast(running, 0.25)["probability"], expected)
    assert model.sample_table(5000, 0.25, 0, start=running).filter(t=0.25)["x"].mean() == pytest.approx(
        expected[1], abs=0.02
    )


def test_observed_shares_allow_for_sequences_that_end_early(lamps):
    # Kaplan and Meier: one of four fails at 1, one leaves at 2, and one of the other two fails at 3.
    X = read(
        id=np.repeat(range(4), 2),
        t=[5, 6, 0, 2, 0, 3, 0, 4],
        lamp=["on", "off", "on", "on"] * 2,
        make=["a"] * 8,
    )
    shares = observed_shares(lamps.network_.schema.encode(X), 0, 2, np.array([0, 1, 2.5, 3.5]))
    assert shares[:, lamps.states_["lamp"].index("on")].tolist() == [1, 0.75, 0.75, 0.375]
