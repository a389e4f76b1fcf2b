"""`drift` and `adapt`."""

import io
from pathlib import Path

import polars as pl
import pytest
from drifting import sensors

import bayesdial as bd


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """In new.csv, `flow` reads high from the 41st of 80 sequences on."""
    monkeypatch.chdir(tmp_path)
    bd.CTBNClassifier("hc-bic").fit(sensors(100, 0), "worn").save("model.json")
    high = sensors(40, 2, offset=1.0).with_columns(pl.col("id") + 40)
    pl.concat([sensors(40, 1), high]).write_csv("new.csv")
    high.drop("worn").write_csv("unlabelled.csv")
    return lambda line: cli(*line.split())


def test_drift_names_the_sensor_and_the_batch(run):
    outcome = run("drift model.json new.csv --batch-size 20 --picture drift.png")
    assert pl.read_csv(io.StringIO(outcome.out)).filter("drifted")["batch", "node"].rows() == [
        (3, "flow"),
        (4, "flow"),
    ]
    assert "in 2 of 4 batches, first in batch 3" in outcome.err
    assert Path("drift.png").read_bytes().startswith(b"\x89PNG")


def test_drift_says_when_it_goes_without_labels(run):
    outcome = run("drift model.json unlabelled.csv")
    assert pl.read_csv(io.StringIO(outcome.out)).filter("drifted")["node"].to_list() == ["flow"]
    assert "goes without labels" in outcome.err and "a sound sensor can be marked" in outcome.err
    assert run("drift model.json unlabelled.csv --labels worn").status == 2


def test_adapt_updates_a_model_in_place(run):
    outcome = run("adapt model.json new.csv --batch-size 40 -o model.json")
    assert outcome.out.startswith("Batch 2: flow ")
    assert bd.load("model.json").n_sequences_ == 180
    assert "No drift" in run("drift model.json unlabelled.csv").err


def test_adapt_takes_columns_that_come_and_go(run):
    sensors(60, 3).rename({"flow": "rate"}).write_csv("renamed.csv")
    outcome = run("adapt model.json renamed.csv -o new.json")
    assert "flow has gone" in outcome.out and "rate is new" in outcome.out
    assert bd.load("new.json").features_ == ["heat", "power", "rate"]


def test_adapt_does_not_call_a_batch_steady_that_it_could_not_test(run):
    sensors(10, 3, offset=1.0).write_csv("few.csv")
    assert "once adapt has been given 20 sequences" in run("adapt model.json few.csv -o new.json").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("adapt model.json unlabelled.csv -o model.json", "no column 'worn'"),
        ("adapt model.json new.csv -o new.csv", "new.csv"),
        ("drift model.json new.csv --picture drift.txt", "Cannot draw"),
    ],
)
def test_a_refusal_changes_no_file(run, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(line)
    assert outcome.status == 2 and cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
