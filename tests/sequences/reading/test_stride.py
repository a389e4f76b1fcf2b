"""Windows that overlap: how they are cut, and that validation keeps them apart."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.sequences.data.overlap import Overlaps


def plain_windows(times, window, stride):
    """Each window as (time, row whose states hold) pairs, for a recording that begins at 0."""
    found, start = [], 0
    while start <= times[-1]:
        rows = [(time, row) for row, time in enumerate(times) if start <= time < start + window]
        if not rows or rows[0][0] > start:
            rows.insert(0, (start, sum(time < start for time in times) - 1))
        if times[-1] < start + window:
            return [*found, rows]
        found.append([*rows, (start + window, rows[-1][1])])
        start += stride
    return found


@given(
    recordings=st.lists(st.lists(st.integers(0, 7), max_size=8), min_size=1, max_size=3),
    window=st.integers(1, 9),
    stride=st.integers(1, 9),
)
def test_windows_match_a_plain_twin(recordings, window, stride):
    times = [np.cumsum([0, *steps]).tolist() for steps in recordings]
    rows = [(id, time / 10, row) for id, own in enumerate(times) for row, time in enumerate(own)]
    table = pl.DataFrame(rows, ["id", "t", "row"], orient="row")
    X, _ = bd.read_sequences(table, id="id", window=window / 10, stride=stride / 10)
    found = [list(zip(np.rint(10 * X[i].times), X[i].frame["row"], strict=True)) for i in range(len(X))]
    assert found == [cut for own in times for cut in plain_windows(own, window, stride)]
    assert X.overlap == (window - 1) // stride


def test_a_stride_of_dates_is_remembered_and_needs_a_window():
    table = {"time": [f"2024-01-01 0{hour}:00" for hour in range(6)], "x": list("ababab")}
    X, _ = bd.read_sequences(table, window="2h", stride="30min")
    assert len(X) == 8 and X.overlap == 3 and len(bd.CTBN().fit(X).read(table)[0]) == 8
    with pytest.raises(bd.DataError, match="needs a length of time"):
        bd.read_sequences(table, stride="1h")
    with pytest.raises(bd.DataError, match="times the stride"):
        bd.read_sequences(table, window="10d", stride="1s")


@pytest.fixture(scope="module")
def meaningless():
    """Windows of noise, with labels that say nothing about it but last a while."""
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.permutation(np.arange(40) % 2), 30)
    table = {"t": np.arange(1200), "x": rng.integers(25, size=1200), "y": labels}
    with pytest.warns(bd.DataWarning, match="a label changes"):
        return bd.read_sequences(table, labels="y", window=24, stride=2)


def test_evaluate_does_not_learn_noise_through_overlaps(meaningless):
    X, y = meaningless
    with pytest.warns(bd.DataWarning, match="The windows overlap, so runs"):
        kept_apart = bd.evaluate(X, y, "hc-bic", structure="naive").summary["mean_accuracy"][0]
    unaware = bd.read_sequences(X.to_frame(y), id="window", labels="y")
    assert (
        kept_apart < 0.65
        and bd.evaluate(*unaware, "hc-bic", structure="naive").summary["mean_accuracy"][0] > 0.9
    )


def test_other_splits_are_kept_apart_too(meaningless):
    X, y = meaningless
    with pytest.warns(bd.DataWarning, match="The windows overlap"):
        held_out = bd.evaluate(X, y, "hc-bic", test_size=0.25).predictions["hc-bic"]["window"]
    assert held_out.to_list() == X.ids[-len(held_out) :].tolist()
    with pytest.raises(bd.DataError, match="Every training window of a fold overlaps"):
        bd.evaluate(X, y, "hc-bic", folds=np.arange(len(X)) % 2)


def test_inner_validation_does_not_learn_noise_through_overlaps(meaningless):
    X, y = meaningless
    rng = np.random.default_rng(1)
    new = {"t": np.arange(2400), "x": rng.integers(25, size=2400)}
    assert bd.CTBNClassifier().fit(X, y).predict_table(new)["probability"].mean() < 0.7


def test_windows_of_two_recordings_never_overlap():
    table = {"id": ["a:1"] * 9 + ["a"] * 9, "t": [*range(9)] * 2, "x": [0, 1] * 9}
    X, _ = bd.read_sequences(table, id="id", window=4, stride=2)
    assert X.ids[Overlaps.of(X).apart(np.arange(8), np.array([3]))].tolist() == [
        *("a:1:0", "a:1:1"),
        *("a:0", "a:1", "a:2", "a:3"),
    ]
