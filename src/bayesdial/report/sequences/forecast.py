"""The probability of a feature's states over time, beside their observed shares."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from bayesdial.errors import DataError
from bayesdial.report.checks import require_kind
from bayesdial.report.sequences.rates import commonest
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.forecasting.observed import observed_shares
from bayesdial.sequences.forecasting.start_forms import rows_alone
from bayesdial.tables.timing.keywords import checked_times

_STEPS, _STEPS_A_DOT = 48, 4
_MOST_ROWS = 500_000


def plot_forecast(
    model: SequenceModel,
    feature: str,
    X: Any = None,
    *,
    start: Any = None,
    until: float | None = None,
    level: float | None = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Draw the probability of each state of a feature over time, with bands.

    With sequences `X`, the forecast starts from their first rows, and dots show the shares that they went on
    to have. Otherwise it starts from `start`, as in `forecast`; several starts are averaged. `until` is the
    last time: by default the length that a tenth of X exceeds, or the mean length in training.
    """
    require_kind(model, SequenceModel, "CTBNClassifier or a CTBN")
    if X is not None and start is not None:
        raise DataError("There are two starts. Give X to check the forecast against, or start, but not both.")
    fitted = model.fitted_
    node = fitted.feature_node(feature)
    sequences = None if X is None else _some(fitted.prepare(X))
    if until is None:
        until = 0.0 if sequences is None else float(np.quantile(sequences.durations, 0.9))
        until = until or fitted.usual_duration
    times = np.linspace(0, checked_times([until], "until")[0] or 1.0, _STEPS + 1)
    if sequences is not None:
        start = rows_alone(sequences, sequences.offsets[:-1])
    chances, band = questions.mean_forecast(fitted, start, node, times, level)

    ax = canvas.axes(ax, (5.2, 3.5))
    states = fitted.schema.features[node].states
    shown = commonest(chances.max(axis=0) + 1, len(palette.CATEGORIES))
    is_real = ~fitted.network.placeholders(node)
    shown = shown[is_real[shown]]
    key: list[tuple[Any, str]] = []
    for state, colour in zip(shown, palette.CATEGORIES, strict=False):
        key.append((ax.plot(times, chances[:, state], color=colour)[0], text.short(states[state])))
        if band is not None:
            ax.fill_between(times, band[0, :, state], band[1, :, state], color=colour, alpha=0.2, linewidth=0)
    if sequences is not None:
        dots = times[::_STEPS_A_DOT]
        dots = dots[dots <= sequences.durations.max()]
        shares = observed_shares(fitted.schema.encode(sequences, features=[node]), node, len(states), dots)
        # Sequences in which no visit observed the feature have no part in its shares.
        shares /= np.maximum(1 - shares[:, ~is_real].sum(axis=1, keepdims=True), 1e-300)
        for state, colour in zip(shown, palette.CATEGORIES, strict=False):
            ax.plot(dots, shares[:, state], "o", color=colour, markersize=3.5, clip_on=False)
        key.append((Line2D([], [], color=canvas.MUTED, marker="o", markersize=3.5, linestyle=""), "observed"))
    ax.set(xlim=(0, times[-1]), ylim=(0, min(1.0, ax.get_ylim()[1])))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    canvas.legend(ax, *zip(*key, strict=True))
    title = f"Forecast of {text.short(feature)}"
    if band is not None:
        title += f", with {level:.0%} bands"
    if len(shown) < is_real.sum():
        title += f": the {len(shown)} likeliest of {is_real.sum()} states"
    return canvas.finished(ax, title, x=f"{fitted.training.time_unit or 'time'} since the start")


def _some(data: SequenceData) -> Sequences:
    """All sequences or, if they have too many rows, a seeded choice."""
    shuffled = np.random.default_rng(0).permutation(len(data))
    count = np.searchsorted(data.lengths[shuffled].cumsum(), _MOST_ROWS, "right")
    return data[np.sort(shuffled[: max(1, count)])].load()
