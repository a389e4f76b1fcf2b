"""`conditional` and `simulate --rounded`, on a saved model with every kind of column."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import bayesdial as bd
from bayesdial.cli.app import main

SAVED = str(Path(__file__).parents[1] / "saved_models" / "kinds-format-2.json")


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def test_the_saved_file_scores_as_its_numbers_say():
    model = bd.load(SAVED)
    densities = []
    for cluster in range(2):
        log_mean, shape, dry = model.parameters().filter(cluster=cluster, column="rain")["value"]
        densities.append([dry, (1 - dry) * stats.gamma.pdf(0.2, shape, scale=np.exp(log_mean) / shape)])
    rows = pl.DataFrame({"rain": [0.0, 0.2], "wind": None, "speed": None, "humid": None, "sky": None})
    assert np.exp(model.score_samples(rows)) == pytest.approx(model.weights_ @ densities, rel=0.01)


def test_each_combination_of_given_values_gets_a_row(tmp_path):
    output, cases = tmp_path / "answers.csv", pl.DataFrame({"wind": [90, 300], "sky": "grey"})
    expected = cases.hstack(bd.load(SAVED).conditional("speed", cases, [0.9]))
    cases.write_csv(tmp_path / "cases.csv")
    for given in (["--given", "wind=90,300", "--given", "sky=grey"], ["--data", tmp_path / "cases.csv"]):
        assert run("conditional", SAVED, "speed", *given, "--quantiles", "0.9", "-o", output) == 0
        assert pl.read_csv(output).equals(expected)
    assert run("conditional", SAVED, "speed", "--unrounded", "-o", output) == 0
    assert (expected["q0.9"] % 1 == 0).all() and pl.read_csv(output)["q0.5"][0] % 1 != 0
    assert run("conditional", SAVED, "speed", "--given", "gust=3") == 2


def test_simulated_rows_are_rounded_and_can_be_clustered_with_named_kinds(tmp_path):
    rows, model = tmp_path / "rows.csv", tmp_path / "model.json"
    assert run("simulate", "--model", SAVED, "--rounded", "-n", 200, "-o", rows) == 0
    assert (pl.read_csv(rows)["speed"] % 1 == 0).all()
    kinds = ["--kind", "humid=0:100", "--kind", "speed=gaussian"]
    assert run("cluster", rows, "--columns", "speed,humid,sky", "-k", 1, *kinds, "--model", model) == 0
    assert bd.load(model).node_kinds_ == {"speed": "gaussian", "humid": "bounded", "sky": "category"}
