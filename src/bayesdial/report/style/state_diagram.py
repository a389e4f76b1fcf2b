"""The states of a chain on a circle, with an arrow and a rate for each jump."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.text import Text

from bayesdial.report.style import canvas, palette, text

MOST_STATES = 8
_OPEN, _ABSORBING = "#DCEBF5", "#444444"
# How far an arrow bends, and where along it the rate is written: off the middle, where arrows cross.
_BEND, _ALONG = 0.13, 0.36


def draw_states(
    ax: Axes | None,
    names: Sequence[str],
    rates: np.ndarray,
    *,
    allowed: np.ndarray,
    unsettled: np.ndarray,
    absorbing: np.ndarray,
    colours: Sequence[str] | None = None,
) -> Axes:
    """`rates`, `allowed` and `unsettled` are [from, to]. `absorbing` and the pale `colours` are [state]."""
    side = 2.6 + 0.4 * len(names)
    ax = canvas.axes(ax, (side + 0.6, side))
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
    # Clockwise from the upper left, so that a chain of stages reads in its order.
    angles = np.pi / 2 + np.pi / len(names) - 2 * np.pi * np.arange(len(names)) / len(names)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    fills = np.where(absorbing, _ABSORBING, colours or _OPEN).tolist()
    boxes = [_box(ax, place, name, fill) for place, name, fill in zip(places, names, fills, strict=True)]
    fastest = rates[~unsettled].max(initial=0.0) or 1.0
    for source, target in np.argwhere(allowed):
        rate = rates[source, target]
        _arrow(ax, boxes[source], boxes[target], rate, None if unsettled[source, target] else rate / fastest)
    key: dict[str, Any] = {}
    if absorbing.any():
        key["no way out"] = Patch(color=_ABSORBING)
    if (unsettled & allowed).any():
        key["not settled by the data"] = Line2D([], [], color=palette.GREY, linestyle="--", linewidth=0.8)
    if key:
        canvas.legend(ax, list(key.values()), list(key))
    return ax


def _box(ax: Axes, place: np.ndarray, name: str, colour: str) -> Text:
    box = {
        "boxstyle": "round,pad=0.55",
        "facecolor": colour,
        "edgecolor": "none",
    }
    ink = "white" if colour == _ABSORBING else canvas.INK
    lines = "\n".join(text.wrapped(text.short(name), canvas.LABEL, 65))
    return ax.text(
        place[0], place[1], lines, ha="center", va="center", size=canvas.LABEL, color=ink, bbox=box, zorder=1
    )


def _arrow(ax: Axes, source: Text, target: Text, rate: float, strength: float | None) -> None:
    """`strength` is from 0 to 1, or None for a rate that the data does not settle."""
    start, end = np.array(source.get_position()), np.array(target.get_position())
    ax.add_patch(
        FancyArrowPatch(
            source.get_position(),
            target.get_position(),
            patchA=source.get_bbox_patch(),
            patchB=target.get_bbox_patch(),
            connectionstyle=f"arc3,rad={_BEND}",
            arrowstyle="-|>",
            mutation_scale=11,
            color=palette.GREY if strength is None else palette.BLUE,
            linestyle="--" if strength is None else "-",
            linewidth=0.7 + 1.8 * (strength or 0.0),
            zorder=2,
        )
    )
    across, up = end - start
    x, y = start + _ALONG * (end - start) + 2 * _ALONG * (1 - _ALONG) * _BEND * np.array([up, -across])
    written = f"({text.number(rate, 2)})" if strength is None else text.number(rate, 2)
    ink = canvas.MUTED if strength is None else canvas.INK
    behind = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
    ax.text(x, y, written, ha="center", va="center", size=canvas.SMALL, color=ink, bbox=behind, zorder=3)
