"""`bayesdial cluster-sequences`, and the other commands with its model."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

SAVED = Path(__file__).parents[2] / "saved_models" / "types-format-2.json"
# Eight that change once in 24 steps, and five that change at every step.
STATES = ["a" * (9 + n) + "b" * (15 - n) for n in range(8)] + ["ab" * 12] * 5
STEPS = [(n, t, state) for n, own in enumerate(STATES) for t, state in enumerate(own)]
LONG = pl.DataFrame(STEPS, ["id", "t", "switch"], orient="row")
LAYOUTS = {
    "long": (LONG, []),
    "wide": (LONG.with_columns(t=pl.format("m{}", "t")).pivot("t", index="id"), ["--steps", "m0:m23"]),
    "events": (LONG.unpivot("switch", index=["id", "t"]), ["--variable", "variable", "--value", "value"]),
    "spells": (
        LONG.with_columns(stop=pl.col("t") + 1),
        ["--start", "t", "--end", "stop", "--state", "switch"],
    ),
    "stream": (LONG.select("switch", t=pl.col("t") + 24 * pl.col("id")), ["--window", "24"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_types(layout, cli, tmp_path):
    frame, flags = LAYOUTS[layout]
    frame.write_csv(tmp_path / "data.csv")
    outcome = cli("cluster-sequences", tmp_path / "data.csv", "-k", "2", "--starts", "1", *flags)
    assert pl.read_csv(io.StringIO(outcome.out))["cluster"].to_list() == [0] * 8 + [1] * 5
    assert "13 sequences of 2 types" in outcome.err


def test_a_folder_and_a_panel_give_the_types(cli, tmp_path):
    (tmp_path / "runs").mkdir()
    for (n,), rows in LONG.group_by("id"):
        rows.drop("id").write_csv(tmp_path / "runs" / f"{n:02}.csv")
    np.save(tmp_path / "panel.npy", (LONG["switch"] == "a").cast(int).to_numpy().reshape(13, 1, 24))
    for name in ["runs", "panel.npy"]:
        outcome = cli("cluster-sequences", tmp_path / name, "-k", "2", "--starts", "1")
        assert pl.read_csv(io.StringIO(outcome.out))["cluster"].to_list() == [0] * 8 + [1] * 5


def test_labels_are_written_beside_the_types_and_the_model_predicts_the_same(cli, tmp_path):
    data, model = tmp_path / "data.csv", tmp_path / "types.json"
    LONG.with_columns(odd=pl.col("id") % 2).write_csv(data)
    found = pl.read_csv(
        io.StringIO(cli("cluster-sequences", data, "--labels", "odd", "-k", "2", "--model", model).out)
    )
    assert found["odd"].to_list() == [n % 2 for n in range(13)]
    assert pl.read_csv(io.StringIO(cli("predict", model, data).out)).equals(found.drop("odd"))


def test_a_label_with_gaps_is_summed_up_for_each_type(cli, tmp_path):
    passed = {0: "yes", 1: "yes", 2: "yes", 3: "no", 8: "no", 9: "no"}
    LONG.with_columns(passed=pl.col("id").replace_strict(passed, default=None)).write_csv(
        tmp_path / "data.csv"
    )
    outcome = cli("cluster-sequences", tmp_path / "data.csv", "--labels", "passed", "-k", "2")
    slow, fast = outcome.err.split("Type 1")
    assert "likeliest for 8" in slow and "passed is “yes” for 75% (50% in all)." in slow
    assert "likeliest for 5" in fast and "passed is “yes” for 0% (50% in all)." in fast


def test_other_commands_take_the_model(cli, tmp_path):
    LONG.write_csv(tmp_path / "data.csv")
    assert cli("simulate", "--model", SAVED, "-n", "2").out.startswith("id,t,switch,cluster\n")
    assert "cluster=1" in cli("export", SAVED, "--parameters", "-").out
    assert cli("rates", SAVED).out.startswith("cluster,from,to,rate")
    assert "P(cluster=1)" in cli("predict", SAVED, tmp_path / "data.csv", "--over-time").out
    assert cli("report", SAVED, "-o", tmp_path / "report.html").status == 0
    assert "Types of sequence" in (tmp_path / "report.html").read_text("utf-8")
