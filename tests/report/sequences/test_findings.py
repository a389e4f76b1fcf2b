"""What a report says of a sequence model."""

import re

import numpy as np
import polars as pl
import pytest
from pytest import approx

import bayesdial as bd
from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.sequences import findings as sequence_findings
from bayesdial.sequences.inference.reliance import mean_support


@pytest.fixture(scope="module")
def refined():
    """Only the last state tells the label, and the graph has no arc to say so."""
    rng = np.random.default_rng(0)
    label, noise, telling = (
        rng.integers(2, size=150),
        rng.integers(2, size=(150, 4)),
        rng.integers(2, size=(150, 4)),
    )
    telling[:, -1] = label
    columns = {"id": np.repeat(range(150), 4), "t": np.tile(range(4), 150), "y": np.repeat(label, 4)}
    X, y = bd.read_sequences(
        pl.DataFrame(columns | {"noise": noise.ravel(), "end": telling.ravel()}), labels=["y"]
    )
    model = bd.CTBNClassifier(structure={"noise": ["y"]}).fit(X, y)
    assert model.refined_
    return model, X


def test_a_refined_model_is_not_said_to_predict_from_its_graph(refined):
    model, X = refined
    diagram = diagram_of(model)
    assert re.match(
        r"is predicted (chiefly )?from end ",
        sequence_findings.findings(model.fitted_, diagram, mean_support(model.fitted_.predictor, X))[0].rest,
    )
    assert "more than its graph" in sequence_findings.cautions(model, diagram)[0]
    assert "more than its graph" in model._repr_html_()


def test_support_is_the_mean_explanation(machine, refined):
    for model, X in ((machine.model, machine.X[:4]), (refined[0], refined[1][:4])):
        expected = np.zeros((len(model.features_), len(model.labels_)))
        for index, row in enumerate(model.predict(X).tolist()):
            best = dict(zip(model.labels_, row, strict=True))
            for column, label in enumerate(model.labels_):
                for feature, value in (
                    model.explain(X, index, best | {label: 1 - best[label]}).by_feature().rows()
                ):
                    expected[model.features_.index(feature), column] += value / len(X)
        assert mean_support(model.fitted_.predictor, X) == approx(expected)


def test_findings_quote_a_rate_that_the_data_has():
    # A lamp goes on after 1 or 4 hours, by its kind, and off after 2.
    rows = [
        (i, t, s, k)
        for i, k in enumerate(["fast", "slow"] * 40)
        for w in [1 + 3 * (k == "slow")]
        for t, s in ((0, "off"), (w, "on"), (w + 2, "off"))
    ]
    X, y = bd.read_sequences(pl.DataFrame(rows, ["id", "t", "lamp", "kind"], orient="row"), labels=["kind"])
    model = bd.CTBNClassifier("hc-bic", structure="naive").fit(X, y)
    assert " ".join(sequence_findings.findings(model.fitted_, diagram_of(model))[0]) == (
        "kind shows in the behaviour of lamp. In training, lamp's rate from “off” to “on” was 4 times as "
        "high when kind was fast as when it was slow."
    )
