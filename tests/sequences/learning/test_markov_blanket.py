import numpy as np
import pytest

import bayesdial as bd
from bayesdial.sequences.learning.markov_blanket import candidate_features


def feature_parents(model):
    return {name: model.parents_[name] for name in model.features_}


def test_rule_1_a_feature_below_no_label_has_no_parents():
    assert candidate_features(0, [frozenset(), frozenset(), frozenset({9})]) == []
    assert candidate_features(2, [frozenset(), frozenset(), frozenset({9})]) == [0, 1]


def test_rule_2_features_below_different_labels_are_not_joined():
    ancestors = [frozenset({8}), frozenset({9}), frozenset({8})]
    assert [candidate_features(node, ancestors) for node in range(3)] == [[2], [], [0]]


def test_rule_3_a_parent_has_no_label_that_its_child_lacks():
    ancestors = [frozenset({8, 9}), frozenset({8})]
    assert [candidate_features(node, ancestors) for node in range(2)] == [[1], []]


def test_mb_ctpc_skips_what_cannot_matter():
    graph = {"X1": ["X2", "C1"], "X3": ["C2"], "X4": ["X5"], "X5": ["X4"]}
    data = bd.random_model(6, 3, 2, structure=graph, random_state=1).sample(500, 20, 0)
    blanket, full = (bd.CTBNClassifier(name).fit(*data) for name in ("mb-ctpc", "ctpc"))
    assert feature_parents(blanket) == feature_parents(full) | {"X4": [], "X5": []}
    assert 0 < blanket.n_tests_ < full.n_tests_ and 0 < blanket.n_families_ < full.n_families_


def test_erlang_waits_reveal_a_small_shift_in_regular_stays():
    rng, count, rows = np.random.default_rng(0), 60, 20
    label = np.repeat(np.arange(count) % 2, rows)
    stays = rng.gamma(20, 1 + 0.3 * label)
    table = {
        "id": np.repeat(np.arange(count), rows),
        "t": stays.cumsum(),
        "X": np.arange(count * rows) % 2,
        "C": label,
    }
    X, y = bd.read_sequences(table, labels="C")
    assert bd.CTBNClassifier("mb-ctpc").fit(X, y).parents_["X"] == []
    assert bd.CTBNClassifier("mb-ctpc:erlang").fit(X, y).parents_["X"] == ["C"]


def test_children_only_predicts_the_same_with_fewer_tests():
    graph = {"X1": ["C1"], "X2": ["X1", "X5", "X6"], "X3": ["X1", "X5", "X6"]}
    truth = bd.random_model(6, 3, 1, structure=graph, random_state=3)
    # The label decides where X1 rests, and X1 sets the pace of X2 and X3: both are plain descendants.
    rates = truth.network_.rates
    truth.network_.tables[6][:] = 0.5
    rates[0][0, 0] /= 10
    rates[1][:9] *= 4
    rates[2][:9] *= 4
    X, y = truth.sample(500, 20, 0)
    plain, quick = (bd.CTBNClassifier(name).fit(X, y) for name in ("mb-ctpc", "mb-ctpc:children_only"))
    assert plain.parents_["X2"] == graph["X2"] and quick.parents_["X2"] == []
    assert quick.n_tests_ < plain.n_tests_
    np.testing.assert_array_equal(quick.predict_proba(X), plain.predict_proba(X))


@pytest.fixture(scope="module")
def twin_labels():
    """C2 nearly always equals C1, so the tests cannot tell that C1 too is an ancestor of X2."""
    truth = bd.random_model(
        2, 3, 2, structure={"X1": ["C1"], "X2": ["X1", "C2"], "C2": ["C1"]}, random_state=0
    )
    truth.network_.tables[2][:], truth.network_.tables[3][:] = 0.5, [[0.93, 0.07], [0.07, 0.93]]
    return truth.sample(400, 20, 0)


@pytest.mark.parametrize("learner", ["mb-ctpc:use_label_graph", "hiton"])
def test_an_arc_that_near_twin_labels_hide_from_mb_ctpc_is_found(twin_labels, learner):
    assert "X1" not in bd.CTBNClassifier("mb-ctpc").fit(*twin_labels).parents_["X2"]
    assert bd.CTBNClassifier(learner).fit(*twin_labels).parents_["X2"] == ["X1", "C2"]
