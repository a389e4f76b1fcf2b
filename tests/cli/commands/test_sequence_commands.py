import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.tables.on_disk import parts as parquet_parts

GOOD = "id,t,door,kind\na,0,shut,home\na,2,open,home\nb,0,open,shop\nb,4,shut,shop\nc,0,open,shop\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fitted(cli):
    shape = "--features", 3, "--states", 3, "--labels", 2, "--bridge-density", 0.5, "--seed", 1
    assert (
        cli(
            "simulate", *shape, "-n", 80, "--duration", 10, "-o", "data.csv", "--save-model", "true.json"
        ).status
        == 0
    )
    return cli("fit", "data.csv", "--labels", "C1,C2", "-o", "model.json")


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


def test_fit_prints_the_graph_and_predict_needs_no_flags(cli, fitted):
    X, y = bd.read_sequences("data.csv", labels=["C1", "C2"])
    model = bd.CTBNClassifier().fit(X, y)
    assert f"X1    3 states  <- {', '.join(model.parents_['X1']) or '(none)'}" in fitted.out
    assert_frame_equal(table(cli("predict", "model.json", "data.csv")), model.predict_table(X))


def test_questions_on_the_command_line(cli, fitted):
    X, y = bd.read_sequences("data.csv", labels=["C1", "C2"])
    known = table(
        cli("predict", "model.json", "data.csv", "--known", "C1", "--known", "C2=1", "--likelihood")
    )
    assert known["C1"].equals(y["C1"]) and set(known["C2"]) == {1}
    assert known["log_likelihood"].to_list() == pytest.approx(bd.load("model.json").score_samples(X))
    assert table(cli("predict", "model.json", "data.csv", "--over-time")).height == len(X.times)
    assert cli("explain", "model.json", "data.csv", "--sequence", 5).out.startswith("Sequence 5: C1=")
    assert table(cli("arc-strength", "model.json", "data.csv", "--samples", 2))["strength"].max() == 1


def test_evaluate_sets_learners_beside_the_majority(cli, fitted):
    flags = "evaluate", "data.csv", "--labels", "C1,C2", "--learner", "paper", "--folds", 2, "--groups", "id"
    rows = json.loads(cli(*flags, "--json").out)["summary"]
    assert [row["learner"] for row in rows][-3:] == ["hybrid-0", "hybrid-1", "majority"]
    assert f"{rows[0]['global_brier']:.3f}" in cli(*flags).out


def test_a_network_is_fitted_scored_and_sampled(cli, fitted):
    assert "no classifier" in cli("fit", "data.csv", "--features", "X1,X2", "-o", "network.json").err
    assert table(cli("predict", "network.json", "data.csv")).columns == ["id", "log_likelihood"]
    sampled = table(cli("simulate", "--model", "network.json", "-n", 3))
    assert sampled.columns == ["id", "t", "X1", "X2"] and sampled["t"].max() == pytest.approx(10)


def test_large_parquet_parts_stay_on_disk(cli, fitted, monkeypatch):
    monkeypatch.setattr(parquet_parts, "CELLS_READ_AT_ONCE", 10)
    Path("parts").mkdir()
    for number, part in enumerate(pl.read_csv("data.csv").iter_slices(3000)):
        part.write_parquet(f"parts/{number}.parquet")
    monkeypatch.setattr("bayesdial.sequences.reading.read_sequences", None)
    assert cli("fit", "parts", "--labels", "C1,C2").out == fitted.out


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (GOOD.replace("kind", "type"), "no column 'kind'", "Add it"),
        (GOOD.replace("b,4", "b,-4"), "time runs backwards", "Sort the rows"),
        (GOOD.replace("2,open,home", "2,open,shop"), "'kind' changes", "correct the rows"),
        ("", "empty", "Give"),
    ],
)
def test_bad_data_leaves_the_output_alone(cli, text, cause, remedy):
    Path("bad.csv").write_text(text)
    Path("model.json").write_text("precious")
    outcome = cli("fit", "bad.csv", "--labels", "kind", "-o", "model.json")
    assert outcome.status == 2 and "bad.csv" in outcome.err and cause in outcome.err and remedy in outcome.err
    assert Path("model.json").read_text() == "precious"


@pytest.mark.parametrize(
    ("damage", "cause", "remedy"),
    [
        (lambda text: text[:200], "damaged", "fit the model again"),
        (lambda text: text.replace('"sequences": 3', '"sequences": 4'), "checksum", "fit the model again"),
        (lambda text: text.replace('"format_version": ', '"format_version": 99'), "newer", "Upgrade"),
        (lambda text: "[]", "not a bayesdial model", "Give a file"),
    ],
)
def test_a_bad_model_file_leaves_the_output_alone(cli, damage, cause, remedy):
    Path("good.csv").write_text(GOOD)
    cli("fit", "good.csv", "--labels", "kind", "-o", "model.json")
    Path("model.json").write_text(damage(Path("model.json").read_text()))
    Path("out.csv").write_text("precious")
    outcome = cli("predict", "model.json", "good.csv", "-o", "out.csv")
    assert outcome.status == 2 and cause in outcome.err and remedy in outcome.err
    assert Path("out.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("output", "cause"), [("good.csv", "also an input"), ("no/model.json", "does not exist")]
)
def test_a_bad_output_path_is_refused(cli, output, cause):
    Path("good.csv").write_text(GOOD)
    outcome = cli("fit", "good.csv", "--labels", "kind", "-o", output)
    assert outcome.status == 2 and cause in outcome.err and Path("good.csv").read_text() == GOOD


def test_names_are_printed_as_text(cli):
    pl.read_csv(GOOD.encode()).rename({"door": "[bold]\x1b[2J"}).write_parquet("odd.parquet")
    assert "[bold]\\x1b[2J" in cli("fit", "odd.parquet", "--labels", "kind").out


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayesdial", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "evaluate" in run.stdout and "typer" in imported
    assert not imported & {"numba", "sklearn", "polars", "numpy", "matplotlib"}


@pytest.mark.parametrize(
    "command", ["fit", "predict m.json", "explain m.json", "arc-strength m.json", "report m.json"]
)
@pytest.mark.parametrize(
    "data", ["parts", "parts/*.csv", "data.csv --label-table parts/a.csv", "data.csv --label-table parts"]
)
def test_no_output_replaces_a_part_or_the_label_table(cli, command, data):
    Path("parts").mkdir()
    Path("parts/a.csv").write_text(GOOD)
    outcome = cli(*command.split(), *data.split(), "-o", "parts/a.csv")
    assert outcome.status == 2 and "also an input" in outcome.err
    assert Path("parts/a.csv").read_text() == GOOD


def test_a_report_takes_unlabelled_standard_input(cli, fitted, monkeypatch):
    text = pl.read_csv("data.csv").drop("C1", "C2").write_csv()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    outcome = cli("report", "model.json", "-", "-o", "report.html")
    assert outcome.status == 0 and "has no accuracy" in outcome.err
