"""A fitted model is a value: it outlives changes to its estimator, and needs no scikit-learn."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError

import bayesdial as bd

SAVED = Path(__file__).parents[2] / "saved_models"


@pytest.fixture(scope="module")
def data():
    return bd.random_model(3, 2, 1, bridge_density=1, random_state=0).sample(40, 5, random_state=0)


def test_an_unfitted_estimator_holds_no_value():
    with pytest.raises(NotFittedError):
        bd.CTBN().fitted_  # noqa: B018


def test_more_training_makes_a_new_value_and_leaves_the_old_one(data):
    X, y = data
    model = bd.CTBNClassifier("hc-bic").fit(X[:20], y[:20])
    first, answers = model.fitted_, model.predict_table(X)
    model.partial_fit(X[20:], y[20:])
    assert not model.predict_table(X).equals(answers)
    assert_frame_equal(first.predict_table(X), answers)
    assert (first.training.n_sequences, model.n_sequences_) == (20, 40)
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.network = model.network_


def test_a_fit_that_fails_leaves_the_last_model(data):
    X, y = data
    model = bd.CTBNClassifier("hc-bic").fit(X, y)
    before = model.fitted_
    with pytest.raises(bd.DataError):
        model.set_params(structure={"C1": ["X1"]}).fit(X, y)
    assert model.fitted_ is before


def test_setting_a_fitted_attribute_makes_a_new_value():
    model, other = (bd.random_model(3, 2, 0, random_state=seed) for seed in (0, 1))
    first = model.fitted_
    model.time_unit_, model.network_ = "hours", other.network_
    assert model.sample(1, 1, 0).time_unit == "hours" and first.training.time_unit is None
    assert_frame_equal(model.parameters(), other.parameters())


def test_first_states_can_be_switched_off_after_the_fit(data):
    # A random model's first states are uniform, so three binary features are worth 3 log(1/2).
    model = bd.random_model(3, 2, 0, random_state=0)
    with_first_states = model.score_samples(data[0])
    without = model.set_params(initial_state=False).score_samples(data[0])
    np.testing.assert_allclose(with_first_states - without, 3 * np.log(0.5))


def test_a_value_predicts_without_scikit_learn(tmp_path):
    program = """
import sys
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.storage.model_file import read_model

model, rows, output = sys.argv[1:]
FittedClassifier.from_dict(read_model(model)[1]).predict_table(rows).write_csv(output)
assert "sklearn" not in sys.modules
"""
    files = [SAVED / "classifier-format-1.json", SAVED / "sequences.csv", tmp_path / "out.csv"]
    subprocess.run([sys.executable, "-c", program, *files], check=True)
    assert_frame_equal(pl.read_csv(files[-1]), pl.read_csv(SAVED / "classifier-format-1.csv"), rel_tol=1e-9)
