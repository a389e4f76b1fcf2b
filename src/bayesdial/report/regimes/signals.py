"""One track's columns over time, on a ground that is shaded by the regime."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.regimes.tracks import Tracks
from bayesdial.errors import DataError
from bayesdial.graphs.dag import node_index
from bayesdial.report.checks import require_kind
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.regimes.jumps import regime_tint
from bayesdial.report.style import canvas, text

_MOST_ROWS, _MOST_COLUMNS, _MOST_LEVEL_TICKS, _MOST_IN_A_KEY = 750, 6, 5, 16
_LONG_GAP = 10  # typical steps; nothing is drawn across a longer one
_PANEL_INCHES = 0.95


def plot_regimes(
    model: RegimeModel,
    data: Any,
    track: Any = None,
    *,
    columns: Sequence[str] | None = None,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a track's columns over time, shaded by its most probable path of regimes.

    `track` is an id, by default the first. `columns` are by default the six that differ most between regimes.
    `span` is the first and the last time to show, as on the axis; by default the first 750 rows are shown.
    """
    require_kind(model, RegimeModel, "RegimeModel")
    fitted = model.fitted_
    read, encoding = fitted.read(data), fitted.mixture.encoding
    named = [columns] if isinstance(columns, str) else columns
    nodes = [
        node_index(encoding.names, name, "columns")
        for name in named or fitted.mixture.ranked_columns[:_MOST_COLUMNS]
    ]
    tracks, timeline = read.tracks, read.tracks.timeline
    number = _track_number(tracks, track)
    whole = np.arange(timeline.offsets[number], timeline.offsets[number + 1])
    rows = whole[:_MOST_ROWS] if span is None else _within(whole, timeline.times[whole], span)
    times, path = timeline.times[rows], fitted.chain.best_path(timeline, read.log_densities)[rows]

    ax = canvas.axes(ax, (7.6, 1.15 + _PANEL_INCHES * len(nodes)))
    ax.set_axis_off()
    starts, ends, is_after_gap = _extents(times, timeline.typical_step)
    firsts = np.flatnonzero(is_after_gap | (np.diff(path, prepend=-1) != 0))
    lasts = np.append(firsts[1:], len(rows)) - 1
    runs = list(zip(starts[firsts], ends[lasts] - starts[firsts], strict=True))
    for place, node in enumerate(nodes, 1):
        panel = canvas.axes(ax.inset_axes((0, 1 - place / len(nodes), 1, 0.9 / len(nodes))), (0, 0))
        colours = [regime_tint(regime) for regime in path[firsts]]
        panel.broken_barh(
            runs, (0, 1), facecolors=colours, linewidth=0, transform=panel.get_xaxis_transform()
        )
        _draw_column(panel, encoding.columns[node], times, read.values[rows, node], is_after_gap)
        panel.set_xlim(starts[0], ends[-1])
        panel.tick_params(labelbottom=place == len(nodes))
    panel.set_xlabel(_time_label(tracks, whole[0], fitted.time_unit_in_words()), fontsize=canvas.LABEL)
    keyed = np.unique(path)[:_MOST_IN_A_KEY]
    canvas.legend(ax, [Patch(color=regime_tint(own)) for own in keyed], [f"regime {own}" for own in keyed])
    title = "Regimes"
    if tracks.keywords.id is not None:
        title += f" of {text.short(tracks.keywords.id)} {text.short(tracks.groups.ids[number])}"
    if len(rows) < len(whole):
        title += f", {len(rows):,} of {len(whole):,} rows"
    return canvas.finished(ax, title)


def _track_number(tracks: Tracks, track: Any) -> int:
    ids = [str(own) for own in tracks.groups.ids]
    if track is not None and str(track) not in ids:
        raise DataError(f"There is no track {track!r}. Use one of: {text.listed(ids)}.")
    return 0 if track is None else ids.index(str(track))


def _within(rows: np.ndarray, times: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    kept = rows[(times >= span[0]) & (times <= span[1])]
    if not len(kept):
        raise DataError(f"No row lies in the span {span}. The track runs from {times[0]:g} to {times[-1]:g}.")
    return np.asarray(kept)


def _extents(times: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each row's shade starts and ends [row], and whether a long gap comes before it."""
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    is_long = gaps > _LONG_GAP * step
    reach = np.where(is_long, step, gaps) / 2
    return times - reach[:-1], times + reach[1:], is_long[:-1]


def _draw_column(
    panel: Axes, column: Column, times: np.ndarray, values: np.ndarray, is_after_gap: np.ndarray
) -> None:
    """A number is a line. Angles and categories are dots, since a line would cross values not taken."""
    panel.set_ylabel("\n".join(text.wrapped(text.short(column.name), canvas.LABEL, 62)), size=canvas.LABEL)
    if column.levels:
        is_known = np.isin(values, column.level_values)
        values = np.where(is_known, np.searchsorted(column.level_values, values), np.nan)
        ticks = range(0, len(column.levels), math.ceil(len(column.levels) / _MOST_LEVEL_TICKS))
        panel.set_yticks(ticks, [text.short(column.levels[tick], 12) for tick in ticks])
        panel.set_ylim(-0.5, len(column.levels) - 0.5)
    elif column.period is not None:
        dial, period = Dial.of(column), column.period
        low = -period / 2 if column.signed else 0.0
        values, marks = low + (values - low) % period, low + period * np.arange(1, 4) / 4
        panel.set_yticks(marks, [dial.tick(mark) for mark in marks])
        panel.set_ylim(low - period / 25, low + period + period / 25)
    else:
        breaks = np.flatnonzero(is_after_gap)
        line = np.insert(times, breaks, np.nan), np.insert(values, breaks, np.nan)
        panel.plot(*line, color=canvas.INK, linewidth=0.7, marker=".", markersize=1)
        return
    panel.plot(times, values, ".", color=canvas.INK, markersize=2, rasterized=True)


def _time_label(tracks: Tracks, first: int, unit: str) -> str:
    if tracks.written_times is None:
        return f"{unit} since the first"
    start = tracks.written_times[tracks.groups.table_row(first)]
    if start == tracks.timeline.times[first]:
        return text.short(tracks.keywords.time)
    return f"{unit} since {text.short(start, 40)}"
