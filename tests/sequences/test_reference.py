"""Results of the paper's own Java tool, and real data."""

import json

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

LABELS = ["C1", "C2", "C3", "C4"]


@pytest.fixture(scope="module", params=["binary", "ternary", "octal"])
def reference(request, shared):
    folder = shared / "reference" / "sequences" / request.param
    expected = json.loads((folder / "expected.json").read_text())
    return folder, expected, bd.read_sequences(folder / "train.parquet", labels=LABELS)


@pytest.mark.parametrize("learner", ["hc-bic", "hc-bde", "ctpc", "mb-ctpc", "hybrid-0", "hybrid-1"])
def test_feature_parents(reference, learner):
    _, expected, training = reference
    model = bd.CTBNClassifier(learner).fit(*training)
    assert {name: model.parents_[name] for name in model.features_} == expected["feature_parents"][learner]


def test_predictions(reference):
    folder, expected, training = reference
    model = bd.CTBNClassifier("hc-bic", expected["prediction_graph"], initial_state=False).fit(*training)
    found, listed = model.predict_table(folder / "test.parquet"), pl.read_csv(folder / "predictions.csv")
    assert found.select("id", *LABELS).rows() == listed.select("id", *LABELS).rows()
    np.testing.assert_allclose(found["probability"], listed["probability"], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("learner", "parents"), [("hc-bic", {"X2": ["C2"]}), ("ctpc", {"X2": ["C2"], "X3": ["X5"], "X5": ["X2"]})]
)
def test_the_java_tools_folder(shared, learner, parents):
    X, y = bd.read_sequences(shared / "data/multi_ctbnc_folder/sequences", labels=LABELS[:3])
    model = bd.CTBNClassifier(learner).fit(X, y)
    assert {name: model.parents_[name] for name in model.features_ if model.parents_[name]} == parents


def test_hydraulic_rig_beats_the_majority(shared, cli):
    outcome = cli(
        *("evaluate", shared / "data/hydraulic/cycles.parquet", "--id", "cycle", "--time", "t", "--json"),
        *("--labels", "cooler,valve,pump,accumulator,stable", "--learner", "hc-bic", "--folds", 2),
    )
    ours, majority = json.loads(outcome.out)["summary"]
    assert ours["mean_accuracy"] > majority["mean_accuracy"] + 0.1
