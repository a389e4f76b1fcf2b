"""Draw the charts of a reproduced experiment."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdial.evaluation.experiments.analysis.findings import Chart, Panel
from bayesdial.evaluation.experiments.designs import DEFAULT, TRUE_MODEL
from bayesdial.report.style import palette
from bayesdial.sequences.learning.names import PAPER_LEARNERS

# Learners often tie, so open markers of different shapes keep every line visible.
_MARKERS = "os^vDP<x"
_FIXED = {DEFAULT: palette.BLACK, TRUE_MODEL: palette.GREY, "published": palette.GREY, "ours": palette.BLUE}


def chart_png(chart: Chart) -> bytes:
    columns = min(2, len(chart.panels))
    rows = len(chart.panels) // columns
    figure = Figure(figsize=(10, 0.7 + 3.1 * rows), layout="constrained")
    names = list(dict.fromkeys(name for panel in chart.panels for name in panel.series))
    legend: dict[str, Artist] = {}
    for ax, panel in zip(figure.subplots(rows, columns, squeeze=False).flat, chart.panels, strict=True):
        _draw(ax, panel, names)
        handles, labels = ax.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=7, frameon=False)
    image = BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def _draw(ax: Axes, panel: Panel, names: list[str]) -> None:
    """`names` are the series of the whole chart, each of which keeps its style in every panel."""
    places: list[Any] = list(dict.fromkeys(x for points in panel.series.values() for x in points))
    bars = any(isinstance(place, str) for place in places)
    for number, (name, points) in enumerate(panel.series.items()):
        style = PAPER_LEARNERS.index(name) if name in PAPER_LEARNERS else names.index(name)
        colour, heights = _FIXED.get(name, palette.category_colour(style)), list(points.values())
        if bars:
            width = 0.8 / len(panel.series)
            centres = np.array([places.index(x) for x in points]) - 0.4 + width * (number + 0.5)
            drawn = ax.bar(centres, heights, width, color=colour, label=name)
            ax.bar_label(drawn, fmt="%.3g", fontsize=8)
        else:
            marker = "." if name in _FIXED else _MARKERS[style]
            dashes = "--" if name == TRUE_MODEL else "-"
            ax.plot(list(points), heights, dashes, color=colour, label=name, marker=marker, fillstyle="none")
    if bars:
        ax.set_xticks(range(len(places)), places, fontsize=9)
        ax.margins(y=0.1)
    elif len(places) <= 10:
        ax.set_xticks(places)
    ax.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
