import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss

import bayesdial as bd
from bayesdial.report.sequences.early import plot_early
from bayesdial.report.style import canvas

FOLDS = np.arange(60) % 2


@pytest.fixture(scope="module")
def data():
    return bd.random_model(3, 2, 1, bridge_density=0.7, random_state=2).sample(60, 2, random_state=0)


@pytest.mark.parametrize(("scale", "point"), [("events", 1), ("events", 7), ("time", 0.5)])
def test_an_early_score_is_that_of_the_belief_over_time_among_running_sequences(data, scale, point):
    X, y = data
    seen = pl.int_range(1, pl.len() + 1) if scale == "events" else pl.col("time") - pl.col("time").first()
    beliefs = []
    for fold in (0, 1):
        model = bd.CTBNClassifier("hc-bic").fit(X[fold != FOLDS], y.filter(fold != FOLDS))
        rows = model.predict_proba_over_time(X[fold == FOLDS]).with_columns(seen=seen.over("id"))
        running = rows.filter(pl.col("seen").max().over("id") > point, pl.col("seen") <= point)
        beliefs.append(running.group_by("id").last())
    table = pl.concat(beliefs).join(y.select(truth="C1", id=X.id_column), "id")
    expected = (
        table.height,
        (table["C1"] == table["truth"]).mean(),
        log_loss(table["truth"], table.select(pl.selectors.starts_with("P(")).to_numpy()),
    )
    early = bd.evaluate(X, y, "hc-bic", folds=FOLDS, early=scale, at=[point]).early
    assert early.filter(learner="hc-bic").row(0)[:3] == ("hc-bic", "C1", point)
    assert early.filter(learner="hc-bic").row(0)[3:] == pytest.approx(expected)


def test_the_baseline_knows_which_classes_run_long():
    ids = np.arange(12).repeat([2] * 8 + [4] * 4)
    rows = pl.DataFrame({"id": ids, "t": range(len(ids)), "x": np.arange(len(ids)) % 2, "long": ids >= 8})
    X, y = bd.read_sequences(rows, labels=["long"])
    early = bd.evaluate(X, y, "hc-bic", folds=np.arange(12) % 2, early="events", at=[1, 2, 9]).early
    baseline = early.filter(learner="majority")
    assert baseline["events", "sequences", "accuracy"].rows() == [(1, 12, 8 / 12), (2, 4, 1.0)]
    assert baseline["log_loss"][1] == pytest.approx(-np.log((2 + 1 / 3) / 3))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"early": "rows"}, '"events" or "time"'),
        ({"at": [1]}, "needs its scale"),
        ({"early": "events", "at": [0]}, "whole numbers"),
        ({"early": "time", "at": ["soon"]}, "times since the start"),
        ({"early": "time", "at": [99]}, "goes on past 99"),
    ],
)
def test_bad_points_are_refused(data, keywords, message):
    with pytest.raises(bd.DataError, match=message):
        bd.evaluate(*data, "hc-bic", folds=2, **keywords)


def test_the_plot_draws_the_table_beside_the_baseline(data):
    result = bd.evaluate(*data, "hc-bic", folds=2, early="time")
    with canvas.detached():
        drawn = plot_early(result, "log_loss").axes[0].lines
    for line, learner in zip(drawn, ["hc-bic", "majority"], strict=True):
        expected = result.early.filter(learner=learner)["time", "log_loss"].to_numpy()
        np.testing.assert_allclose(line.get_xydata(), expected)
    with pytest.raises(bd.DataError, match="whole sequences only"):
        plot_early(bd.evaluate(*data, "hc-bic", folds=2))


def test_the_command_shows_it_and_so_does_its_report(data, cli, tmp_path):
    data[0].to_frame(data[1]).write_parquet(tmp_path / "data.parquet")
    flags = "--labels", "C1", "--learner", "hc-bic", "--folds", 2, "--early", "events", "--at", "1,3"
    shown = cli("evaluate", tmp_path / "data.parquet", *flags, "--report", tmp_path / "report.html").out
    running = next(line for line in shown.splitlines() if line.startswith("still running"))
    assert running.split()[2:] == [str((data[0].lengths > events).sum()) for events in (1, 3)]
    assert "<h2>How early can we tell?</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")
