"""A table of numbers as coloured cells."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bayesdial.report.style import canvas, text

_MOST_WRITTEN = 12
_MOST_NAMED = 48
_UNKNOWN = "#D9D9D9"


def heat_map(
    ax: Axes | None,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    scale: Normalize,
    key: str,
    written: Callable[[int, int], str],
    grey: np.ndarray | None = None,
) -> Axes:
    """Draw `values` [row, column], grey where NaN. Cells with room show `written(row, column)`.

    `rows` and `columns` are their names, and `key` is the name of the colour bar. Cells that are `grey`
    [row, column] get no colour, but keep their text.
    """
    cells = {}
    if len(columns) <= _MOST_WRITTEN and len(rows) <= _MOST_NAMED:
        cells = {place: written(*place) for place in np.ndindex(values.shape) if not np.isnan(values[place])}
    inches, slanted = _figure_size(rows, columns, list(cells.values()))
    ax = canvas.axes(ax, inches)
    colours = colormaps["Blues"].with_extremes(bad=_UNKNOWN)
    values = values if grey is None else np.where(grey, np.nan, values)
    shown = np.clip(values, scale.vmin, scale.vmax)
    small = values.size <= 1000
    mesh = ax.pcolormesh(
        shown, cmap=colours, norm=scale, edgecolors="white" if small else "none", lw=0.5, rasterized=not small
    )
    for (row, column), content in cells.items():
        ink = "white" if scale(shown[row, column]) > 0.58 else canvas.INK
        ax.text(
            column + 0.5, row + 0.5, content, ha="center", va="center", size=canvas.SMALL, color=ink
        ).set_in_layout(False)
    slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    for axis, names, style in ((ax.xaxis, columns, slant), (ax.yaxis, rows, {})):
        step = math.ceil(len(names) / _MOST_NAMED)
        axis.set_ticks(np.arange(len(names))[::step] + 0.5, names[::step], **style)
    ax.set_ylim(len(rows), 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)

    _add_colour_bar(ax, mesh, key, len(rows), clipped=bool((values < shown).any()))
    return ax


def _figure_size(
    rows: Sequence[str], columns: Sequence[str], cells: list[str]
) -> tuple[tuple[float, float], bool]:
    """The width and height in inches that these texts need, and whether the columns' names must slant."""
    name_width = canvas.inches_for(columns)
    cell_width = max(canvas.inches_for(cells) + 0.13, 1.9 / len(columns), 0.17)
    if (name_width + 0.1) * len(columns) < 2.5:
        cell_width = max(cell_width, name_width + 0.1)
    cell_height = max(0.2 if cells else 0.15, min(1.9 / len(rows), 0.5))
    slanted = name_width > cell_width - 0.04
    below = 0.8 * name_width if slanted else 0.0
    width = max(canvas.inches_for(rows), 0.6 * below) + cell_width * min(len(columns), _MOST_NAMED) + 1.15
    height = below + cell_height * min(len(rows), _MOST_NAMED) + 1.0
    return (max(width, 3.6), height), slanted


def _add_colour_bar(ax: Axes, mesh: QuadMesh, key: str, n_rows: int, clipped: bool) -> None:
    """If some values were `clipped` to the low end of the scale, the bar ends in a point there."""
    scale = mesh.norm
    bar = ax.figure.colorbar(
        mesh,
        ax=ax,
        extend="min" if clipped else "neither",
        aspect=12 + n_rows,
        format=FuncFormatter(lambda value, _: text.number(value)),
    )
    if isinstance(scale, LogNorm):
        span = (scale.vmax or 1) / (scale.vmin or 1)
        steps = (1, 1.5, 2, 3, 5, 7) if span < 10 else (1, 2, 5) if span < 200 else (1,)
        bar.ax.yaxis.set_major_locator(LogLocator(subs=steps))
        bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.ax.tick_params(labelsize=canvas.SMALL, length=2)
    bar.ax.spines[:].set_visible(False)
    bar.set_label(key, size=canvas.SMALL)


def log_scale(values: np.ndarray) -> LogNorm:
    """A scale from the lowest tenth of the values to the largest, whose ends are 3 to 1,000 times apart."""
    positive = values[values > 0]
    if not positive.size:
        return LogNorm(0.001, 1.0)
    top = float(positive.max())
    bottom = float(np.clip(np.quantile(positive, 0.1), top / 1000, top / 3))
    return LogNorm(bottom, top)
