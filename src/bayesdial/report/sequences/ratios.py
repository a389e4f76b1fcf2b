"""How covariates multiply a feature's rates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bayesdial.errors import DataError
from bayesdial.report.checks import require_kind
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.results.ratios import ratios_frame

_MOST_ROWS = 48


def plot_rate_ratios(
    model: SequenceModel,
    feature: str,
    *,
    covariate: str | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Draw `rate_ratios` with their intervals, for all covariates or for one.

    A ratio that the data does not settle is a dashed line across the whole plot.
    """
    require_kind(model, SequenceModel, "CTBNClassifier or a CTBN")
    table = ratios_frame(model.network_, model.fitted_.feature_node(feature), level)
    if covariate is not None:
        table = table.filter(covariate=covariate)
    if table.is_empty():
        raise DataError(
            f"{feature!r} has no such rate ratios. Name a column that is among the model's covariates."
        )
    title = f"Rate ratios of {text.short(feature)}, with {level:.0%} intervals"
    if table.height > _MOST_ROWS:
        title, table = f"{title}: the first {_MOST_ROWS} of {table.height:,}", table.head(_MOST_ROWS)
    names = [
        f"{_term(name, value)}:  {text.short(source)} → {text.short(target)}"
        for name, value, source, target in table.select("covariate", "value", "from", "to").rows()
    ]
    ratio, lower, upper, settled = (
        table[column].to_numpy() for column in ("ratio", "lower", "upper", "settled")
    )
    ax = canvas.axes(ax, (canvas.inches_for(names) + 3.8, 1.3 + 0.22 * len(names)))
    rows = np.arange(len(names))
    low, high = np.min(lower[settled], initial=0.8) / 1.15, np.max(upper[settled], initial=1.25) * 1.15
    ax.set(xscale="log", xlim=(low, high), ylim=(len(names) - 0.4, -0.6))
    ax.axvline(1, color=canvas.MUTED, linewidth=0.7)
    ax.hlines(rows[settled], lower[settled], upper[settled], color=palette.BLUE)
    ax.plot(ratio[settled], rows[settled], "o", color=palette.BLUE, markersize=4)
    if not settled.all():
        ax.hlines(rows[~settled], low, high, color=palette.GREY, linestyle="--", linewidth=0.8)
        dashes = Line2D([], [], color=palette.GREY, linestyle="--", linewidth=0.8)
        canvas.legend(ax, [dashes], ["not settled by the data"])
    ax.set_yticks(rows, names)
    steps = (1, 1.25, 1.5, 2, 3, 5, 8) if high / low < 6 else (1, 2, 5) if high / low < 500 else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: text.number(value)))
    return canvas.finished(ax, title, x="times the rate")


def _term(covariate: str, value: object) -> str:
    return (
        f"{text.short(covariate)} + 1" if value is None else f"{text.short(covariate)} = {text.short(value)}"
    )
