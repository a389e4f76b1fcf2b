from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from drifting import PARENTS, jumping, sensors
from scipy import sparse, stats

import bayesdial as bd
from bayesdial.sequences.drift.detection import DriftFinding, drifted
from bayesdial.sequences.drift.tables import Residuals, units_of


@pytest.fixture(scope="module")
def model():
    return bd.CTBNClassifier(structure=PARENTS, learner="hc-bic").fit(*jumping(200, 0))


@pytest.fixture(scope="module")
def rig():
    return bd.CTBNClassifier("hc-bic").fit(sensors(200, 0), "worn")


def marked(table):
    return dict(table.filter("drifted")["node", "reason"].rows())


def test_only_the_changed_node_is_named_with_labels_and_without(model):
    X, y = jumping(100, 1, X1=["C1"])
    assert model.drift(X, y).columns == ["node", "p_value", "drifted"]
    assert model.drift(X, y)["node", "drifted"].rows() == [
        ("X1", True),
        ("X2", False),
        ("X3", False),
        ("C1", False),
    ]
    assert model.drift(X)["node", "drifted"].rows() == [("X1", True), ("X2", False), ("X3", False)]


def test_another_mix_of_classes_is_the_drift_of_the_label_alone(model):
    X, y = jumping(200, 2)
    kept = (y["C1"] == 1).to_numpy() | (np.arange(200) % 8 == 0)
    assert marked(model.drift(X[kept], y.filter(kept), reasons=True)) == {"C1": "has other frequencies"}


def p_of_counts(old, new, groups=None):
    """The test of one rate, from each sequence's jumps in one unit of time."""
    units = units_of(np.arange(len(new)) if groups is None else groups, np.ones(len(new)))
    events, exposure = sparse.csr_array(new[:, None].astype(float)), sparse.csr_array(np.ones((len(new), 1)))
    totals = np.array([[old.sum() + new.sum()]], float), np.array([len(old) + len(new)], float)
    return Residuals.of(events, exposure, *totals, units).p_value(0.0)


def test_regular_counts_get_the_p_value_of_the_poisson_score_test():
    # 460 of 1,260 jumps fall in a third of the time: 40 too many, with a variance of 280.
    new = np.tile([5, 4, 5, 4, 5], 20)
    assert p_of_counts(np.full(200, 4), new) == pytest.approx(stats.f.sf(40**2 / 280, 1, 99))


def test_counts_that_vary_more_than_markov_ones_raise_no_more_alarms():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(2, 10, (200, 200)))
    alarms = np.mean([p_of_counts(own[:140], own[140:]) < 0.1 for own in counts])
    assert 0.04 < alarms < 0.17


def test_copies_of_a_sequence_count_once_if_they_are_grouped_or_neighbours():
    rng = np.random.default_rng(0)
    old, new = rng.poisson(rng.gamma(2, 10, 2000)), np.repeat([12, 50, 8, 41, 19, 33, 15, 46, 22, 29], 10)
    order = rng.permutation(100)
    assert p_of_counts(old, new[order]) < 1e-4
    assert p_of_counts(old, new[order], order // 10) > 0.05
    assert p_of_counts(old, new) > 0.05


def with_long_pauses(count, seed, **changed):
    """One gap in a hundred is a thousand times as long."""
    (X, y), rng = jumping(count, seed, **changed), np.random.default_rng(seed)
    gaps = np.diff(X.times, prepend=0).clip(0) * rng.choice([1, 1000], len(X.times), p=[0.99, 0.01])
    return replace(X, times=gaps.cumsum()), y


def test_rare_long_pauses_are_no_drift_and_hide_none():
    model = bd.CTBNClassifier(structure=PARENTS, learner="hc-bic").fit(*with_long_pauses(100, 0))
    steady = model.drift(*with_long_pauses(400, 1), batch_size=50)
    assert steady.filter("drifted")["batch"].n_unique() <= 1
    assert marked(model.drift(*with_long_pauses(100, 2, X3=[]), reasons=True)).keys() == {"X3"}


def test_a_few_sequences_that_lack_the_longest_pauses_are_no_drift():
    def with_returns(count, seed, share):
        """This `share` of the sequences end with a row long after the others."""
        X, y = with_long_pauses(count, seed)
        gaps = np.diff(X.times, prepend=0)
        gaps[X.offsets[1:][: round(share * count)] - 1] *= 10_000
        return replace(X, times=gaps.cumsum()), y

    model = bd.CTBNClassifier(structure=PARENTS, learner="hc-bic").fit(*with_returns(200, 0, 0.1))
    # Of 20 sequences, none has such an end with a chance of 0.12. Of 100, that is no longer chance.
    assert marked(model.drift(*with_returns(20, 1, 0), reasons=True)) == {}
    assert set(marked(model.drift(*with_returns(100, 1, 0), reasons=True)).values()) == {"jumps more often"}


def test_each_batch_is_tested_alone_and_a_small_rest_joins_the_last(model):
    X, y = jumping(63, 1)
    table = model.drift(X, y, batch_size=30)
    assert table["batch"].to_list() == [1] * 4 + [2] * 4
    assert table.filter(batch=2).drop("batch").equals(model.drift(X[30:], y[30:]))


def test_holm_s_rule():
    findings = {node: DriftFinding(p, "") for node, p in enumerate([0.04, 0.012, 0.016, 0.03])}
    assert drifted(findings, 0.05) == [1, 2]


def test_a_small_offset_shows_beside_the_other_sensors(rig):
    # The offset is a seventh of the sensor's own spread.
    batch = sensors(60, 1).with_columns(pl.col("power") - 0.3)
    assert marked(rig.drift(batch, "worn", reasons=True)) == {"power": "reads lower"}
    assert marked(rig.drift(batch, reasons=True)) == {"power": "reads lower"}
    assert marked(rig.drift(sensors(60, 1), "worn", reasons=True)) == {}


def test_spikes_outside_the_range_and_new_states_are_noticed(rig, model):
    spiked = sensors(60, 1).with_columns(heat=pl.when(pl.col("t") == 7).then(1e3).otherwise("heat"))
    assert marked(rig.drift(spiked, "worn", reasons=True))["heat"] == "has left its range"
    dead = sensors(30, 1).with_columns(heat=pl.lit(None, pl.Float64))
    assert marked(rig.drift(dead, "worn", reasons=True)) == {"heat": "has missing values"}
    X, y = jumping(50, 1)
    renamed = replace(X, frame=X.frame.with_columns(pl.col("X3").replace(2, 7)))
    assert marked(model.drift(renamed, y, reasons=True)) == {"X3": "has new states"}


def test_a_saved_model_finds_the_same(rig, tmp_path):
    rig.save(tmp_path / "model.json")
    batch = sensors(30, 1, offset=0.05)
    assert bd.load(tmp_path / "model.json").drift(batch, "worn").equals(rig.drift(batch, "worn"))


def test_partial_fit_warns_of_drift_only(recwarn):
    model = bd.CTBNClassifier(structure=PARENTS, learner="hc-bic").fit(*jumping(100, 0))
    model.partial_fit(*jumping(100, 1))
    assert not recwarn.list
    with pytest.warns(bd.DataWarning, match="drift in 'X3'.*use adapt"):
        model.partial_fit(*jumping(100, 2, X3=[]))


def test_what_cannot_be_tested_is_refused(model):
    X, _ = jumping(10, 0)
    with pytest.raises(bd.DataError, match="takes 5 sequences"):
        model.drift(X[:4])
    with pytest.raises(bd.DataError, match="level is 5"):
        model.drift(X, level=5)
    with pytest.raises(bd.DataError, match="batch size is 2"):
        model.drift(X, batch_size=2)
    with pytest.raises(bd.DataError, match="not fitted to data"):
        bd.random_model(3, 3, 1).drift(X)


def test_a_stuck_sensor_is_not_blamed_on_its_child():
    model = bd.CTBNClassifier("hc-bic", {"power": ["heat"]}).fit(sensors(200, 0), "worn")
    stuck = sensors(100, 1).with_columns(heat=0.0)
    assert marked(model.drift(stuck, "worn", reasons=True)).keys() == {"heat"}


def leaking(count, seed, shares, off=()):
    """Each step of a leak lowers a, b and c, and raises d. Sensors that are `off` read one step low."""
    rng, ids = np.random.default_rng(seed), np.arange(count).repeat(2)
    load, leak = rng.normal(0, 30, count)[ids], rng.choice(3, count, p=shares)[ids]
    steps = {"a": -8, "b": -8, "c": -8, "d": 8, "e": 0, "f": 0, "g": 0}
    readings = {
        name: load + step * leak - 8 * (name in off) + rng.normal(size=len(ids))
        for name, step in steps.items()
    }
    return pl.DataFrame({"id": ids, "t": np.arange(len(ids)) % 2, **readings, "leak": leak})


@pytest.mark.parametrize("labels", ["leak", None])
def test_a_dead_sensor_is_not_blamed_on_those_that_it_predicted(labels):
    def with_twins(count, seed):
        """The level of the twins is skewed, so a typical value is a poor stand-in for a missing one."""
        rng = np.random.default_rng(seed + 10)
        left, right = rng.exponential(50, count).repeat(2) + rng.normal(size=(2, 2 * count))
        return leaking(count, seed, [0.5, 0.25, 0.25]).with_columns(left=left, right=right)

    model = bd.CTBNClassifier("hc-bic", {}).fit(with_twins(300, 0), "leak")
    dead = with_twins(400, 1).with_columns(right=pl.lit(None, pl.Float64))
    assert marked(model.drift(dead, labels, reasons=True)) == {"right": "has missing values"}


def test_of_two_camps_of_sensors_the_smaller_is_blamed():
    model = bd.CTBNClassifier("hc-bic", {}).fit(leaking(300, 0, [0.5, 0.25, 0.25]), "leak")
    for seed in range(1, 6):
        found = model.drift(leaking(60, seed, [0.5, 0.25, 0.25], off="abc"), "leak", reasons=True)
        assert marked(found) == dict.fromkeys("abc", "reads lower")


def test_without_labels_faulty_sensors_do_not_pass_for_another_class():
    model = bd.CTBNClassifier("hc-bic", {}).fit(leaking(300, 0, [0.5, 0.25, 0.25]), "leak")
    with pytest.warns(bd.DataWarning, match="a sound sensor can be marked"):
        found = model.drift(leaking(60, 1, [0.5, 0.25, 0.25], off="abc"), reasons=True)
    assert marked(found) == dict.fromkeys("abc", "reads lower")
    assert marked(model.drift(leaking(60, 2, [0.2, 0.2, 0.6]), reasons=True)) == {}
