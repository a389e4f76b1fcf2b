"""The mixture behaves as users of scikit-learn and pandas expect."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator, check_sample_weight_equivalence_on_dense_data

import bayesdial as bd

EXPECTED_FAILURES = {
    "check_parameters_default_constructible": "The default of n_clusters is a range, which is immutable too.",
    "check_sample_weight_equivalence_on_dense_data": "Random starts are drawn by row, so repeating rows can "
    "lead EM to another local optimum.",
    "check_sample_weight_equivalence_on_sparse_data": "Sparse input is refused. Only older versions try it.",
}


def mixture(n_clusters=2, **settings):
    return bd.DirectionalMixture(n_clusters=n_clusters, n_init=1, n_jobs=1, **settings)


@pytest.fixture(scope="module")
def values():
    return np.random.default_rng(0).normal(size=(60, 3)) + np.repeat([0, 20], [40, 20])[:, None]


@pytest.fixture
def frame(values):
    frame = pd.DataFrame(values[:, :2], columns=["a", "b"], index=[f"r{row}" for row in range(60)], copy=True)
    frame.loc["r59", "b"] = np.nan
    return frame.assign(site=pd.Categorical(["north", "south"] * 30))


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    results = check_estimator(mixture(), expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", ["predict", "score_samples", "bic", "impute", "transform"])
def test_an_array_of_the_wrong_width_is_refused(values, method, tmp_path):
    mixture().fit(values[:, :2]).save(tmp_path / "model.json")
    with pytest.raises(bd.DataError, match=r"X has 3 features.*expecting 2"):
        getattr(bd.load(tmp_path / "model.json"), method)(values)


def test_an_array_may_be_as_wide_as_the_training_table(values):
    model = mixture(columns=[0, 2]).fit(values)
    assert np.array_equal(model.score_samples(values), model.score_samples(values[:, [0, 2]]))
    with pytest.raises(bd.DataError, match="X has 4 features"):
        model.predict(np.c_[values, values[:, 0]])


def test_labels_and_aic(values):
    assert mixture().fit(values).labels_.tolist() == [0] * 40 + [1] * 20
    assert mixture().fit(values, sample_weight=np.arange(60) > 0).labels_[:2].tolist() == [-1, 0]
    assert not hasattr(mixture(), "labels_")
    column = values[:40, :1]
    log_likelihood = norm.logpdf(column, column.mean(), column.std()).sum()
    assert mixture(1).fit(column).aic(column) == pytest.approx(2 * 2 - 2 * log_likelihood, rel=1e-3)


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
def test_pandas_output_keeps_the_index_and_the_other_columns(frame):
    model = clone(mixture().set_output(transform="pandas")).fit(frame)
    filled = frame.fillna(model.impute(frame))
    assert filled.loc["r59", "b"] == pytest.approx(20, abs=2)
    pd.testing.assert_frame_equal(model.transform(frame), filled)
    pd.testing.assert_frame_equal(filled.drop("r59"), frame.drop("r59"))
    assert model.get_feature_names_out().tolist() == ["a", "b", "site"]
    assert isinstance(model.sample(2), pd.DataFrame)
    assert isinstance(model.set_output(transform="default").transform(frame), pl.DataFrame)


def test_the_mixture_fills_gaps_in_a_pipeline(frame):
    pipeline = make_pipeline(mixture(), StandardScaler()).set_output(transform="pandas")
    scaled = pipeline.fit_transform(frame[["a", "b"]])
    assert scaled.index.equals(frame.index)
    assert scaled.notna().all(axis=None)


def test_weights_are_paired_by_index(frame):
    frame, weights = frame[["a"]], pd.Series(np.arange(1.0, 61), index=frame.index)
    model = mixture(1).fit(frame, sample_weight=weights.sort_index())
    assert model.summary().means["a"][0] == pytest.approx(np.average(frame["a"], weights=weights), rel=1e-3)
    with pytest.warns(bd.DataWarning, match="paired by position"):
        mixture(1).fit(frame, sample_weight=weights.rename({"r0": "other"}))


@pytest.mark.filterwarnings("ignore")
def test_only_the_starts_keep_weights_from_equalling_repeated_rows():
    check_sample_weight_equivalence_on_dense_data("DirectionalMixture", mixture(1))
    # Like that check's table, this noise has many optima. Fits that reach the same one must agree.
    rng = np.random.default_rng(42)
    X, weights = rng.random((15, 6)), rng.integers(0, 5, 15)

    def optima(rows, sample_weight):
        fits = (mixture(random_state=seed).fit(rows, sample_weight=sample_weight) for seed in range(6))
        return {tuple(fit.predict(X) == fit.predict(X)[0]): fit.score_samples(X) for fit in fits}

    weighted, repeated = optima(X, weights), optima(X.repeat(weights, axis=0), None)
    assert len(repeated) > 1
    assert weighted.keys() & repeated.keys()
    for partition in weighted.keys() & repeated.keys():
        assert weighted[partition] == pytest.approx(repeated[partition], rel=1e-6)
