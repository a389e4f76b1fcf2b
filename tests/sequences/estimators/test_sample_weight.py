"""A weight of 2 gives the estimates of the sequence given twice."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import bayesdial as bd

COUNT = 30
X, Y = bd.random_model(3, 3, 2, bridge_density=0.4, feature_density=0.3, random_state=1).sample(COUNT, 6, 1)
whole_weights = st.lists(st.integers(0, 3), min_size=COUNT, max_size=COUNT).filter(any).map(np.array)


def assert_same_estimates(ours, theirs):
    assert ours.parents_ == theirs.parents_
    assert_frame_equal(ours.parameters(), theirs.parameters(), rel_tol=1e-6)


@pytest.mark.parametrize("learner", ["auto", "hc-bic", "hc-bde", "ctpc"])
@settings(max_examples=5)
@given(weights=whole_weights)
def test_whole_weights_are_copies(learner, weights):
    copies = np.repeat(np.arange(COUNT), weights)
    groups = copies if weights.astype(bool).sum() > 1 else None
    assert_same_estimates(
        bd.CTBNClassifier(learner).fit(X, Y, sample_weight=weights),
        bd.CTBNClassifier(learner).fit(X[copies], Y[copies], groups=groups),
    )
    assert_same_estimates(bd.CTBN(learner).fit(X, sample_weight=weights), bd.CTBN(learner).fit(X[copies]))


def test_fractional_weights_are_kept_through_a_file(tmp_path):
    rows = {"id": [1, 1, 1, 2, 2, 2], "t": [0, 1, 4, 0, 3, 8], "lamp": ["off", "on", "on"] * 2}
    lamps, _ = bd.read_sequences(pl.DataFrame(rows))
    bd.CTBN(estimate="ml").fit(lamps, sample_weight=[0.5, 0.25]).save(tmp_path / "model.json")
    model = bd.load(tmp_path / "model.json")
    assert model.rates("lamp")["rate"][0] == pytest.approx((0.5 + 0.25) / (0.5 * 1 + 0.25 * 3))
    assert model.sample(1).durations[0] == pytest.approx((0.5 * 4 + 0.25 * 8) / 0.75)
    model.partial_fit(lamps, sample_weight=[1.5, 0])
    assert model.rates("lamp")["rate"][0] == pytest.approx((2 + 0.25) / (2 * 1 + 0.25 * 3))


def test_a_class_with_no_weight_is_left_out():
    y = np.array(["a", "b", "c"] * 10)
    model = bd.CTBNClassifier("hc-bic").fit(X, y, sample_weight=y != "c")
    assert model.classes_.tolist() == ["a", "b"] and model.n_sequences_ == 20


def test_weights_that_add_up_to_one_get_a_warning():
    with pytest.warns(bd.DataWarning, match="add up to only 1,"):
        bd.CTBN("hc-bic").fit(X, sample_weight=np.full(COUNT, 1 / COUNT))
