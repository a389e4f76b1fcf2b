"""Plots of mixtures."""

import numpy as np
import pytest
from pytest import approx
from report_reading import cells, ticks
from scipy import stats

from bayesdial import report
from bayesdial.directional.results.marginals import angle_densities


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
