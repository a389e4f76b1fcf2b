"""The wind rose: how often the wind comes from each direction, and how fast."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.projections.polar import PolarAxes
from matplotlib.ticker import MaxNLocator

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.nodes.layout import Column
from bayesdial.errors import DataError
from bayesdial.report.mixtures.clusters import model_column, model_values
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.style import canvas, text

_DRAWS, _MOST_SECTORS, _MOST_BANDS = 50_000, 72, 12
_HUB = 0.2  # the radius of the disc for calms, as a share of the scale


@dataclass(frozen=True, eq=False)
class WindRose:
    percents: np.ndarray  # (bands, sectors) of all rows, the calms included
    limits: list[float]  # the speeds between the bands
    calm_share: float
    dial: Dial
    title: str

    @property
    def petals(self) -> np.ndarray:
        """(sectors,) percentages of all rows."""
        return np.asarray(self.percents.sum(axis=0))


def plot_wind_rose(
    mixture: DirectionalMixture,
    direction: str,
    speed: str,
    data: Any = None,
    *,
    bands: Sequence[float] | None = None,
    sectors: int = 16,
    cluster: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the share of rows in each of `sectors` directions, stacked by speed, round the share of calms.

    It shows the `data`, or else rows drawn from the model; with `cluster`, only that cluster's. `bands` are
    the speeds at which one band ends and the next begins. A calm is a speed of 0.
    """
    return draw_wind_rose(count_winds(mixture, direction, speed, data, bands, sectors, cluster), ax=ax)


def count_winds(
    mixture: DirectionalMixture,
    direction: str,
    speed: str,
    data: Any = None,
    bands: Sequence[float] | None = None,
    sectors: int = 16,
    cluster: int | None = None,
) -> WindRose:
    """The arguments are those of `plot_wind_rose`."""
    (angle_node, angle), (speed_node, number) = model_column(mixture, direction), model_column(mixture, speed)
    if angle.period is None or number.period is not None or number.levels:
        raise DataError(f"A wind rose needs an angle and then a number, not {direction!r} and {speed!r}.")
    if not isinstance(sectors, Integral) or not 4 <= sectors <= _MOST_SECTORS:
        raise DataError(f"sectors is {sectors!r}. Give a whole number from 4 to {_MOST_SECTORS}.")
    directions, speeds = _rows(mixture, data, cluster)[:, [angle_node, speed_node]].T
    if data is not None and (speeds < 0).any():
        raise DataError(f"{speed!r} has negative values, so it is no speed. Use plot_rose or plot_pair.")
    calm, blowing = speeds <= 0, (speeds > 0) & ~np.isnan(directions)
    total = int(calm.sum() + blowing.sum())
    if not blowing.any():
        raise DataError(f"No row has both a {direction!r} and a {speed!r} above 0, so there is no rose.")
    limits = _band_limits(bands, speeds[blowing])
    counts = sector_counts(
        directions[blowing], np.digitize(speeds[blowing], limits), angle, sectors, len(limits) + 1
    )
    shown = "the model" if data is None else f"{total:,} rows"
    if cluster is not None:
        shown += f", cluster {cluster}"
    if total < len(speeds):
        shown += f"; {len(speeds) - total:,} with gaps left out"
    title = f"{text.short(speed)} by {text.short(direction)}: {shown}"
    return WindRose(
        100 * counts / total, limits.tolist(), calm.sum() / total, Dial.of(angle, "compass"), title
    )


def draw_wind_rose(rose: WindRose, longest: float | None = None, ax: Axes | None = None) -> Figure:
    """Roses that are to be compared share `longest`, the percentage that the scale must hold."""
    polar = cast(PolarAxes, canvas.axes(ax, (3.68, 4.5), polar=True))
    n_bands, sectors = rose.percents.shape
    middles = np.arange(sectors) * 2 * np.pi / sectors
    colours = colormaps["viridis_r"](np.linspace(0.05, 0.95, n_bands))
    handles = [
        polar.bar(middles, own, 1.8 * np.pi / sectors, top - own, fc=colour, ec="white", lw=0.3)[0]
        for own, top, colour in zip(rose.percents, rose.percents.cumsum(axis=0), colours, strict=True)
    ]
    _draw_dial(polar, rose, 1.05 * (longest or rose.petals.max()))
    names = [f"{low:g} to {high:g}" for low, high in pairwise([0, *rose.limits])]
    canvas.legend(polar, handles, [*names, f"{max(rose.limits, default=0):g} or more"])
    return canvas.finished(polar, rose.title)


def sector_counts(
    directions: np.ndarray, bands: np.ndarray, column: Column, sectors: int, n_bands: int
) -> np.ndarray:
    """Count (rows,) directions by their (rows,) bands, as (bands, sectors). The first sector is about north.

    A rounded direction is shared among the sectors that its step covers. Otherwise 36 recorded directions
    would favour four of 16 sectors by half.
    """
    assert column.period is not None
    places = (directions / column.period * sectors + 0.5) % sectors
    step = max(column.step / column.period * sectors, 1e-6)
    first = np.floor(places - step / 2).astype(int)
    counts = np.zeros((n_bands, sectors))
    for sector in (first + offset for offset in range(int(step) + 2)):
        covered = np.minimum(places + step / 2, sector + 1) - np.maximum(places - step / 2, sector)
        np.add.at(counts, (bands, sector % sectors), np.maximum(covered, 0) / step)
    return counts


def _rows(mixture: DirectionalMixture, data: Any, cluster: int | None) -> np.ndarray:
    """(rows, columns) of the data or of draws, in one cluster or in all."""
    fitted = mixture.fitted_
    if cluster is not None and cluster not in range(mixture.n_clusters_):
        raise DataError(f"There is no cluster {cluster!r}. Use 0 to {mixture.n_clusters_ - 1}.")
    if data is None:
        return model_values(mixture, fitted.sample(_DRAWS, np.random.default_rng(0), cluster, rounded=True))
    rows = model_values(mixture, data)
    return rows if cluster is None else rows[fitted.predict(fitted.encoding.frame(rows)) == cluster]


def _band_limits(bands: Sequence[float] | None, speeds: np.ndarray) -> np.ndarray:
    if bands is None:
        top = np.quantile(speeds, 0.99)
        ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top))
        return np.asarray(ticks[(ticks > 0) & (ticks < top)])
    limits = np.asarray(bands)
    is_listed = limits.ndim == 1 and limits.dtype.kind in "iuf" and len(limits) < _MOST_BANDS
    if not is_listed or not (np.diff(limits, prepend=0) >= 0).all() or len(set(limits)) < len(limits):
        raise DataError(f"bands is {bands!r}. Give under {_MOST_BANDS} rising speeds, such as [5, 10, 20].")
    return np.asarray(limits[limits > 0])


def _draw_dial(polar: PolarAxes, rose: WindRose, reach: float) -> None:
    """Add the compass, the calms, and a radial scale up to `reach` where the petals are shortest."""
    dial, petals = rose.dial, rose.petals
    polar.set_theta_zero_location("N")
    polar.set_theta_direction(-1)
    polar.set_xticks(2 * np.pi * dial.ticks / dial.period, [dial.tick(value) for value in dial.ticks])
    rings = [ring for ring in MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, reach) if 0 < ring < reach]
    # A label on every ring would run into the next.
    labels = [f"{ring:g}%" if number % 2 or len(rings) < 4 else "" for number, ring in enumerate(rings)]
    polar.set_yticks(rings, labels, size=canvas.SMALL)
    polar.set_ylim(0, reach)
    polar.set_rorigin(-_HUB * reach)
    polar.set_rlabel_position(360 * ((petals + np.roll(petals, -1)).argmin() + 0.5) / len(petals))
    polar.text(
        0.5,
        0.5,
        f"calm\n{rose.calm_share:.1%}",
        transform=polar.transAxes,
        ha="center",
        va="center",
        size=canvas.SMALL,
    )
    polar.set_axisbelow(True)
    polar.grid(color=canvas.FAINT, linewidth=0.6)
    for name, spine in polar.spines.items():
        spine.set(color="#BBBBBB", visible=name in ("polar", "inner"))
