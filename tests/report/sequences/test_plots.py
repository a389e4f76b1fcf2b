"""Plots of sequence models and their predictions."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from report_reading import cells, ticks
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import bayesdial as bd
from bayesdial import report


def test_rates_by_one_parent_are_those_of_a_model_with_that_parent_alone(machine):
    alone = bd.CTBNClassifier("hc-bic", structure={"X1": ["C1"]}, estimate="ml").fit(machine.X, machine.y)
    figure = report.plot_rates(machine.model, "X1", by="C1")
    ax = figure.axes[0]
    names = [(jump, case) for jump in ticks(ax.yaxis) for case in ticks(ax.xaxis)]
    expected = {(f"{a} → {b}", str(case)): rate for case, a, b, rate in alone.rates("X1").rows()}
    assert dict(zip(names, map(float, cells(figure)), strict=True)) == approx(expected, rel=0.05)
    with pytest.raises(bd.DataError, match="not a parent"):
        report.plot_rates(machine.model, "X1", by="C2")


def test_the_timeline_ends_at_the_prediction(machine):
    ax = report.plot_timeline(machine.model, machine.X, 3, features=["X2"], labels=["C2"]).axes[0]
    sequence, path = machine.X[3], ax.lines[0]
    state_at = dict(zip(ax.get_yticks(), ticks(ax.yaxis), strict=True))
    assert [int(state_at[y]) for y in path.get_ydata()[:-1]] == sequence.frame["X2"].to_list()
    assert path.get_xdata()[:-1] == approx(sequence.times)
    ends = [band.get_paths()[0].vertices for band in ax.collections[1:]]
    heights = np.array([np.ptp(points[points[:, 0] == points[:, 0].max(), 1]) for points in ends])
    assert heights / heights.sum() == approx(machine.model.predict_proba(sequence)[1][0])
    with pytest.raises(bd.DataError, match="120 sequences"):
        report.plot_timeline(machine.model, machine.X, 120)


def test_an_explanations_bars_add_up_to_its_log_odds(machine):
    explanation = machine.model.explain(machine.X, 1)
    bars = report.plot_explanation(explanation, top=2).axes[0].patches
    assert len(bars) == 4 and sum(bar.get_width() for bar in bars) == approx(explanation.log_odds)


def test_confusion_and_calibration_agree_with_scikit_learn(evaluation):
    table, truth = evaluation.predictions["hc-bde"], evaluation.truth["C1"]
    figure = report.plot_confusion(evaluation, "C1", learner="hc-bde")
    assert list(map(int, cells(figure))) == confusion_matrix(truth, table["C1"]).ravel().tolist()
    assert "held out" in figure.get_suptitle()
    confidence = np.where(table["C1"] == 1, table["P(C1=1)"], table["P(C1=0)"])
    right, stated = calibration_curve(table["C1"] == truth, confidence, n_bins=10)
    points = report.plot_calibration(evaluation, "C1", learner="hc-bde").axes[0].lines[0]
    assert points.get_xdata() == approx(stated) and points.get_ydata() == approx(right)


def test_plain_predictions_are_not_called_held_out_and_lose_no_class():
    table = pl.DataFrame({"y": ["a", "b", "b"], "P(y=a)": [0.9, 0.2, 0.4], "P(y=b)": [0.1, 0.8, 0.6]})
    figure = report.plot_confusion(table, "y", truth=["a", "a", "new"])
    assert ticks(figure.axes[0].xaxis) == ["a", "new", "b"]
    assert cells(figure) == list("101001000")
    assert figure.get_suptitle() == "y: 33.3% right"


def test_learners_are_ranked_best_first(evaluation):
    for metric in ("global_accuracy", "global_brier"):
        figure = report.plot_learners(evaluation, metric)
        assert ticks(figure.axes[0].yaxis)[-1] == "majority"
        assert sorted(map(float, cells(figure))) == approx(sorted(evaluation.summary[metric]), abs=1e-3)
