"""Trend states against a naive twin, and what they must not depend on."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.refinement.ridge import PENALTIES, RidgePath
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import EncodedSequences
from bayesdial.sequences.trends.states import Grid, TrendStates

GRID = Grid(0.5, 19)
EIGHTHS = [(0, 8), (0, 4), (2, 6), (4, 8), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7), (6, 8)]


def naive_shares(times, values, cuts, period, ended):
    shares, known = np.full((*cuts.shape, len(EIGHTHS)), np.nan), ~np.isnan(values)
    if not known.any():
        return shares.ravel()
    ages, values = (times - times[0])[known], values[known]
    grid = np.arange(GRID.points) * GRID.step
    signal = np.interp(grid, ages, np.unwrap(values, period=period) if period else values)
    seen = GRID.points if ended else (grid <= ages[-1]).sum()

    def mean(point, scale):
        return np.mean([signal[max(0, point - back)] for back in range(scale)])

    views = [signal % period if period else signal]
    for s in (1, 2, 4):
        views.append([mean(p, s) - mean(p - s, s) for p in range(GRID.points)])
        views.append([mean(p, s) - 2 * mean(p - s, s) + mean(p - 2 * s, s) for p in range(GRID.points)])
    for view, cut, window in np.ndindex(shares.shape):
        start, end = (eighth * GRID.points // 8 for eighth in EIGHTHS[window])
        if start < min(end, seen):
            shares[view, cut, window] = np.mean(
                np.array(views[view][start : min(end, seen)]) > cuts[view, cut]
            )
    return shares.ravel()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([None, 5.0]), st.sampled_from([0, 0.3, 1]))
def test_summaries_equal_a_naive_twin_with_uneven_steps_and_gaps(seed, period, gaps):
    rng = np.random.default_rng(seed)
    lengths = [1, *rng.integers(2, 14, 2)]
    offsets = np.cumsum([0, *lengths])
    times = 100 + np.cumsum(rng.integers(1, 12, offsets[-1]) / 8)
    values = np.where(rng.random(len(times)) < gaps, np.nan, rng.random(len(times)) * 5)
    cuts = np.sort(rng.normal(0, 2, (GRID.n_views, 9)))
    states = TrendStates(0, StateEncoding("x", (0.0,), (), period), GRID, cuts, np.empty(0))
    data = EncodedSequences({}, times, offsets, np.empty((3, 0)))
    cases = Cases(data, [1], running=True, frame=pl.DataFrame({"x": values}))
    found = states.shares(cases, np.arange(cuts.size * len(EIGHTHS)))
    for row, origin in enumerate(cases.origins):
        rows = slice(origin, row + 1)
        expected = naive_shares(times[rows], values[rows], cuts, period, row + 1 in offsets)
        np.testing.assert_allclose(found[row], expected, atol=1e-6)


def bumps(count, seed):
    """A bump that comes early or late, in rounded readings; and a heading that turns one way or the other."""
    rng, rows = np.random.default_rng(seed), []
    for id in range(count):
        late, way = rng.integers(2, size=2)
        t = np.flatnonzero(np.r_[True, rng.random(rng.integers(34, 40)) < 0.7]).astype(float)
        x = 3 * np.exp(-(((t - 10 - 12 * late) / 3) ** 2)) + rng.normal(0, 0.4, len(t))
        heading = (rng.integers(360) + (20 * way - 10) * t + rng.normal(0, 8, len(t))).round() % 360
        labels = {"when": ["early", "late"][late], "way": way}
        rows.append(pl.DataFrame({"id": id, "t": t, "x": x.round(1), "heading": heading, **labels}))
    return bd.read_sequences(pl.concat(rows), labels=["when", "way"])


@pytest.fixture(scope="module")
def model():
    return bd.CTBNClassifier(angles={"heading": "degrees"}).fit(*bumps(60, 0))


def test_trend_states_see_when_a_thing_happens_and_name_its_feature(model):
    assert model.score(*bumps(100, 1)) > 0.95
    leaders = model.evidence_.group_by("label").first()
    assert dict(leaders["label", "feature"].rows()) == {"when": "x", "way": "heading"}


def test_the_units_of_time_numbers_and_angles_change_no_prediction(model):
    def converted(X):
        frame = X.frame.with_columns(pl.col("x") * 1.8 + 32, pl.col("heading").radians())
        return replace(X, times=X.times / 60, frame=frame)

    (X, y), new = bumps(60, 0), bumps(20, 1)[0]
    other = bd.CTBNClassifier(angles={"heading": "radians"}).fit(converted(X), y)
    found, expected = other.predict_proba_over_time(converted(new)), model.predict_proba_over_time(new)
    np.testing.assert_allclose(found[:, -4:], expected[:, -4:], atol=1e-6)


def test_an_explanation_says_what_happened_when_and_what_is_usual(model):
    X, y = bumps(10, 1)
    index = y["when"].to_list().index("late")
    explanation = model.explain(replace(X, times=X.times + 500), index, label="when")
    assert explanation.against == explanation.best | {"when": "early"}
    assert explanation.prior + explanation.details["contribution"].sum() == pytest.approx(
        explanation.log_odds
    )
    chance = model.predict_table(X[index], {"way": explanation.best["way"]})["P(when=early)"][0]
    assert explanation.log_odds == pytest.approx(np.log((1 - chance) / chance))
    top = explanation.details.row(0, named=True)
    assert top["feature"] == "x" and 500 <= top["start"] < top["end"] <= 540
    assert abs(top["observed"] - top["usual"]) > 0.2
    assert f"usual for when=early: {top['usual']:.0%}" in top["text"] and top["text"] in str(explanation)
    for name, peak in ("early", 510), ("late", 522):
        band = explanation.bands.filter(pl.col("class") == name, feature="x")
        assert band["time"][band["median"].arg_max()] == pytest.approx(peak, abs=1)
    with pytest.raises(bd.DataError, match="only that label"):
        model.explain(X, label="when", against={"way": 0})
    with pytest.raises(bd.DataError, match="colour"):
        model.explain(X, label="colour")


def test_a_feature_with_no_readings_gives_no_trend_evidence(model):
    X = bumps(1, 1)[0]
    with pytest.warns(bd.DataWarning):
        explanation = model.explain(replace(X, frame=X.frame.with_columns(x=pl.lit(None, pl.Float64))))
    assert "x" not in explanation.contributions["feature"]


@pytest.mark.parametrize("columns", [3, 50])
def test_held_out_residuals_equal_fitting_without_the_fold(columns):
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    design, targets, weights = rng.normal(size=(24, columns)), rng.normal(size=(24, 2)), rng.random(24) + 0.5
    roots, masks = np.sqrt(weights), [np.arange(24) % 3 == fold for fold in range(3)]
    centred = [(own - np.average(own, 0, weights)) * roots[:, None] for own in (design, targets)]
    found = RidgePath(centred[0], roots, masks).held_out_residuals(centred[1])
    for step in (0, 5, -1):
        for held in masks:
            fit = Ridge(PENALTIES[step]).fit(design[~held], targets[~held], weights[~held])
            expected = targets[held] - fit.predict(design[held])
            np.testing.assert_allclose(found[step, held] / roots[held, None], expected, atol=1e-6)


@pytest.mark.parametrize(("columns", "n_targets"), [(3, 2), (50, 2), (50, 40)])
def test_held_out_support_equals_that_of_fits_without_the_fold(columns, n_targets):
    from sklearn.linear_model import Ridge

    rng = np.random.default_rng(0)
    drawn = rng.normal(size=(24, columns)), rng.normal(size=(24, n_targets))
    design, targets = (own - own.mean(axis=0) for own in drawn)
    masks, steps = [np.arange(24) % 3 == fold for fold in range(3)], np.arange(n_targets) % 5
    path = RidgePath(design, np.ones(24), masks, n_jobs=2)
    residuals = path.held_out_residuals(targets)[steps, :, np.arange(n_targets)].T
    expected = sum(
        Ridge(PENALTIES[steps]).fit(design[~held], targets[~held]).coef_.T * (design[held].T @ targets[held])
        for held in masks
    )
    np.testing.assert_allclose(
        path.held_out_support(targets, residuals, PENALTIES[steps]), expected, atol=1e-6
    )


def test_random_labels_have_no_shares_and_get_their_frequencies():
    X, noise = bumps(60, 0)[0], np.random.default_rng(0).permutation(60) % 3 == 0
    model = bd.CTBNClassifier().fit(X, noise)
    assert model.evidence_.is_empty()
    np.testing.assert_allclose(model.predict_proba(bumps(10, 1)[0])[:, 1], 1 / 3, atol=0.05)
