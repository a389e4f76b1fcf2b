"""A command that only asks a saved model loads none of the slow libraries that learning needs."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.cli.io.terminal import compiling_noted
from bayesdial.loading import load_fitted
from bayesdial.runtime.compiled import kernel
from bayesdial.runtime.threads import map_threads
from bayesdial.storage.model_file import read_model, write_model

SAVED = Path(__file__).parents[1] / "saved_models"
SLOW = ["sklearn", "scipy.stats", "scipy.optimize", "pandas", "matplotlib", "networkx"]
PROGRAM = """
import json, sys
from bayesdial.cli.app import app

commands, slow = map(json.loads, sys.argv[1:])
for command in commands:
    app(command, standalone_mode=False)
    if loaded := [name for name in slow if name in sys.modules]:
        sys.exit(f"{command} loaded {loaded}")
"""


def saved(name):
    return str(SAVED / f"{name}-format-2.json")


def test_asking_a_saved_model_loads_no_slow_library(tmp_path):
    commands = []
    for name in ("trends", "types", "anomalies", "mixture", "regimes"):
        model, data = bd.load(saved(name)), str(tmp_path / f"{name}.csv")
        draw = getattr(model, "sample_table", model.sample)
        draw(10, random_state=0).write_csv(data)
        commands.append(["predict", saved(name), data, "-o", str(tmp_path / f"{name}-predicted.csv")])
    commands += [
        ["explain", saved("trends"), str(tmp_path / "trends.csv")],
        ["anomalies", saved("anomalies"), str(tmp_path / "anomalies.csv")],
        ["rates", saved("anomalies"), bd.load(saved("anomalies")).features_[0]],
        ["next-jump", saved("anomalies")],
        ["forecast", saved("regimes"), str(tmp_path / "regimes.csv"), "--times", "1"],
    ]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps(commands), json.dumps(SLOW)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    expected = bd.load(saved("trends")).predict_table(tmp_path / "trends.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "trends-predicted.csv", schema=expected.schema), expected)


def test_a_file_of_format_1_gives_its_prior_without_its_estimator(tmp_path):
    kind, model = read_model(SAVED / "network-format-1.json")
    for settings, prior_jumps in [
        ({"learner": "hc-bic"}, 2.5),
        ({"learner": "hc-bic", "estimate": "ml"}, 0),
        ({"learner": "auto"}, None),
        ({"learner": "tabu-shrinkage:patience=3"}, None),
        ({"learner": {"class": "Auto"}}, None),
        ({"learner": {"class": "HillClimbing", "criterion": "shrinkage"}}, None),
        ({"learner": {"class": "HillClimbing", "criterion": "bic"}}, 2.5),
    ]:
        changed = model["settings"] | {"alpha": 2.5, "estimate": "bayes"} | settings
        write_model(tmp_path / "model.json", kind, model | {"settings": changed})
        assert load_fitted(tmp_path / "model.json").fitted.training.prior_jumps == prior_jumps


def test_a_terminal_is_told_once_of_compiling(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    # Functions with no source file cannot be cached, so they are always compiled.
    first, second = (kernel(eval(f"lambda: {number}")) for number in (1, 2))
    with compiling_noted():
        assert map_threads(lambda compiled: compiled(), [first, second], 2) == [1, 2]
    assert capsys.readouterr().err.count("Compiling") == 1
    with compiling_noted():
        first()
    assert "Compiling" not in capsys.readouterr().err
