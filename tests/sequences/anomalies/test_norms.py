import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import bayesdial as bd
from bayesdial.storage.model_file import write_model

SAVED = Path(__file__).parents[2] / "saved_models"
STEPS = 30


def sensors(count, seed, levels=0.0):
    """A noisy wave, a wandering angle and a switch. `levels` [sequence] are added to the wave."""
    rng, t = np.random.default_rng(seed), np.arange(STEPS, dtype=float)
    columns = {
        "id": np.arange(count).repeat(STEPS),
        "t": np.tile(t, count),
        "wave": 5 + np.sin(t / 3) + rng.normal(0, 0.2, (count, STEPS)) + np.reshape(levels, (-1, 1)),
        "heading": rng.normal(0, 20, (count, STEPS)).cumsum(axis=1) % 360,
        "switch": rng.choice(["on", "off"], (count, STEPS)),
    }
    return bd.read_sequences(pl.DataFrame({k: v.ravel() for k, v in columns.items()}), id="id", time="t")[0]


def changed(X, **columns):
    return replace(X, frame=X.frame.with_columns(**columns))


def network(X, **keywords):
    return bd.CTBN("hc-bic", angles={"heading": "degrees"}).fit(X, **keywords)


@pytest.fixture(scope="module")
def model():
    return network(sensors(300, 0))


@pytest.mark.parametrize("learner", ["hc-bic", "ctpc"])
def test_p_values_of_clean_simulated_data_are_uniform(learner):
    truth = bd.random_model(4, 3, 2, 2, random_state=1)
    model = bd.CTBNClassifier(learner).fit(*truth.sample(1000, 5, random_state=0))
    p_values = model.anomalies(truth.sample(2000, 5, random_state=1)[0])["p_value"]
    # Three standard errors, from both samples.
    assert (p_values < 0.05).mean() == pytest.approx(0.05, abs=0.025)
    assert (p_values < 0.5).mean() == pytest.approx(0.5, abs=0.06)


def test_groups_are_held_out_together():
    def grouped(seed, n_groups, size):
        return sensors(n_groups * size, seed, np.random.default_rng(seed).normal(0, 3, n_groups).repeat(size))

    new, flagged = grouped(99, 300, 1), {True: [], False: []}
    for seed in range(6):
        for together in flagged:
            groups = np.arange(4).repeat(40) if together else None
            found = network(grouped(seed, 4, 40), groups=groups).anomalies(new)
            flagged[together].append((found["p_value"] < 0.05).mean())
    assert np.mean(flagged[True]) < 0.15 < np.mean(flagged[False])


def test_sequences_of_another_network_score_higher():
    truth, other = (bd.random_model(4, 3, 0, random_state=seed) for seed in (1, 2))
    model = bd.CTBN("hc-bic").fit(truth.sample(300, 20, random_state=0))
    scores = [model.anomalies(source.sample(100, 20, random_state=1))["score"] for source in (truth, other)]
    assert roc_auc_score(np.repeat([0, 1], 100), pl.concat(scores)) > 0.95


@pytest.mark.parametrize(
    ("feature", "values", "reasons"),
    [
        ("wave", pl.col("wave") * 10, {"stays too high", "rises too high"}),
        ("wave", pl.lit(5.0), {"is stuck", "moves too little"}),
        ("wave", pl.lit(None), {"is missing"}),
        (
            "wave",
            pl.when(pl.int_range(pl.len()) % STEPS == 3).then(np.inf).otherwise("wave"),
            {"rises too high"},
        ),
        ("heading", pl.lit(90.0), {"is stuck", "moves too little"}),
        ("switch", pl.lit("on"), {"changes state too seldom"}),
        ("switch", pl.lit("jammed"), {"has a state never seen"}),
    ],
)
def test_a_broken_feature_is_flagged_and_named(model, feature, values, reasons):
    found = model.anomalies(changed(sensors(20, 1), **{feature: values}), reasons=True)
    assert found["p_value"].max() < 0.02
    assert set(found["feature"]) == {feature}
    assert set(found["reason"]) <= reasons


def test_short_and_long_sequences_are_each_judged_among_their_like():
    truth = bd.random_model(3, 3, 0, random_state=1)
    tables = [truth.sample_table(400, duration, seed) for seed, duration in enumerate([1, 30])]
    table = pl.concat([tables[0], tables[1].with_columns(pl.col("id") + 400)])
    model = bd.CTBN("hc-bic").fit(bd.read_sequences(table)[0])
    for duration in (1, 30):
        assert (model.anomalies(truth.sample(500, duration, 7))["p_value"] < 0.05).mean() < 0.1


def test_units_change_nothing(model):
    def converted(X):
        return replace(changed(X, wave=pl.col("wave") * 1.8 + 32), times=X.times * 60)

    new = sensors(30, 1)
    other = network(converted(sensors(300, 0)))
    assert other.anomalies(converted(new))["score"].to_numpy() == pytest.approx(
        model.anomalies(new)["score"].to_numpy(), abs=2e-4
    )


def test_a_sequence_is_judged_alone_even_with_one_row(model):
    new = sensors(5, 1)
    assert_frame_equal(model.anomalies(new[3]), model.anomalies(new)[3])
    assert model.anomalies(new.to_frame().head(1)).columns == ["id", "score", "p_value", "feature"]


def test_a_saved_model_answers_alike_and_a_damaged_one_is_refused(model, tmp_path):
    path, new = tmp_path / "model.json", sensors(30, 1)
    model.save(path)
    assert_frame_equal(bd.load(path).anomalies(new), model.anomalies(new))
    saved = json.loads(path.read_text())["model"]
    norms = saved["norms"]
    for damage in (
        {"norms": norms | {"scores": norms["scores"][::-1]}},
        {"norms": norms | {"usual": norms["usual"][:2]}},
        {"ranges": {"wave": [2, 1]}},
        {"ranges": {"switch": [1, 2]}},
    ):
        write_model(path, "CTBN", saved | damage)
        with pytest.raises(bd.DataError, match="damaged"):
            bd.load(path)


def test_a_model_with_nothing_to_compare_with_says_why():
    with pytest.raises(bd.DataError, match=r"format 1.*Fit it again"):
        bd.load(SAVED / "classifier-format-1.json").anomalies(SAVED / "sequences.csv")
    with pytest.raises(bd.DataError, match="takes 10 training sequences, and this model had 4"):
        network(sensors(4, 0)).anomalies(sensors(1, 1))
    with pytest.raises(bd.DataError, match="not fitted to data"):
        bd.random_model(3, random_state=0).anomalies(sensors(1, 1))


def test_ranges_are_those_of_all_training_data():
    first, second = sensors(20, 0), sensors(20, 1, levels=3.0)
    model = network(first)
    assert model.fitted_.ranges.ends == {"wave": (first.frame["wave"].min(), first.frame["wave"].max())}
    model.partial_fit(second)
    assert model.fitted_.ranges.ends == {"wave": (first.frame["wave"].min(), second.frame["wave"].max())}


def test_the_command_writes_the_table_and_counts_the_strange(model, cli, tmp_path):
    model.save(tmp_path / "model.json")
    changed(sensors(3, 1), wave=pl.lit(0.0)).to_frame().write_csv(tmp_path / "new.csv")
    result = cli("anomalies", tmp_path / "model.json", tmp_path / "new.csv", "--reasons")
    table = pl.read_csv(result.out.encode())
    assert table.columns == ["id", "score", "p_value", "feature", "reason"]
    assert table["feature"].to_list() == ["wave"] * 3
    assert "3 of 3 sequences have a p-value under 0.05" in result.err


def test_a_file_of_format_2_keeps_its_norms():
    found = bd.load(SAVED / "anomalies-format-2.json").anomalies(changed(sensors(1, 1), wave=pl.lit(None)))
    # No value was missing in its 40 training sequences, so the share 1 is measured in the least spread.
    assert found.row(0) == (0, 1 / 0.04, 1 / 41, "wave")


def test_a_model_of_visits_knows_a_stuck_switch():
    def switches(count, seed):
        return replace(X := sensors(count, seed), frame=X.frame.select("switch"))

    model = bd.CTBN(observed="visits").fit(switches(200, 0))
    assert (model.anomalies(switches(200, 1))["p_value"] < 0.05).mean() < 0.12
    assert model.anomalies(changed(switches(5, 1), switch=pl.lit("on")))["p_value"].max() < 0.02


@pytest.mark.parametrize("question", ["predict", "predict_proba", "predict_proba_over_time", "explain"])
def test_prediction_warns_of_values_far_outside_the_training_range(question, recwarn):
    X, y = sensors(40, 0), np.arange(40) % 2
    ask = getattr(bd.CTBNClassifier("hc-bic", angles={"heading": "degrees"}).fit(X, y), question)
    recwarn.clear()
    ask(sensors(10, 1))
    assert not recwarn
    with pytest.warns(bd.DataWarning, match="100% of 'wave' .trained on 3"):
        ask(changed(X, wave=pl.col("wave") * 10))


def test_editing_the_training_data_after_the_fit_changes_no_score():
    new, edited = sensors(20, 1), sensors(40, 0)
    edited = replace(edited, times=edited.times.copy())
    model = network(edited)
    edited.times[:] *= 100
    assert_frame_equal(model.anomalies(new), network(sensors(40, 0)).anomalies(new))


def test_a_pickled_model_holds_no_training_sequences():
    assert b"Sequences" not in pickle.dumps(network(sensors(40, 0)).fitted_.norms)
