"""What a report says of a sequence model."""

import re

import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.sequences import findings as sequence_findings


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
    model, _ = refined
    diagram = diagram_of(model)
    assert re.match(
        r"is predicted (chiefly )?from end ",
        sequence_findings.findings(model.fitted_, diagram)[0].rest,
    )
    assert "more than its graph" in sequence_findings.cautions(model, diagram)[0]
    assert "more than its graph" in model._repr_html_()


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
        "kind is predicted from lamp (100% of the evidence). In training, lamp's rate from “off” to “on” was "
        "4 times as high when kind was fast as when it was slow."
    )
