"""The monitor gives the beliefs of a prediction on the rows so far, however those arrive."""

import datetime as dt
import warnings
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.storage.model_file import read_model, write_model

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


def machines(count, seed, rows=12, gaps=True):
    """Uneven steps, ties and gaps. A worn machine rests early; a site shows in when signals move."""
    rng, size = np.random.default_rng(seed), count * rows
    worn, is_north = np.repeat(rng.integers(2, size=(2, count)), rows, axis=1)
    t = rng.choice([0, 0.5, 1, 1, 2], (count, rows)).cumsum(axis=1).ravel()
    moves = (t > 1 + 4 * is_north) & (t < 4 + 4 * is_north)
    rests = np.arange(size) % rows == np.where(worn, 2, rng.integers(2, 30, count).repeat(rows))
    table = pl.DataFrame(
        {
            "id": np.repeat(np.arange(count), rows),
            "t": t,
            "heat": rng.normal(moves, 0.3),
            "wind": rng.normal(90 * moves, 30) % 360,
            "mode": np.where(rests, "rest", rng.choice(["low", "high"], size)),
            "worn": worn,
            "site": np.where(is_north, "north", "south"),
        }
    )
    holes = [pl.when(pl.Series(rng.random(size) > 0.15)).then(name) for name in ("heat", "wind", "mode")]
    return table.with_columns(holes) if gaps else table


@cache
def model_of(kind):
    table, labels = machines(80, 0), ["worn", "site"]
    if kind in ("trends", "network", "missing as a state"):
        X, y = bd.read_sequences(table, labels=labels, missing="state" if "state" in kind else "carry")
        graph = {"heat": ["mode", "worn"], "wind": ["site", "worn"], "mode": ["worn"], "site": ["worn"]}
        return bd.CTBNClassifier("auto" if kind == "trends" else "hc-bic", graph, angles={"wind": 360}).fit(
            X, y
        )
    if kind == "states":
        return bd.CTBNClassifier().fit(*bd.read_sequences(machines(300, 0), labels="worn", features="mode"))
    X, y = bd.read_sequences(table_for(kind, 40, 0), labels="worn", features=["mode", "heat"])
    observed = "visits" if kind == "visits" else "exact"
    return bd.CTBNClassifier("hc-bic", "naive", observed=observed, covariates=["heat"]).fit(X, y)


def table_for(kind, count, seed):
    if kind == "visits":
        return machines(count, seed, gaps=False).unique(["id", "t"], keep="first", maintain_order=True)
    return machines(count, seed)


def interleaved(table, rng):
    """The rows in a random order that keeps each sequence's own."""
    turns = table.with_columns(turn=rng.random(len(table))).with_columns(pl.col("turn").sort().over("id"))
    return turns.sort("turn").drop("turn")


def assert_same(found, expected):
    beliefs = [name for name in expected.columns if name.startswith("P(") or name == "probability"]
    np.testing.assert_allclose(found.select(beliefs), expected.select(beliefs), atol=1e-9)
    assert found[expected.columns[0]].to_list() == expected.to_series().to_list()


def test_the_models_of_these_tests_hold_every_kind_of_evidence():
    def kinds(model):
        running = [own for rows, own in model.fitted_.predictor.stages.items() if rows or not model.refined_]
        return {type(piece).__name__ for stage in running for piece in stage if piece.features}

    assert "TrendEvidence" in kinds(model_of("trends")) and "StateEvidence" in kinds(model_of("states"))
    assert kinds(model_of("network")) == kinds(model_of("visits")) == {"TermEvidence"}


@pytest.mark.parametrize(
    "kind", ["trends", "states", "network", "missing as a state", "covariates", "visits"]
)
@settings(max_examples=6)
@given(seed=st.integers(1, 1000), cuts=st.sets(st.integers(1, 59), max_size=10), resume_at=st.integers(0, 4))
def test_any_batching_and_interleaving_and_a_resume_give_the_beliefs_over_time(
    kind, tmp_path_factory, seed, cuts, resume_at
):
    model, rng, path = model_of(kind), np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "state"
    table = table_for(kind, 5, seed).with_row_index("row")
    expected, rows = model.predict_proba_over_time(table, finished=False), interleaved(table, rng)
    monitor = model.monitor()
    for number, (start, stop) in enumerate(pairwise([0, *sorted(cuts), 60])):
        batch = rows[start:stop]
        if number == resume_at:
            monitor.save(path)
            monitor = model.monitor(state=path)
        form = batch.to_dicts() if rng.random() < 0.3 else batch
        if rng.random() < 0.5:
            assert_same(monitor.update(form, every_row=True), expected[batch["row"]])
        else:
            latest = batch.group_by("id", maintain_order=True).last()
            assert_same(monitor.update(form), expected[latest["row"]])
    assert_same(monitor.finish(range(5)), model.predict_table(table))
    assert monitor.open_ids == []


def test_many_machines_of_all_ages_get_their_own_beliefs(monkeypatch):
    monkeypatch.setattr("bayesdial.sequences.evidence.remembered_trends._CELLS_AT_ONCE", 500)
    model, table = model_of("trends"), machines(60, 2).with_row_index("row")
    expected, monitor = model.predict_proba_over_time(table, finished=False), model.monitor()
    turns = table.with_columns(turn=pl.int_range(pl.len()).over("id") + pl.col("id") * 7 % 10).sort("turn")
    for batch in turns.partition_by("turn"):
        found = monitor.update(batch, every_row=True)
        assert_same(found, expected[batch["row"]])
        assert found["time"].to_list() == batch["t"].to_list()


def test_an_answer_is_the_table_of_a_prediction_for_the_rows_so_far():
    model, table = model_of("trends"), machines(3, 1)
    found, expected = model.monitor().update(table), model.predict_table(table, finished=False)
    assert found.schema == expected.schema and found[:, :3].equals(expected[:, :3])
    assert model.monitor().update(table.clear()).schema == expected.schema
    monitor = model.monitor().set_output(transform="pandas")
    assert list(monitor.update(table.to_pandas()).columns) == expected.columns


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"t": -1.0}, "late"),
        ({"t": None}, "'t' is empty"),
        ({"t": "noon"}, "Cannot read 'noon'"),
        ({"t": 1e300}, "beyond"),
        ({"id": None}, "id 'id' is empty"),
        ({"heat": "hot"}, "'hot', which is not a number"),
        ({"heat": float("inf")}, "'heat' is infinite"),
        ({"heat": [1, 2]}, "'heat'"),
        ({"wind": "gusty"}, "'wind' holds 'gusty'"),
    ],
)
def test_a_late_or_bad_row_is_reported_and_changes_nothing(fault, reason):
    model, table = model_of("trends"), machines(3, 2).sort("t", maintain_order=True)
    rows, monitor = table.to_dicts(), model.monitor()
    with pytest.warns(bd.DataWarning, match=f"Row 20 of this batch.*{reason}"):
        found = monitor.update([*rows[:20], rows[19] | {"t": 99.0, "mode": "rest"} | fault, *rows[20:]])
    assert monitor.rejected["row"].to_list() == [20]
    assert_same(found, model.predict_table(table, finished=False))


def test_a_bad_row_opens_no_sequence_and_a_missing_column_changes_nothing():
    monitor, table = model_of("trends").monitor(), machines(1, 2)
    assert monitor.update({"id": 5, "t": 0, "heat": "hot"}).is_empty() and monitor.open_ids == []
    with pytest.raises(bd.DataError, match="no column 'heat'"):
        monitor.update(table.drop("heat"))
    with pytest.raises(bd.DataError, match="No sequence '0' is open"):
        monitor.finish(0)


def test_a_warning_that_is_raised_does_not_stop_an_update_half_way():
    model, table = model_of("trends"), machines(1, 2)
    monitor = model.monitor()
    with warnings.catch_warnings(action="error"), pytest.raises(bd.DataWarning):
        monitor.update(pl.concat([table, table[:1]]))
    assert_same(monitor.finish(0), model.predict_table(table))


def test_a_finished_id_begins_anew_and_the_state_does_not_grow(tmp_path):
    model, table = model_of("trends"), machines(2, 3)
    monitor, sizes = model.monitor(), set()
    for _ in range(3):
        assert_same(monitor.update(table), model.predict_table(table, finished=False))
        monitor.finish(["0", 1])
    for rows in (20, 2000):
        monitor.update(machines(1, 4, rows))
        monitor.save(tmp_path / "state.json")
        tables = read_model(tmp_path / "state.json")[1]["beliefs"]["tables"]
        sizes.add(sum(len(chunk["cells"]) for chunks in tables.values() for chunk in chunks))
        monitor.finish()
    assert len(sizes) == 1


@pytest.mark.parametrize(
    ("kind", "change", "warning"),
    [
        ("trends", pl.col("heat") + 100, "outside the training range.*'heat'"),
        ("trends", pl.col("t") * 60, "last longer than any in training"),
        ("states", pl.col("mode").replace("low", "off"), "never saw these states.*'off'"),
    ],
)
def test_data_unlike_training_is_warned_of_once(kind, change, warning):
    monitor, table = model_of(kind).monitor(), machines(12, 5).with_columns(change)
    with pytest.warns(bd.DataWarning) as caught:
        for batch in table.iter_slices(24):
            monitor.update(batch)
    assert pl.Series([str(own.message) for own in caught]).str.contains(warning).sum() == 1


def test_a_sensor_with_no_value_and_a_row_that_comes_twice_are_warned_of_once():
    model = bd.CTBNClassifier().fit(machines(60, 0, gaps=False), ["worn", "site"])
    monitor, rows = model.monitor(), machines(1, 1, gaps=False).unique("t", maintain_order=True)
    with pytest.warns(bd.DataWarning) as caught:
        for row in rows.with_columns(heat=None).to_dicts():
            monitor.update(row)
            monitor.update(row)
    said = pl.Series([str(own.message) for own in caught])
    assert said.str.contains("a missing value in 'heat'").sum() == 1
    assert said.str.contains("the same row twice").sum() == 1


def test_a_misspelt_key_and_a_change_that_is_ruled_out_are_warned_of():
    with pytest.warns(bd.DataWarning, match="No row so far has 'heat'"):
        model_of("trends").monitor().update({"id": 1, "t": 0, "haet": 0.5, "wind": 10, "MODE": "low"})
    table = pl.DataFrame({"id": [0, 0, 1, 1], "t": [0, 1, 0, 3], "x": list("abab"), "y": list("ppqq")})
    model = bd.CTBNClassifier("hc-bic", "naive", jumps={"x": [("a", "b")]}).fit(table, "y")
    monitor = model.monitor()
    monitor.update(table)
    with pytest.warns(bd.DataWarning, match="'x' goes from 'b' to 'a' in '1'"):
        monitor.update({"id": 1, "t": 4, "x": "a"})


def test_dates_and_codes_are_read_as_in_training(tmp_path):
    def as_written(table):
        moments = dt.datetime(2024, 2, 28, 23) + pl.duration(minutes=(60 * pl.col("t")).cast(int))
        return table.with_columns(pl.col("heat").fill_null(-99), t=moments.cast(str))

    X, y = bd.read_sequences(as_written(machines(60, 0)), labels="worn", features="heat", na=[-99])
    model, table = bd.CTBNClassifier("hc-aic", "naive").fit(X, y), as_written(machines(2, 1))
    monitor = model.monitor()
    first = monitor.update(table[:5], every_row=True)
    monitor.save(tmp_path / "state.json")
    monitor = model.monitor(state=tmp_path / "state.json")
    found = pl.concat([first, monitor.update(table[5:].cast(pl.String), every_row=True).cast({"id": int})])
    assert_same(found, model.predict_proba_over_time(table, finished=False))
    monitor.update({"id": 0, "t": 1e6, "heat": 0})
    assert "its sequence has dates" in monitor.rejected["reason"][0]


@settings(max_examples=12)
@given(
    spacing=st.sampled_from([(4, None), (6, 2), (5, 1.5), (2, 3), (0.5, 0.25)]),
    cuts=st.sets(st.integers(1, 39), max_size=5),
    named=st.booleans(),
)
def test_windows_are_those_of_read_sequences(tmp_path_factory, spacing, cuts, named):
    model, path = model_of("trends"), tmp_path_factory.getbasetemp() / "state"
    table = machines(2, 6, 20) if named else machines(1, 6, 40).drop("id")
    keywords = dict(zip(("window", "stride"), spacing, strict=True))
    X, _ = bd.read_sequences(table, features=model.fitted_.features, **keywords)
    rows = interleaved(table, np.random.default_rng(len(cuts))) if named else table
    monitor, answers = model.monitor(**keywords), []
    for start, stop in pairwise([0, *sorted(cuts), 40]):
        answers.append(monitor.update(rows[start:stop], every_row=True))
        monitor.save(path)
        monitor = model.monitor(**keywords, state=path)
    lines = pl.concat([*answers, monitor.finish()], how="vertical_relaxed")
    assert_same(lines.filter("finished").sort("window"), model.predict_table(X).sort("window"))
    running = lines.filter(~pl.col("finished"))
    over_time = model.predict_proba_over_time(X, finished=False)
    matched = running.with_row_index().join(over_time, ["window", "time"])
    is_equal = (pl.col("P(worn=1)") - pl.col("P(worn=1)_right")).abs() < 1e-9
    assert matched.filter(is_equal)["index"].n_unique() == len(running)
    assert len(running) == 40 or spacing == (2, 3)
    assert monitor.update(rows[:1]).height == 1


def test_a_model_of_one_recording_keeps_named_recordings_apart():
    training = machines(1, 0, 400, gaps=False).drop("id", "site")
    X, y = bd.read_sequences(training.with_columns(worn=pl.col("t") > 100), labels="worn", window=5)
    model, table = bd.CTBNClassifier("hc-bic", "naive").fit(X, y), machines(2, 1, 30, gaps=False)
    monitor = model.monitor()
    lines = [monitor.update(table.sort("t", maintain_order=True)).filter("finished"), monitor.finish()]
    found = pl.concat(lines, how="vertical_relaxed").drop("id").sort("window")
    assert_same(found, model.predict_table(table.drop("worn")).sort("window"))


def test_a_mistyped_time_makes_no_flood_of_windows():
    monitor = model_of("trends").monitor(window=5)
    with pytest.warns(bd.DataWarning, match="no row in over 1,000 windows"):
        found = monitor.update({"t": [0, 1, 1e12], "heat": [0, 1, 2], "wind": [0, 0, 0], "mode": ["low"] * 3})
    assert found.select("window", "finished").rows() == [(0, True), (2 * 10**11, False)]


def test_a_state_belongs_to_its_model_and_its_windows(tmp_path):
    model, path = model_of("trends"), tmp_path / "state.json"
    monitor = model.monitor()
    monitor.update(machines(2, 1))
    monitor.save(path)
    model.save(tmp_path / "model.json")
    assert bd.load(tmp_path / "model.json").monitor(state=path).finish().equals(monitor.finish())
    with pytest.raises(bd.DataError, match="another model"):
        model_of("network").monitor(state=path)
    with pytest.raises(bd.DataError, match="other windows"):
        model.monitor(window=5, state=path)
    with pytest.raises(bd.DataError, match="holds a CTBNClassifier"):
        model.monitor(state=tmp_path / "model.json")
    kind, saved = read_model(path)
    saved["beliefs"]["keys"].pop()
    write_model(path, kind, saved)
    with pytest.raises(bd.DataError, match="damaged"):
        model.monitor(state=path)
