import copy
import warnings

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

t = pl.col("t")


@pytest.fixture(scope="module")
def steps():
    """A signal that steps up at 8 or at 11."""
    ids, times = np.repeat(np.arange(40), 24), np.tile(np.arange(24.0), 40)
    x = 2.0 * (times > 8 + 3 * (ids % 2)) + np.random.default_rng(0).normal(0, 0.3, len(ids))
    return pl.DataFrame({"id": ids, "t": times, "x": x, "late": ids % 2})


@pytest.fixture(scope="module")
def model(steps, tmp_path_factory):
    path = tmp_path_factory.mktemp("timing") / "model.json"
    bd.CTBNClassifier(n_jobs=1).fit(*bd.read_sequences(steps, id="id", time="t", labels=["late"])).save(path)
    return bd.load(path)


@pytest.mark.parametrize(
    ("change", "finished", "words"),
    [
        (lambda rows: rows.with_columns(t * 1000), True, r"last longer .*at most 23\)"),
        (lambda rows: rows.with_columns(t / 60), False, "rows closer together"),
        (lambda rows: rows.filter(t % 2 == 0), True, r"longer step .*at most 1\)"),
        (lambda rows: rows.filter(~t.is_between(5, 12)), False, "longer step"),
        (lambda rows: rows.filter(t < 6), True, "end sooner .*finished=False"),
        (lambda rows: rows.filter(t == 0), True, "end sooner"),
    ],
)
def test_prediction_warns_of_another_timing(model, steps, change, finished, words):
    for method in (model.predict, model.predict_proba_over_time, model.explain):
        with pytest.warns(UserWarning, match=f"100% of the sequences .*{words}"):
            method(change(steps), finished=finished)


def test_beginnings_and_a_later_clock_are_not_warned_of(model, steps):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(steps.with_columns(t + 1e9))
        for rows in (1, 6, 15):
            model.predict(steps.filter(t < rows), finished=False)


def test_partial_fit_does_not_pretend_to_teach_trend_states(model, steps):
    higher, model = steps.with_columns(pl.col("x") + 50), copy.deepcopy(model)
    with pytest.warns(UserWarning, match="partial_fit does not update"):
        model.partial_fit(higher, ["late"])
    with pytest.warns(UserWarning, match="outside the training range"):
        model.predict(higher)
