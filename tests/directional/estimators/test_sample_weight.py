"""A weight is the number of times that a row counts."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixture_models import ANGLES, assert_same_model, two_winds, with_gaps
from scipy import stats

import bayesdial as bd
from bayesdial.directional.learning import source

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


def mixture(family="cylindrical", sizes=(2, 3)):
    return bd.DirectionalMixture(ANGLES, sizes, family, n_init=1, n_jobs=1)


def repeated(frame, weights):
    return frame[np.repeat(np.arange(len(frame)), weights)]


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from(["gaps", "angle with parents", "plain"]))
def test_whole_weights_give_the_model_of_the_repeated_rows(seed, case):
    frame = two_winds(150, seed)[0].with_columns(pl.col("speed").round())
    weights, model = np.random.default_rng(seed).integers(0, 4, 150), mixture()
    if case == "gaps":
        frame = with_gaps(frame, 0.06, seed)
    if case == "angle with parents":
        frame = frame.with_columns((pl.col("wind") + 8 * pl.col("temp")) % 360)
        model.set_params(family="auto", forbidden_arcs=[("wind", name) for name in frame.columns[1:]])
    expected = bd.DirectionalMixture(**model.get_params()).fit(repeated(frame, weights))
    assert_same_model(model.fit(frame, sample_weight=weights), expected, tolerance=1e-5)


def test_a_long_table_is_sampled_as_its_repeated_rows_are(monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_ROWS", 200)
    frame, weights = two_winds(600)[0], np.random.default_rng(0).integers(0, 4, 600)
    expected = mixture().fit(repeated(frame, weights))
    assert_same_model(mixture().fit(frame, sample_weight=weights), expected, tolerance=1e-5)


def test_fractions_give_weighted_estimates_and_a_weighted_bic():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(200, 1)), rng.uniform(0, 1.5, 200)
    model = bd.DirectionalMixture(n_clusters=1).fit(values, sample_weight=weights)
    mean = np.average(values[:, 0], weights=weights)
    deviation = np.sqrt(np.average((values[:, 0] - mean) ** 2, weights=weights))
    assert model.parameters()["value"].to_list() == pytest.approx([mean, deviation])
    log_likelihood = weights @ stats.norm.logpdf(values[:, 0], mean, deviation)
    assert model.bic_by_k_[1] == pytest.approx(2 * np.log(weights.sum()) - 2 * log_likelihood)
    assert f"1 cluster in {weights.sum():.2f} rows" in str(model.summary())
    assert bd.DirectionalMixture.from_dict(model.to_dict()).summary().n_rows == pytest.approx(weights.sum())


def test_a_row_of_weight_0_is_not_read_but_is_still_predicted():
    frame, truth = two_winds()
    weights = np.append(0, np.ones(299))
    assert (mixture(sizes=2).fit_predict(frame, sample_weight=weights) == truth).all()
    broken = frame.with_columns(frame["temp"].clone().scatter([0, 7], np.inf))
    with pytest.raises(bd.DataError, match="row 8: 'temp' is inf"):
        mixture().fit(broken, sample_weight=weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.ones(5), "300 rows"), (-np.ones(300), "row number 1"), (np.full(300, 1 / 300), "adds up to 1")],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(bd.DataError, match=message):
        mixture().fit(two_winds()[0], sample_weight=weights)
