import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import bayesdial as bd

NAME = "hc-bic (binary relevance)"
FOLDS = np.arange(90) % 2


@pytest.fixture(scope="module")
def data():
    return bd.random_model(3, 3, 2, 3, bridge_density=0.7, random_state=1).sample(90, 5, 0)


def alone(data, label, **settings):
    """One label's held-out probabilities, by scikit-learn's cross-validation."""
    X, y = data
    model = bd.CTBNClassifier("hc-bic", **settings)
    return cross_val_predict(model, X, y[label].to_numpy(), cv=PredefinedSplit(FOLDS), method="predict_proba")


def chances(result, label):
    return result.predictions[NAME][:, -6:].to_numpy()[:, slice(3) if label == "C1" else slice(3, 6)]


def test_it_scores_the_product_of_separate_classifiers(data):
    X, y = data
    result = bd.evaluate(X, y, "hc-bic", folds=FOLDS, binary_relevance=True, early="events", at=[3])
    joint = (alone(data, "C1")[:, :, None] * alone(data, "C2")[:, None, :]).reshape(90, 9)
    truth = (3 * y["C1"] + y["C2"]).to_numpy()
    row = result.summary.row(1, named=True)
    assert result.summary["learner"].to_list() == ["hc-bic", NAME, "majority"]
    assert row["global_accuracy"] == (joint.argmax(axis=1) == truth).mean()
    assert row["global_brier"] == pytest.approx(((joint - np.eye(9)[truth]) ** 2).sum(axis=1).mean())
    assert result.predictions[NAME]["probability"].to_numpy() == pytest.approx(joint.max(axis=1))
    assert result.predictions[NAME].schema == result.predictions["hc-bic"].schema
    assert result.early.filter(learner=NAME)["label"].to_list() == ["C1", "C2"]


@pytest.mark.parametrize(
    ("settings", "for_c2"),
    [
        ({"class_weight": {"C1": {0: 9}}}, {}),
        ({"class_weight": [{0: 9}, {1: 5}]}, {"class_weight": {1: 5}}),
        ({"forbidden_arcs": [("C1", "X1"), ("C2", "X2")]}, {"forbidden_arcs": [("y", "X2")]}),
        ({"structure": {"X1": ["C1", "C2"], "X2": "C1", "C2": ["C1"]}}, {"structure": {"X1": ["y"]}}),
    ],
)
def test_each_label_gets_the_settings_that_concern_it(data, settings, for_c2):
    result = bd.evaluate(*data, "hc-bic", folds=FOLDS, binary_relevance=True, **settings)
    assert chances(result, "C2") == pytest.approx(alone(data, "C2", **for_c2))


def test_a_class_that_training_lacked_has_no_chance(data):
    X, y = data
    y = y.with_columns(y["C1"].clone().scatter(0, 7))
    result = bd.evaluate(
        X[:30], y[:30], "hc-bic", folds=PredefinedSplit([0] + [-1] * 29), binary_relevance=True
    )
    first, second = chances(result, "C1")[0], chances(result, "C2")[0]
    assert result.summary["global_brier"][1] == pytest.approx((first @ first) * (second @ second) + 1)


def test_the_command_shows_it_and_writes_the_scores(cli, data, tmp_path):
    X, y = data
    X.to_frame(y).write_parquet(tmp_path / "data.parquet")
    flags = ["--labels", "C1,C2", "--learner", "hc-bic", "--folds", 2, "--binary-relevance"]
    outcome = cli("evaluate", tmp_path / "data.parquet", *flags, "-o", tmp_path / "scores.xlsx")
    expected = bd.evaluate(X, y, "hc-bic", folds=2, binary_relevance=True).summary
    written = bd.read_table(tmp_path / "scores.xlsx")
    assert NAME in outcome.out and written["learner"].equals(expected["learner"])
    assert written["global_brier"].to_list() == pytest.approx(expected["global_brier"].to_list())
