from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from drifting import PARENTS, jumping, sensors
from polars.testing import assert_frame_equal

import bayesdial as bd

SAVED = Path(__file__).parents[2] / "saved_models" / "adapted-format-2.json"


def started(**settings):
    return bd.CTBNClassifier("hc-shrinkage", **settings).fit(*jumping(150, 0))


def counted(parents, *batches):
    """The model with these parents that has counted just these batches."""
    tables = [
        X.to_frame(y).with_columns(id=pl.col("id").cast(int) + 1000 * n) for n, (X, y) in enumerate(batches)
    ]
    return bd.CTBNClassifier("hc-shrinkage", structure=parents).fit(pl.concat(tables), ["C1"])


def test_a_changed_node_starts_again_and_the_others_keep_all_their_data():
    batches = [jumping(100, 1), jumping(100, 2, X3=["C1"]), jumping(100, 3, X3=["C1"])]
    model = started()
    for batch in batches:
        assert model.adapt(*batch) is model
    parents = PARENTS | {"X3": ["C1"]}
    assert model.changes_["batch", "node"].rows() == [(2, "X3")]
    assert model.parents_ == parents
    assert_frame_equal(model.rates("X3"), counted(parents, *batches[1:]).rates("X3"))
    assert_frame_equal(model.rates("X2"), counted(parents, jumping(150, 0), *batches).rates("X2"))
    assert model.fitted_.usual_duration == pytest.approx(
        counted(parents, *batches).fitted_.usual_duration, 0.02
    )


def test_a_change_too_small_for_one_batch_is_found_in_several():
    model = bd.CTBNClassifier("hc-bic", structure=PARENTS).fit(*jumping(1000, 0))
    alarms = []
    for seed in range(1, 9):
        X, y = jumping(20, seed)
        slower = replace(X, times=X.times * 1.12)
        alarms.append(model.drift(slower, y)["drifted"].any())
        model.adapt(slower, y)
    assert not any(alarms[: model.changes_["batch"].min()])
    assert set(model.changes_["reason"]) == {"jumps less often"}


def test_saving_between_batches_changes_nothing_and_memory_is_bounded(tmp_path):
    kept, reloaded, path = started(), started(), tmp_path / "model.json"
    for seed in range(1, 5):
        batch = jumping(30, seed, X1=["C1"])
        kept.adapt(*batch, memory=50)
        reloaded.adapt(*batch, memory=50).save(path)
        reloaded = bd.load(path)
    assert_frame_equal(reloaded.parameters(), kept.parameters())
    assert reloaded.changes_.rows() == kept.changes_.rows() != []
    assert (len(reloaded.fitted_.stream.recent.sequences), reloaded.n_sequences_) == (50, 270)


def test_the_children_of_a_column_that_has_gone_keep_their_data():
    model, (X, y) = started(required_arcs=[("X1", "X2")], bins={"X1": "states"}), jumping(30, 1)
    with pytest.warns(bd.DataWarning, match="no longer has 'X1'"):
        model.adapt(X.to_frame(y).drop("X1"), ["C1"])
    assert model.features_ == ["X2", "X3"]
    assert_frame_equal(model.rates("X2"), counted({}, jumping(150, 0), (X, y)).rates("X2"))


def test_a_new_column_is_kept_only_if_it_bears_on_a_label():
    X, y = jumping(100, 0)
    model = bd.CTBNClassifier("hc-shrinkage").adapt(replace(X, frame=X.frame[["X2"]]), y)
    X, y = jumping(100, 1)
    model.adapt(X, y)
    assert model.features_ == ["X2", "X1"]
    assert model.parents_["X1"] == ["C1"]
    assert model.changes_.rows() == [(2, "X1", "is new")]
    assert_frame_equal(model.rates("X1"), counted(PARENTS, (X, y)).rates("X1"))


def test_a_column_that_the_user_left_out_stays_out():
    X, y = bd.read_sequences(sensors(40, 0), labels=["worn"], features=["heat"])
    assert bd.CTBNClassifier("hc-bic").fit(X, y).adapt(sensors(60, 1), ["worn"]).features_ == ["heat"]


def test_the_column_of_groups_is_no_new_feature(tmp_path):
    def with_runs(seed):
        return sensors(60, seed).with_columns(run=pl.col("id") % 5 + 10 * pl.col("worn"))

    X, y = bd.read_sequences(with_runs(0), labels=["worn", "run"])
    bd.CTBNClassifier().fit(X, y["worn"], groups=y["run"]).save(tmp_path / "model.json")
    assert bd.load(tmp_path / "model.json").adapt(with_runs(1), "worn").features_ == ["flow", "heat", "power"]


def test_new_states_are_learned():
    X, y = jumping(60, 1)
    model = started().adapt(replace(X, frame=X.frame.with_columns(pl.col("X1").replace(2, 7))), y)
    assert model.states_["X1"] == ["0", "1", "2", "7"]


def test_cuts_and_the_refinement_follow_a_sensor_that_is_off(tmp_path):
    model, later = bd.CTBNClassifier().fit(sensors(100, 0), "worn"), sensors(100, 2, offset=1.0)
    with pytest.warns(bd.DataWarning, match="outside the training range"):
        assert model.score(later, "worn") < 0.7
    batch = sensors(60, 1, offset=1.0)
    model.adapt(batch, "worn")
    assert model.changes_["node"].to_list() == ["flow"]
    assert model.score(later, "worn") > 0.97
    cuts = model.network_.schema.features[0].cuts
    assert cuts[len(cuts) // 2] == pytest.approx(batch["flow"].median(), abs=0.05)
    assert not model.drift(later, "worn")["drifted"].any()
    assert (model.anomalies(later)["p_value"] < 0.05).mean() < 0.2

    with pytest.warns(bd.DataWarning, match="no longer has 'heat'"):
        model.adapt(sensors(20, 3, offset=1.0).drop("heat"), "worn").save(tmp_path / "model.json")
    assert bd.load(tmp_path / "model.json").score(later.drop("heat"), "worn") > 0.97


def test_a_network_without_labels_adapts():
    model = bd.CTBN("hc-shrinkage").fit(jumping(100, 0)[0]).adapt(jumping(100, 1, X3=["X2"])[0])
    assert model.changes_["node"].to_list() == ["X3"]
    assert model.parents_["X3"] == ["X2"]


def test_a_refused_batch_leaves_the_model_as_it_was():
    model, (X, y) = started(), jumping(30, 1)
    before = model.fitted_
    with pytest.raises(bd.DataError, match="never saw"):
        model.adapt(X, y + 5)
    with pytest.raises(bd.DataError, match="none of the model's features"):
        model.adapt(replace(X, frame=X.frame.rename(lambda name: f"new {name}")), y)
    with pytest.raises(bd.DataError, match="memory is 3"):
        model.adapt(X, y, memory=3)
    assert model.fitted_ is before


def test_a_model_of_format_1_adapts():
    model = bd.load(SAVED.with_name("network-format-1.json"))
    X = model.sample(100, random_state=0)
    model.adapt(X).adapt(replace(X, times=X.times / 5))
    assert model.changes_["batch", "node"].rows() == [(2, "door"), (2, "light")]


def test_a_saved_stream_goes_on():
    model = bd.load(SAVED).adapt(sensors(30, 5, offset=1.0), "worn")
    assert model.changes_["batch", "node"].rows() == [(1, "flow")]
    assert np.array_equal(model.fitted_.stream.recent.sequences.lengths, [8] * 60)


def test_sequences_that_come_again_count_once(tmp_path):
    model, (X, y) = started(), jumping(60, 1)
    model.adapt(X[:40], y[:40]).save(tmp_path / "model.json")
    model = bd.load(tmp_path / "model.json")
    with pytest.warns(bd.DataWarning, match="40 sequences are left out"):
        model.adapt(X[:40], y[:40])
    with pytest.warns(bd.DataWarning, match="20 sequences are left out"):
        model.adapt(X[20:], y[20:])
    assert_frame_equal(model.rates("X2"), counted(PARENTS, jumping(150, 0), (X, y)).rates("X2"))


def test_short_sequences_that_are_alike_by_chance_all_count():
    def short(seed):
        states = np.random.default_rng(seed).integers(2, size=200)
        return pl.DataFrame({"id": np.arange(200) // 4, "t": np.arange(200) % 4, "x": states})

    assert bd.CTBN("hc-bic").adapt(short(0)).adapt(short(1)).n_sequences_ == 100


def test_a_sensor_that_has_died_is_named_in_a_batch_as_large_as_training():
    model = bd.CTBNClassifier("hc-bic").fit(sensors(60, 0), "worn")
    model.adapt(sensors(60, 1).with_columns(heat=pl.lit(None, pl.Float64)), "worn")
    assert model.changes_.rows() == [(1, "heat", "has missing values")]
