"""Rates are right, or come with a warning, whatever the scale of time."""

import warnings

import numpy as np
import polars as pl
import pytest

import bayesdial as bd


def rate(model, state):
    return model.rates("x").filter(pl.col("from").cast(pl.String) == state)["rate"].item()


def test_steps_of_a_millionth_among_spans_of_a_billion():
    count = 10_000
    table = {"id": np.arange(3 * count) // 3, "t": [0, 1e-6, 1e9] * count, "x": ["a", "b", "b"] * count}
    model = bd.CTBN("hc-bic", estimate="ml").fit(bd.read_sequences(table)[0])
    assert rate(model, "a") == pytest.approx(1e6, rel=1e-3)


def test_a_brief_state_beside_a_long_one():
    count = 5000
    table = {"id": np.arange(3 * count) // 3, "t": [0, 1e-3, 1e9] * count, "x": ["a", "b", "a"] * count}
    model = bd.CTBN().fit(bd.read_sequences(table)[0])
    assert rate(model, "a") == pytest.approx(1000, rel=0.01)
    assert rate(model, "b") == pytest.approx(1e-9, rel=0.01)


@pytest.mark.parametrize(
    ("learner", "factor", "warns"),
    [
        ("hc-bde", 1000, True),
        ("hc-bic", 1e-9, True),
        ("hc-bde", 1, False),
        ("hc-bic", 1000, False),
        ("auto", 1e-9, False),
    ],
)
def test_tau_out_of_scale_is_named(learner, factor, warns):
    table = (
        bd.random_model(3, 3, 1, random_state=0).sample_table(20, 10, 0).with_columns(pl.col("t") * factor)
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bd.CTBNClassifier(learner).fit(*bd.read_sequences(table, labels="C1"))
    assert any("--tau" in str(warning.message) for warning in caught) == warns
