"""`CTBNMixture`."""

import pickle
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

import bayesdial as bd
from bayesdial.sequences.counting import training
from bayesdial.sequences.data import container

SAVED = Path(__file__).parents[2] / "saved_models" / "types-format-2.json"
GRAPH = {"X1": ["C1"], "X2": ["C1"], "X3": ["X2"], "C1": []}


@pytest.fixture(scope="module")
def truth():
    model = bd.random_model(3, 3, 1, 3, structure=GRAPH, random_state=0)
    network = model.network_
    model.network_ = replace(network, tables=(*network.tables[:-1], np.array([[0.55, 0.3, 0.15]])))
    return model


@pytest.fixture(scope="module")
def drawn(truth):
    return truth.sample(200, 12, 0)


@pytest.fixture(scope="module")
def model(drawn):
    return bd.CTBNMixture(range(1, 5), n_init=1, n_jobs=1).fit(drawn[0])


def fast_and_slow():
    """Twelve switches that flip 2 times in 12 hours and eight that flip about 40 times, give or take."""
    flips = [1, 3] * 5 + [2, 2] + [30, 50] * 3 + [40, 40]
    rows = [(f"s{n}", 12 * k / count, "ab"[k % 2]) for n, count in enumerate(flips) for k in range(count + 1)]
    return bd.read_sequences(pl.DataFrame(rows, ["id", "t", "switch"], orient="row"))[0]


def test_three_unequal_types_are_found_with_what_they_drive(truth, drawn, model):
    X, y = drawn
    assert model.n_clusters_ == 3 == min(model.bic_by_k_, key=model.bic_by_k_.get)
    best = adjusted_rand_score(y["C1"], truth.predict(X)[:, 0])
    assert adjusted_rand_score(y["C1"], model.predict(X)) > best - 0.05
    assert model.parents_ == {"X1": ["cluster"], "X2": ["cluster"], "X3": ["X2"], "cluster": []}
    assert set(model.driven_) == set(model.evidence_["feature"]) == {"X1", "X2"}
    np.testing.assert_allclose(model.weights_, np.bincount(y["C1"]) / len(X), atol=0.02)
    assert np.abs(model.rates("X1")["rate"] - truth.rates("X1")["rate"]).mean() < 0.1


def test_data_of_one_type_gets_one_and_more_are_questioned():
    X = bd.random_model(2, 2, 0, random_state=0).sample(60, 5, 0)
    model = bd.CTBNMixture([1, 2], n_init=1).fit(X)
    assert model.n_clusters_ == 1 and model.driven_ == [] and not model.predict(X).any()
    assert model.contrasts().is_empty() and model.typical(X).height == 3
    with pytest.warns(bd.DataWarning, match="By BIC one type is better"):
        assert bd.CTBNMixture(2, n_init=1).fit(X).n_clusters_ == 2


def test_the_descriptions_of_two_plain_types():
    X = fast_and_slow()
    with pytest.warns(bd.DataWarning, match="most types that were tried"):
        model = bd.CTBNMixture([1, 2]).fit(X)
    assert model.predict(X).tolist() == [0] * 12 + [1] * 8
    typical = model.typical(X, 2)
    assert typical["cluster"].to_list() == [0, 0, 1, 1] and typical["id"][2:].to_list() == ["s18", "s19"]
    # The slow ones spend 12, 8 or 6 hours in a and leave it 1, 2 or 1 times; the fast ones spend 6.
    leaving = model.contrasts().filter(pl.col("from") == "a")
    assert leaving["jumps"].to_list() == pytest.approx([17, 160], abs=0.01)
    assert leaving["rate"].to_list() == pytest.approx([17 / 112, 160 / 48], rel=1e-3)
    assert leaving["expected"].to_list() == pytest.approx([177 * 112 / 160, 177 * 48 / 160], rel=1e-3)
    assert model.time_shares().filter(state="a")["share"].to_list() == pytest.approx(
        [112 / 144, 0.5], abs=1e-3
    )


def test_weights_count_as_copies():
    X, weights = fast_and_slow(), np.array([1] * 12 + [3] * 8)
    weighted = bd.CTBNMixture(2).fit(X, sample_weight=weights)
    copied = bd.CTBNMixture(2).fit(X[np.repeat(np.arange(20), weights)])
    assert weighted.bic_by_k_ == pytest.approx(copied.bic_by_k_)
    np.testing.assert_allclose(weighted.predict_proba(X), copied.predict_proba(X), atol=1e-9)
    assert weighted.predict(X)[-1] == 0


def test_threads_and_the_unit_of_time_change_nothing(drawn):
    X = drawn[0][:60]
    alone, threaded = (bd.CTBNMixture(2, n_jobs=jobs).fit(X).predict_proba(X) for jobs in (1, 2))
    np.testing.assert_array_equal(alone, threaded)
    slow = replace(X, times=X.times * 1e6)
    np.testing.assert_allclose(bd.CTBNMixture(2).fit(slow).predict_proba(slow), alone, atol=1e-5)


def test_large_data_is_searched_on_a_sample_and_counted_whole(drawn, monkeypatch):
    X, y = drawn
    monkeypatch.setattr(training, "SAMPLE_SEQUENCES", 120)
    monkeypatch.setattr(container, "CELLS_A_PART", 100_000)
    with pytest.warns(bd.DataWarning, match="sample of 120 of the 200"):
        model = bd.CTBNMixture(3, n_init=1).fit(X)
    assert len(X.parts()) > 1
    assert model.fitted_.counts.moves[0].time.sum() == pytest.approx(200 * 12)
    assert adjusted_rand_score(y["C1"], model.predict(X)) > 0.9


def test_rules_on_arcs_hold_and_a_feature_may_be_called_cluster(drawn):
    X = drawn[0][:80]
    X = replace(X, frame=X.frame.rename({"X3": "cluster"}))
    model = bd.CTBNMixture(2, n_init=1, forbidden_arcs=[("cluster_", "X1")]).fit(X)
    assert model.driven_ == ["X2"] and "cluster_" in model.predict_table(X).columns


def test_too_few_sequences_give_fewer_types_and_say_so():
    with pytest.warns(bd.DataWarning, match="fewer types than were asked for, 1"):
        assert bd.CTBNMixture(2).fit(fast_and_slow()[[0, 19]]).n_clusters_ == 1
    with warnings.catch_warnings(action="ignore", category=bd.DataWarning):
        assert bd.CTBNMixture().fit(fast_and_slow()[[19]]).n_clusters_ == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 21}, "only 20 sequences"),
        ({"n_clusters": 0}, "whole number from 1"),
        ({"n_init": 0}, "n_init is 0"),
        ({"n_clusters": 2, "max_parents": 0}, "no feature may have"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(bd.DataError, match=message):
        bd.CTBNMixture(**settings).fit(fast_and_slow())


def test_scikit_learn_conventions(drawn, model):
    X = fast_and_slow()
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    search = GridSearchCV(bd.CTBNMixture(n_init=1), {"n_clusters": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(X[np.random.default_rng(0).permutation(20)]).best_params_ == {"n_clusters": 2}
    estimator = bd.CTBNMixture(2)
    np.testing.assert_array_equal(estimator.fit_predict(X), estimator.labels_)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(drawn[0]), model.predict(drawn[0])
    )


def test_a_saved_model_is_the_same(drawn, model, tmp_path):
    model.save(tmp_path / "types.json")
    loaded = bd.load(tmp_path / "types.json")
    assert loaded.get_params() == model.get_params() and loaded.bic_by_k_ == model.bic_by_k_
    np.testing.assert_array_equal(loaded.predict_proba(drawn[0]), model.predict_proba(drawn[0]))
    X, types = loaded.sample(100, random_state=0)
    assert (loaded.predict(X) == types).mean() > 0.9


def test_the_file_of_format_2_opens():
    assert bd.load(SAVED).predict(fast_and_slow()).tolist() == [0] * 12 + [1] * 8


def test_a_near_tie_is_said(model):
    def ties(bics):
        return [doubt for doubt in replace(model.fitted_, bics=bics).doubts if "hardly tells" in doubt]

    assert ties({1: 900, 2: 511, 3: 500, 4: 530}) == []
    (tie,) = ties({1: 900, 2: 508, 3: 500, 4: 502.5})
    assert "3 from 4" in tie and "only 2.5 lower" in tie
