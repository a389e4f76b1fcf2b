"""A classifier whose training labels are partly unknown."""

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

GRAPH = {"X1": ["C1"], "X2": ["C1", "X1"], "X3": ["C1"], "C1": []}


@pytest.fixture(scope="module")
def truth():
    return bd.random_model(3, 3, 1, 2, structure=GRAPH, random_state=2)


def first_known(y, count):
    return y.select(pl.when(pl.int_range(pl.len()) < count).then(pl.all()))


def test_unlabelled_sequences_help(truth):
    (X, y), (new, answers) = truth.sample(400, 3, 0), truth.sample(1000, 3, 1)
    using = bd.CTBNClassifier().fit(X, first_known(y, 16))
    leaving = bd.CTBNClassifier().fit(X[:16], y[:16])
    assert using.n_sequences_ == 400 and using.parents_ == truth.parents_
    assert using.score(new, answers) > max(
        leaving.score(new, answers) + 0.03, truth.score(new, answers) - 0.03
    )


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_list_may_have_none_or_nan(truth, gap):
    X, y = truth.sample(60, 6, 0)
    names = [["no", "yes"][value] for value in y["C1"]]
    model = bd.CTBNClassifier("hc-bic").fit(X, names[:10] + [gap] * 50)
    assert model.classes_.tolist() == ["no", "yes"] and model.score(X, names) > 0.85


def test_a_label_that_is_not_the_main_difference_is_not_overruled():
    """The unknown C1 drives three features, and the label C2 only one."""
    graph = {"X1": ["C1"], "X2": ["C1"], "X3": ["C1"], "X4": ["C2"], "C1": [], "C2": []}
    source = bd.random_model(4, 3, 2, structure=graph, random_state=4)
    X, y = source.sample(300, 12, 0)
    with pytest.warns(bd.DataWarning, match="270 sequences with unknown labels are left out"):
        model = bd.CTBNClassifier("hc-bic").fit(X, first_known(y["C2"].to_frame(), 30))
    assert model.parameters().equals(bd.CTBNClassifier("hc-bic").fit(X[:30], y["C2"][:30]).parameters())


def test_each_label_may_have_its_own_gaps():
    graph = {"X1": ["C1"], "X2": ["C2"], "C1": [], "C2": []}
    source = bd.random_model(2, 3, 2, structure=graph, random_state=3)
    X, y = source.sample(150, 15, 0)
    row = pl.int_range(pl.len())
    partly = y.select(pl.when(row < 90).then("C1"), pl.when(row >= 50).then("C2"))
    model = bd.CTBNClassifier().fit(X, partly)
    assert model.n_sequences_ == 150 and model.score(X, y) > source.score(X, y) - 0.05


def test_a_learner_with_tests_takes_its_graph_from_the_known_labels(truth):
    X, y = truth.sample(80, 10, 0)
    model = bd.CTBNClassifier("ctpc").fit(X, first_known(y, 30))
    assert model.parents_ == bd.CTBNClassifier("ctpc").fit(X[:30], y[:30]).parents_
    assert model.fitted_.counts.moves[0].time.sum() == pytest.approx(80 * 10)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ([None] * 6, {}, "CTBNMixture"),
        (["sick", "sick", None, None, None, None], {}, "If an empty cell is a class"),
        ({"a": [0, 1, None, None, None, None], "b": [None, None, 0, 1, 0, 1]}, {}, "Every sequence has a"),
        ([0, 1, 0, 1, 0, None], {"class_weight": "balanced"}, "class_weight needs"),
        ([0, 1, 0, 1, 0, None], {"observed": "visits"}, "cannot work with"),
    ],
)
def test_what_cannot_be_learned_is_refused(truth, labels, settings, message):
    with pytest.raises(bd.DataError, match=message):
        bd.CTBNClassifier(**settings).fit(truth.sample(6, 1, 0)[0], labels)


def test_a_few_labels_that_do_not_follow_the_groups_are_questioned(truth):
    X, y = truth.sample(150, 8, 0)
    labels = np.full(150, None)
    for group in (0, 1):
        labels[np.flatnonzero(y["C1"] == group)[:2]] = ["ill", "well"]
    with pytest.warns(bd.DataWarning, match="4 labelled sequences do not confirm"):
        bd.CTBNClassifier("hc-bic").fit(X, labels)


@pytest.mark.filterwarnings("error::bayesdial.DataWarning")
def test_labels_that_follow_the_groups_are_not_questioned(truth):
    X, y = truth.sample(150, 8, 0)
    assert bd.CTBNClassifier("hc-bic").fit(X, first_known(y, 20)).n_sequences_ == 150


@pytest.mark.parametrize(
    "labels", [[0, 1, *[-1] * 4], ["a", "b", *[""] * 4], np.array(["a", "b", np.nan] * 2)]
)
def test_other_ways_to_write_no_label_are_questioned(truth, labels):
    with pytest.warns(bd.DataWarning, match="is a class like any other"):
        bd.CTBNClassifier("hc-bic").fit(truth.sample(6, 1, 0)[0], labels)
