import io

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from pytest import approx
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import bayesdial as bd
from bayesdial import report
from bayesdial.directional.results.marginals import angle_densities
from bayesdial.report.style import text


def cells(figure):
    return [label.get_text() for label in figure.axes[0].texts]


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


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


@pytest.mark.parametrize(
    ("angle", "dial", "names", "bearing"),
    [
        ("wind", "auto", ["N", "E"], 90),
        ("wind", "plane", ["0°", "90°"], 0),
        ("hour", "auto", ["00:00", "06:00"], 225),
    ],
)
def test_a_rose_points_the_right_way_and_area_is_probability(weather, angle, dial, names, bearing):
    ax = report.plot_rose(weather.model, angle, weather.table, dial=dial).axes[0]
    assert ticks(ax.xaxis)[:3:2] == names
    assert sum(bar.get_width() * bar.get_height() ** 2 for bar in ax.patches) == approx(1)
    for line, weight in zip(ax.lines, [1, 2 / 3, 1 / 3], strict=True):
        assert np.trapezoid(line.get_ydata() ** 2, line.get_xdata()) == approx(weight, abs=0.01)
    smaller = ax.lines[2].get_xydata()
    right, up = ax.transData.transform(smaller[smaller[:, 1].argmax()]) - ax.transData.transform((0, 0))
    on_paper = np.degrees(np.arctan2(right, up))
    assert abs((on_paper - bearing + 180) % 360 - 180) < 8


def test_densities_match_scipy_and_the_models_own_draws(weather):
    turn = np.linspace(0, 2 * np.pi, 361)
    for node, (name, period) in enumerate(weather.model.periods_.items()):
        density = angle_densities(weather.model.fitted_.network, node, turn)[0]
        drawn = weather.model.sample(20_000, 0, cluster=0)[name].to_numpy() / period * 2 * np.pi
        cumulative = np.cumsum(np.append(0, density[1:] + density[:-1])) * turn[1] / 2
        assert stats.kstest(drawn, lambda x, c=cumulative: np.interp(x, turn, c)).statistic < 0.015


def test_a_pair_plot_keeps_a_cluster_at_north_in_one_piece(weather):
    ax = report.plot_pair(weather.model, "wind", "temp", weather.table).axes[0]
    north, east = (points.get_offsets() for points in ax.collections)
    assert (len(north), len(east)) == (400, 200)
    assert np.ptp(north[:, 0]) < 200
    assert np.sort(east[:, 1]).tolist() == approx(weather.table["temp"][:200].sort().to_list())
    assert "drawn from the model" in report.plot_pair(weather.model, "wind", "hour").get_suptitle()


def test_bic_and_divergences_show_the_models_values(weather):
    line = report.plot_bic(weather.model).axes[0].lines[0]
    assert dict(line.get_xydata().tolist()) == weather.model.bic_by_k_
    values = weather.model.divergences("kl")
    assert list(map(float, cells(report.plot_divergences(weather.model)))) == approx(
        [values[0, 1], values[1, 0]], rel=0.06
    )


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_every_plot_draws_on_the_callers_axes_with_awkward_names_as_text(awkward, weather):
    model, X, (feature, other, _, label, last) = awkward.model, awkward.X, awkward.names
    rows, table = weather.table.rename({"wind": label, "temp": last}), model.predict_table(X)
    mixture = bd.DirectionalMixture({label: "degrees"}, 1, columns=[last]).fit(rows)
    plots = [
        (lambda ax: report.plot_graph(model, ax=ax), awkward.names),
        (lambda ax: report.plot_rates(model, feature, ax=ax), [other, label, *awkward.states]),
        (lambda ax: report.plot_timeline(model, X, ax=ax), [feature, label, last, *awkward.states[:2]]),
        (lambda ax: report.plot_explanation(model.explain(X), top=30, ax=ax), awkward.states[:2]),
        (
            lambda ax: report.plot_confusion(table, label, truth=awkward.y, ax=ax),
            [label, *awkward.states[:2]],
        ),
        (lambda ax: report.plot_calibration(table, label, truth=awkward.y, ax=ax), [label]),
        (lambda ax: report.plot_rose(mixture, label, rows, ax=ax), [label]),
        (lambda ax: report.plot_pair(mixture, label, last, rows, ax=ax), [label, last]),
    ]
    for plot, names in plots:
        figure = Figure((9, 5), dpi=30)
        assert plot(figure.subplots()) is figure
        # Read as mathematics, "$a^$" would raise here.
        figure.savefig(io.BytesIO())
        shown = "\n".join(part.get_text() for part in figure.findobj(Text))
        assert all(name in shown for name in names)


def test_numbers_and_names_are_written_for_people():
    assert [text.number(v) for v in (0, 0.01234, 999.7, 1234567.8, 2e-7)] == [
        "0",
        "0.0123",
        "1,000",
        "1,234,568",
        "2.00e-7",
    ]
    assert [text.percent(v) for v in (0.9999, 1)] == ["99.9%", "100.0%"]
    assert text.short("a\x1b[2Jb\n") == "a\\x1b[2Jb\\n"
    assert text.short("a" * 50 + "_7", 9) == "aaaa…aa_7"
    assert text.listed(list("abcde"), 2) == "a, b and 3 more"
