"""A mixture's clusters over its columns: roses, and one column against another."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.projections.polar import PolarAxes

from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import Column
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.results.marginals import angle_densities
from bayesdial.errors import DataError
from bayesdial.graphs.dag import node_index
from bayesdial.report.checks import require_kind
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.style import canvas, palette, text

MOST_POINTS = 2000
_MOST_PETALS, _MOST_IN_A_KEY = 36, 16
_MOST_LEVEL_TICKS = 12
_MARKERS = "os^Dv"


def plot_rose(
    mixture: DirectionalMixture, angle: str, data: Any = None, *, dial: str = "auto", ax: Axes | None = None
) -> Figure:
    """Draw an angle's fitted density, and each cluster's part of it, over a rose of the `data`.

    The radius is the root of the density, so area is probability. `dial` is "compass" (north up,
    clockwise), "clock" (the same with numbers) or "plane" (zero on the right, anticlockwise).
    """
    node, column = model_column(mixture, angle)
    if column.period is None:
        raise DataError(
            f"{angle!r} is not an angle. Use: {', '.join(mixture.periods_) or 'a model with one'}."
        )
    face = Dial.of(column, dial)
    values = np.empty(0) if data is None else model_values(mixture, data)[:, node]
    values = values[~np.isnan(values)]
    key_lines = math.ceil(min(mixture.n_clusters_ + 2, _MOST_IN_A_KEY) / 2)
    polar = cast(PolarAxes, canvas.axes(ax, (3.68, 3.4 + 0.17 * key_lines), polar=True))
    if face.face != "plane":
        polar.set_theta_zero_location("N")
        polar.set_theta_direction(-1)

    handles: list[Any] = []
    if values.size:
        middles, density = _petals(values, column)
        handles += polar.bar(
            middles, np.sqrt(density), 2 * np.pi / len(middles), fc="#DADADA", ec="white", lw=0.5
        )[:1]
    turn = np.linspace(0, 2 * np.pi, 241)
    parts = mixture.weights_[:, None] * angle_densities(mixture.fitted_.network, node, turn)
    handles += polar.plot(turn, np.sqrt(parts.sum(0)), color=canvas.INK, linewidth=1.5, zorder=3)
    names = ["data", "mixture"] if values.size else ["mixture"]
    for k, part in enumerate(parts if len(parts) > 1 else ()):
        dashes = ("-", "--", ":")[k // len(palette.CATEGORIES) % 3]
        handles += polar.plot(turn, np.sqrt(part), dashes, color=palette.category_colour(k), linewidth=1.3)
        names.append(_cluster_name(mixture, k))
    polar.set_xticks(2 * np.pi * face.ticks / face.period, [face.tick(value) for value in face.ticks])
    polar.set_yticks([])
    polar.set_ylim(0, None)
    polar.set_axisbelow(True)
    polar.grid(color=canvas.FAINT, linewidth=0.6)
    polar.spines["polar"].set_color("#BBBBBB")
    for spine in ("start", "end", "inner"):
        polar.spines[spine].set_visible(False)
    canvas.legend(polar, handles[:_MOST_IN_A_KEY], names[:_MOST_IN_A_KEY])
    return canvas.finished(polar, text.short(angle))


def plot_pair(
    mixture: DirectionalMixture, x: str, y: str, data: Any = None, *, ax: Axes | None = None
) -> Figure:
    """Draw two columns of any kind, with each row in the colour of its most probable cluster.

    It shows a seeded sample of up to 2,000 rows of `data`, or else rows drawn from the model. Rounded
    values are spread over their step, and an angle's axis is cut where the rows are fewest.
    """
    (first, across), (second, up) = model_column(mixture, x), model_column(mixture, y)
    rng, fitted = np.random.default_rng(0), mixture.fitted_
    rows = model_values(
        mixture, fitted.sample(MOST_POINTS, np.random.default_rng(0)) if data is None else data
    )
    for node, column in ((first, across), (second, up)):
        if column.levels:
            rows = rows[np.isin(rows[:, node], column.level_values)]
    rows = rows[~np.isnan(rows[:, [first, second]]).any(axis=1)]
    total = len(rows)
    if not total:
        raise DataError(f"No row has both {x!r} and {y!r}. Choose other columns, or leave out the data.")
    rows = rows[rng.choice(total, min(total, MOST_POINTS), replace=False)]
    clusters = fitted.predict(fitted.encoding.frame(rows))

    key_lines = math.ceil(min(mixture.n_clusters_, _MOST_IN_A_KEY) / 3)
    ax = canvas.axes(ax, (3.68, 3.2 + 0.17 * key_lines))
    xs, ys, means = rows[:, first], rows[:, second], mixture.fitted_.means
    if data is not None:
        xs, ys = _spread_over_step(across, xs, rng), _spread_over_step(up, ys, rng)
    xs, x_means, x_name = _along(ax.xaxis, ax.set_xlim, across, xs, means[:, first])
    ys, y_means, y_name = _along(ax.yaxis, ax.set_ylim, up, ys, means[:, second])
    handles = []
    for k in range(mixture.n_clusters_):
        colour, marker = palette.category_colour(k), _MARKERS[k % len(_MARKERS)]
        own = clusters == k
        ax.scatter(xs[own], ys[own], 6, colour, marker=marker, alpha=0.65, linewidths=0, rasterized=True)
        handles.append(Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="none"))
    _mark_means(ax, np.column_stack([x_means, y_means]))
    keyed = range(min(len(handles), _MOST_IN_A_KEY))
    canvas.legend(ax, handles[: len(keyed)], [_cluster_name(mixture, k) for k in keyed])
    shown = f"{len(rows):,} of {total:,} rows" if total > len(rows) else f"{total:,} rows"
    if data is None:
        shown += " drawn from the model"
    return canvas.finished(ax, f"{shown}, by cluster", x_name, y_name)


def model_values(mixture: DirectionalMixture, data: Any) -> np.ndarray:
    """The model's columns of any table, as (rows, columns) with NaN for a gap."""
    encoding = mixture.fitted_.encoding
    return inputs.read_values(encoding, new_table(encoding, data))


def model_column(mixture: DirectionalMixture, name: str) -> tuple[int, Column]:
    require_kind(mixture, DirectionalMixture, "DirectionalMixture")
    node = node_index(list(mixture.parents_), name, "The call")
    return node, mixture.fitted_.encoding.columns[node]


def _cluster_name(mixture: DirectionalMixture, k: int) -> str:
    return f"{mixture.fitted_.noun} {k}: {mixture.weights_[k]:.0%}"


def _mark_means(ax: Axes, means: np.ndarray) -> None:
    """Number the clusters' `means` [cluster, 2]. Those that would cover each other share a mark."""
    lows, highs = np.transpose([ax.get_xlim(), ax.get_ylim()])
    places = (means - lows) / (highs - lows)
    waiting = list(range(len(means)))
    while waiting:
        near = [k for k in waiting if np.linalg.norm(places[k] - places[waiting[0]]) < 0.06]
        waiting = [k for k in waiting if k not in near]
        shape, edge = (
            ("circle", palette.category_colour(near[0])) if len(near) == 1 else ("round", canvas.MUTED)
        )
        badge = {"boxstyle": f"{shape},pad=0.22", "fc": "white", "ec": edge, "lw": 1.4}
        numbers = ", ".join(map(str, near[:6]))
        if len(near) > 6:
            numbers += "…"
        ax.annotate(numbers, means[near].mean(0), ha="center", va="center", size=canvas.SMALL, bbox=badge)


def _petals(values: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Count angles, `values` [row], in equal sectors. Return the sectors' middles and densities, in radians.

    If the values are rounded, every sector spans equally many of their steps, or the rose would be jagged.
    """
    assert column.period is not None
    count = _MOST_PETALS if len(values) >= 500 else _MOST_PETALS // 2
    steps = column.period / column.step if column.step else 0
    if steps and abs(steps - round(steps)) < 1e-3:
        fitting = [n for n in range(1, count + 1) if round(steps) % n == 0]
        count = fitting[-1] if fitting[-1] >= min(8, round(steps)) else count
    start = -column.step / 2 / column.period
    sectors = np.floor((values / column.period - start) * count).astype(int) % count
    density = np.bincount(sectors, minlength=count) / len(values) * count / (2 * np.pi)
    return 2 * np.pi * (start + (np.arange(count) + 0.5) / count), density


def _spread_over_step(column: Column, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mass is exact, and stays where it is."""
    offsets = column.step * rng.uniform(-0.5, 0.5, len(values))
    return np.where(np.isin(values, column.masses), values, values + offsets)


def _along(
    axis: Axis,
    set_limits: Callable[[float, float], object],
    column: Column,
    values: np.ndarray,
    means: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, str]:
    """Set up an axis. Return the places on it of `values` [row] and of `means` [cluster], and its name."""
    name = text.short(column.name)
    if column.levels:
        every = math.ceil(len(column.levels) / _MOST_LEVEL_TICKS)
        axis.set_ticks(
            range(0, len(column.levels), every), [text.short(str(level)) for level in column.levels[::every]]
        )
        set_limits(-0.6, len(column.levels) - 0.4)
        places, mean_places = (np.searchsorted(column.level_values, own) for own in (values, means))
        return (
            places + np.random.default_rng(list(name.encode())).uniform(-0.3, 0.3, len(places)),
            mean_places,
            name,
        )
    if column.period is None:
        low, high = np.quantile(values, [0.01, 0.99])
        reach = (high - low) / 2 or 1
        near = values[(low - reach <= values) & (values <= high + reach)]
        if len(near) < len(values):
            set_limits(near.min() - reach / 10, near.max() + reach / 10)
            name += f" ({len(values) - len(near)} off the scale)"
        return values, means, name
    dial, period = Dial.of(column), column.period
    start = _cut(dial, values)
    ticks = start + np.append(dial.ticks, period)
    if len(ticks) > 7 and len(ticks) % 2 == 1 and dial.face != "compass":
        ticks = ticks[::2]
    labels = [dial.tick(value) for value in ticks]
    if dial.signed and dial.face != "compass" and np.isclose(start, period / 2):
        labels[0] = f"−{labels[0]}"
    axis.set_ticks(ticks, labels)
    set_limits(start, start + period)
    return start + (values - start) % period, start + (means - start) % period, name


def _cut(dial: Dial, values: np.ndarray) -> float:
    """The tick at which to cut the circle open: the usual one, unless another has far fewer `values` near."""
    crowding = np.exp(8 * np.cos(2 * np.pi * (values - dial.ticks[:, None]) / dial.period)).sum(axis=1)
    usual = len(dial.ticks) // 2 if dial.signed else 0
    return float(dial.ticks[usual if crowding[usual] < 1.3 * crowding.min() else crowding.argmin()])
