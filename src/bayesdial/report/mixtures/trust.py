"""The sections on whether a mixture's clusters come back, and on their shares in groups of rows."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesdial.errors import DataError
from bayesdial.report.page.blocks import HtmlTable, Section, picture
from bayesdial.report.style import canvas, palette, text
from bayesdial.tables.read import read_table

_STABLE, _DOUBTFUL = 0.75, 0.6
_MOST_ROWS, _MOST_BARS = 200, 80


def stability_section(stability: Any, n_clusters: int) -> Section:
    title = "Do the clusters come back?"
    if stability is None:
        return Section(title, "")
    rows = [
        [str(cluster), _in_words(jaccard), "" if jaccard is None else f"{jaccard:.2f}"]
        for cluster, jaccard in _checked(stability, "stability", ["cluster", "jaccard"], n_clusters).rows()
    ]
    introduction = (
        f"The mixture was fitted afresh to parts of the data. From an overlap of {_STABLE} a cluster is "
        f"stable, and under {_DOUBTFUL} it should not be trusted. A stable cluster can still be a slice of "
        "a cloud."
    )
    caption = "Mean Jaccard overlap with the most similar cluster of a refit"
    return Section(
        title, introduction, tables=[HtmlTable(caption, ["cluster", "verdict", "overlap"], rows, 2)]
    )


def comparison_section(comparison: Any, n_clusters: int) -> Section:
    title = "Shares by group"
    if comparison is None:
        return Section(title, "")
    names = ["group", "cluster", "share", "lower", "upper", "p_value"]
    frame = _checked(comparison, "compare", names, n_clusters)
    rows = [
        [
            text.short(str(group)),
            str(cluster),
            f"{share:.1%}",
            "" if lower is None else f"{lower:.1%} to {upper:.1%}",
            "" if p_value is None else f"{p_value:.2g}",
        ]
        for group, cluster, share, lower, upper, p_value in frame.head(_MOST_ROWS).rows()
    ]
    table = HtmlTable(
        "Mean probability of each cluster",
        ["group", "cluster", "share", "interval", "p-value"],
        rows,
        keys=2,
        note=f"Shown: {len(rows)} of {frame.height:,} rows." if len(rows) < frame.height else "",
    )
    introduction = (
        "A p-value compares a group with all other rows, and is not adjusted for the number of tests. "
        "If rows are related, the intervals and p-values hold only where groups said which."
    )
    is_legible = frame.height <= _MOST_BARS and frame["group"].n_unique() <= len(palette.CATEGORIES)
    pictures = [picture("Each cluster's share in each group", _plot_shares, frame)] if is_legible else []
    return Section(title, introduction, pictures, [table])


def _plot_shares(comparison: pl.DataFrame) -> Figure:
    """Bars with their intervals. A cluster's groups stand side by side, since those are compared."""
    groups, n_clusters = comparison.partition_by("group"), comparison["cluster"].n_unique()
    ax = canvas.axes(None, (float(np.clip(1 + 0.18 * comparison.height, 3.68, 7.5)), 3))
    width, handles = 0.8 / len(groups), []
    for number, group in enumerate(groups):
        places = group["cluster"].to_numpy() - 0.4 + (number + 0.5) * width
        handles.append(ax.bar(places, group["share"], width, color=palette.category_colour(number))[0])
        lower, upper = group.select("lower", "upper").cast(pl.Float64).to_numpy().T
        ax.vlines(places, lower, upper, color=canvas.INK, linewidth=0.8)
    ax.set_xticks(range(n_clusters))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(ax, handles, [text.short(str(group["group"][0])) for group in groups])
    return canvas.finished(ax, "Shares by group, with intervals", "cluster", "share of the group's rows")


def _in_words(jaccard: float | None) -> str:
    if jaccard is None:
        return "has no rows"
    return "stable" if jaccard >= _STABLE else "doubtful" if jaccard >= _DOUBTFUL else "not to be trusted"


def _checked(result: Any, method: str, names: list[str], n_clusters: int) -> pl.DataFrame:
    frame = read_table(result).frame
    if not set(names) <= set(frame.columns) or set(frame["cluster"]) != set(range(n_clusters)):
        raise DataError(f"That table is not a result of this mixture's {method}. Pass what {method} returns.")
    return frame[names].fill_nan(None)
