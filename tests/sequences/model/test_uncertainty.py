"""Intervals of rates, stays and forecasts, against closed forms."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import bayesdial as bd


def machines():
    """40 failures in 80 units of time. The state "idle" is met once, at an end."""
    rows = [(i, t, x) for i in range(40) for t, x in [(0, "up"), (2, "down"), (3, "up" if i else "idle")]]
    return bd.read_sequences(pl.DataFrame(rows, ["id", "t", "x"], orient="row"), id="id", time="t")[0]


def rate(model, source, target):
    return model.rates("x", level=0.9).filter(pl.col("from") == source, to=target).row(0, named=True)


def ends(row):
    return row["lower"], row["upper"]


def test_maximum_likelihood_is_normal_in_the_logarithm():
    model = bd.CTBN(estimate="ml").fit(machines())
    failure = rate(model, "up", "down")
    assert (failure["jumps"], failure["time"], failure["prior_only"]) == (40, 80, False)
    assert ends(failure) == pytest.approx(0.5 * np.exp(np.array([-1, 1]) * 1.644854 / math.sqrt(40)))
    assert ends(rate(model, "up", "idle")) == pytest.approx((0, -math.log(0.05) / 80))
    assert ends(rate(model, "idle", "up")) == (0, math.inf)


def test_the_papers_prior_gives_a_gamma_posterior_also_after_loading(tmp_path):
    bd.CTBN("hc-bic", alpha=18, tau=6).fit(machines()).set_params(alpha=1).save(tmp_path / "m.json")
    model = bd.load(tmp_path / "m.json")
    assert ends(rate(model, "up", "down")) == pytest.approx(stats.gamma(42, scale=1 / 82).interval(0.9))
    stay = model.stays("x", level=0.9).filter(state="up").row(0, named=True)
    assert stay["mean"] == pytest.approx(82 / 44)
    assert ends(stay) == pytest.approx(stats.invgamma(44, scale=82).interval(0.9), rel=0.01)


def test_shrinkage_does_not_count_the_data_twice():
    lower, upper = ends(rate(bd.CTBN().fit(machines()), "up", "down"))
    assert (lower, upper) == pytest.approx(stats.gamma(40, scale=1 / 80).interval(0.9), rel=0.03)


@pytest.mark.parametrize("settings", [{}, {"learner": "hc-bic"}, {"estimate": "ml"}])
def test_what_rests_on_the_prior_is_marked(settings):
    model = bd.CTBN(**settings).fit(machines())
    marked = model.rates("x", level=0.95).filter("prior_only").select("from", "to").rows()
    assert marked == [("idle", "down"), ("idle", "up"), ("up", "idle")]
    assert model.stays("x").filter("prior_only")["state"].to_list() == ["idle"]


def test_the_band_of_a_survival_curve_follows_from_its_rate():
    jumps = {"x": [("up", "down"), ("down", "idle")]}
    model = bd.CTBN(estimate="ml", jumps=jumps).fit(machines()[[0] * 40])
    still_up = model.forecast({"x": "up"}, 2, level=0.9).filter(state="up").row(0, named=True)
    assert ends(still_up) == pytest.approx(
        np.exp(-2 * np.array(ends(rate(model, "up", "down"))))[::-1], rel=0.03
    )


def test_a_required_arc_that_shrinkage_flattens_gets_a_note():
    with pytest.warns(bd.DataWarning, match="flattened.*make → x"):
        y = pl.DataFrame({"make": [0, 1] * 20})
        bd.CTBNClassifier(required_arcs=[("make", "x")]).fit(machines()[[1] * 40], y)
