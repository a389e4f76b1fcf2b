from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats

import bayesdial as bd
from bayesdial.sequences.model.noise import Noise

RATE = 2.0


@pytest.fixture(scope="module")
def cycles():
    """Two independent features that go 0 → 1 → 2 → 0, and a label that is always 0."""
    network = bd.random_model(2, 3, 1, 4, structure={}).network_
    rates = RATE * np.roll(np.eye(3), 1, axis=1)[None]
    tables = (*network.tables[:2], np.array([[1.0, 0, 0, 0]]))
    return bd.CTBNClassifier().adopt(replace(network, rates=(rates, rates), tables=tables))


def jumps_of(table, feature):
    """Each jump's step round the cycle, and the wait before it."""
    changed = (pl.col(feature) != pl.col(feature).shift()).over("id").fill_null(True)
    steps = table.filter(changed).select(
        step=pl.col(feature).cast(pl.Int64).diff().over("id") % 3, wait=pl.col("t").diff().over("id")
    )
    return steps.drop_nulls()


def test_a_share_of_labels_is_uniform(cycles):
    labels = cycles.sample(8000, 0, 0, noise=0.4)[1]["C1"].to_numpy()
    assert np.bincount(labels) / 8000 == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.015)


@pytest.mark.parametrize("start", [None, {"X1": 0}])
def test_a_share_of_jumps_goes_anywhere_else_at_the_same_pace(cycles, start):
    jumps = jumps_of(cycles.sample_table(10, 1000, 0, start=start, noise=0.4), "X1")
    assert (jumps["step"] == 2).mean() == pytest.approx(0.2, abs=0.01)
    assert stats.kstest(jumps["wait"], "expon", (0, 1 / RATE)).pvalue > 0.001


@pytest.mark.parametrize("start", [None, {"X1": 0}])
def test_waits_have_normal_noise_whatever_other_features_do(cycles, start):
    deviation = 0.5
    waits = jumps_of(cycles.sample_table(10, 1000, 0, start=start, time_noise=deviation), "X1")["wait"]
    # Noise e below -w is turned, which adds 2|e|; and E[|e|; e < -w] is the deviation times φ(w / deviation).
    turned, _ = integrate.quad(
        lambda w: RATE * np.exp(-RATE * w) * 2 * deviation * stats.norm.pdf(w / deviation), 0, np.inf
    )
    assert waits.min() > 0
    assert waits.mean() == pytest.approx(1 / RATE + turned, abs=0.02)


def test_noisy_waits_follow_a_parent_that_moves():
    network = bd.random_model(2, 2, 0, structure={"X2": ["X1"]}, random_state=0).network_
    only_under_state_1 = np.array([0.0, 5.0])[:, None, None] * (1 - np.eye(2))
    model = bd.CTBN().adopt(replace(network, rates=(network.rates[0], only_under_state_1)))
    table = model.sample_table(1, 500, 0, time_noise=0.1)
    parent_before_jumps = table["X1"].shift().filter(table["X2"] != table["X2"].shift())
    assert len(parent_before_jumps) > 300 and set(parent_before_jumps) == {1}


def test_jumps_that_are_ruled_out_stay_so(cycles):
    rates = cycles.network_.rates[0] * np.array([1, 1, 0])[:, None]
    network = replace(cycles.network_, rates=(rates, rates), allowed=(rates[0] > 0,) * 2)
    assert Noise(0.5).mixed_into(network).rates[0] == pytest.approx(rates)


@pytest.mark.parametrize("bad", [{"noise": 5}, {"noise": "a"}, {"time_noise": -1}, {"time_noise": np.nan}])
def test_bad_noise_is_refused(cycles, bad):
    with pytest.raises(bd.DataError, match="noise is"):
        cycles.sample(1, 1, **bad)


def test_the_command_adds_the_same_noise(cli, cycles, tmp_path):
    cycles.save(tmp_path / "m.json")
    flags = ["--noise", 0.2, "--time-noise", 0.5, "-n", 5, "--duration", 9, "-o", tmp_path / "a.parquet"]
    assert cli("simulate", "--model", tmp_path / "m.json", *flags).status == 0
    expected = cycles.sample_table(5, 9, np.random.default_rng(0), noise=0.2, time_noise=0.5)
    assert pl.read_parquet(tmp_path / "a.parquet").equals(expected)
