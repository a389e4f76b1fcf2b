"""Which nodes have drifted, batch by batch."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayesdial.errors import DataError
from bayesdial.report.frames import pandas_as_polars
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.drift.detection import numbered

_MOST_NODES = 40
_COLUMNS = ["node", "p_value", "drifted"]
# A mark stops growing at a p-value of 10 to the minus this.
_MOST_DIGITS = 6


def plot_drift(results: Any, *, ax: Axes | None = None) -> Figure:
    """Draw a mark for each node and batch: the larger, the stronger the evidence, and red if it has drifted.

    `results` is a table from `model.drift(X, y, batch_size=...)`, or a list with a table for each batch.
    """
    table = _one_table(results)
    by_node = table.group_by("node", maintain_order=True).agg(pl.col("drifted").sum())
    nodes = by_node.sort("drifted", descending=True, maintain_order=True)["node"][:_MOST_NODES].to_list()
    names, table = [text.short(node) for node in nodes], table.filter(pl.col("node").is_in(nodes))
    batches = table["batch"].to_numpy()
    n_batches = int(np.ptp(batches)) + 1
    width = float(np.clip(0.17 * n_batches, 3.2, 8))
    ax = canvas.axes(ax, (width + canvas.inches_for(names) + 0.4, 1.4 + 0.19 * len(nodes)))

    largest = float(np.clip(72 * width / n_batches - 2, 3, 10)) ** 2
    digits = -np.log10(table["p_value"].to_numpy().clip(10.0**-_MOST_DIGITS))
    areas, rows = 2 + largest * digits / _MOST_DIGITS, np.array([nodes.index(node) for node in table["node"]])
    drifted = table["drifted"].to_numpy()
    keys = []
    for own, colour, marker in ((drifted, palette.VERMILION, "s"), (~drifted, palette.GREY, "o")):
        ax.scatter(batches[own], rows[own], areas[own], colour, marker=marker, linewidths=0)
        keys.append(Line2D([], [], color=colour, marker=marker, linestyle=""))
    ax.set_yticks(range(len(nodes)), names)
    ax.set(xlim=(batches.min() - 0.6, batches.max() + 0.6), ylim=(len(nodes) - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    canvas.legend(ax, keys, ["drifted", "no clear drift"])
    title = "Drift by batch (larger marks are stronger evidence)"
    if by_node.height > len(nodes):
        title += f": the {len(nodes)} of {by_node.height:,} nodes that drifted most often"
    return canvas.finished(ax, title, "batch")


def _one_table(results: Any) -> pl.DataFrame:
    given = results if isinstance(results, list | tuple) else [results]
    tables: list[pl.DataFrame] = [pandas_as_polars(table) for table in given]
    if not (tables and all(map(_is_of_drift, tables))):
        raise DataError("This plot shows drift. Give a table from model.drift, or a list of them.")
    if not any("batch" in table.columns for table in tables):
        return numbered([table[_COLUMNS] for table in tables])
    if len(tables) > 1:
        raise DataError("These tables have batches of their own. Give one of them at a time.")
    return tables[0]


def _is_of_drift(table: Any) -> bool:
    return isinstance(table, pl.DataFrame) and table.height > 0 and set(_COLUMNS) <= set(table.columns)
