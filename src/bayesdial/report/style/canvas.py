"""What all plots share: their axes, titles and legends, and text that is never read as mathematics."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from bayesdial.report.style import text

# Font sizes, in points.
TITLE, LABEL, SMALL = 10, 9, 8
INK, MUTED, FAINT = "#222222", "#666666", "#E4E4E4"

# The label of axes that we made. Their figure is ours too, so a title or a key may use all of it.
_OWN = "bayesdial"
_DETACHED = ContextVar("detached", default=False)


@contextmanager
def detached() -> Iterator[None]:
    """Within the block, new figures are unknown to pyplot, so no window or notebook shows them."""
    token = _DETACHED.set(True)
    try:
        yield
    finally:
        _DETACHED.reset(token)


def axes(ax: Axes | None, inches: tuple[float, float], polar: bool = False) -> Axes:
    """Return the caller's axes, or those of a new figure of this size."""
    if ax is None:
        if _DETACHED.get():
            figure = Figure(figsize=inches, layout="constrained")
        else:
            from matplotlib import pyplot

            figure = pyplot.figure(figsize=inches, layout="constrained")
        ax = figure.add_subplot(polar=polar, label=_OWN)
    elif polar and ax.name != "polar":
        ax.set_axis_off()
        ax = ax.inset_axes((0, 0, 1, 1), polar=True)
    ax.tick_params(labelsize=SMALL, color=MUTED, length=3)
    for side, spine in ax.spines.items():
        spine.set(visible=side not in ("top", "right"), color=MUTED, linewidth=0.7)
    return ax


def inches_for(labels: Iterable[str]) -> float:
    """The room that the widest of these tick labels takes."""
    return max((text.width(label, SMALL) for label in labels), default=0) / 72


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a key under a figure of ours, or beside the caller's axes."""
    style: dict[str, Any] = {"frameon": False, "fontsize": SMALL, "handlelength": 1.4, "columnspacing": 1.2}
    # Matplotlib leaves out a label that starts with an underscore, so the real ones are set afterwards.
    blanks = [" "] * len(labels)
    if ax.get_label() == _OWN:
        figure = cast(Figure, ax.figure)
        most_columns = max(1, int(figure.get_figwidth() / (inches_for(labels) + 0.4)))
        rows = math.ceil(len(labels) / most_columns)
        columns = math.ceil(len(labels) / rows)
        key = figure.legend(handles, blanks, loc="outside lower center", ncols=columns, **style)
    else:
        key = ax.legend(handles, blanks, loc="center left", bbox_to_anchor=(1.1, 0.5), **style)
    for entry, label in zip(key.get_texts(), labels, strict=True):
        entry.set_text(label)
        _make_literal(entry)


def finished(ax: Axes, title: str | None = None, x: str | None = None, y: str | None = None) -> Figure:
    """Add the title and the names of the axes, and return the whole figure."""
    figure = cast(Figure, ax.figure.figure)
    own = ax.get_label() == _OWN
    room = 72 * figure.get_figwidth() * (0.95 if own else 1.2 * ax.get_position().width)
    if title:
        lines = "\n".join(text.wrapped(title, TITLE, room))
        heading = figure.suptitle(lines, fontsize=TITLE) if own else ax.set_title(lines, fontsize=TITLE)
        _make_literal(heading)
    if x:
        ax.set_xlabel(x, fontsize=LABEL)
    if y:
        ax.set_ylabel(y, fontsize=LABEL)
    for part in (ax, *ax.child_axes):
        for label in part.findobj(Text):
            _make_literal(label)
    return figure


def _make_literal(label: Text) -> None:
    label.set_parse_math(False)
    label.set_usetex(False)
    other_fonts = [] if label.get_text().isascii() else text.fallback_families(label.get_text())
    if other_fonts:
        # Fonts of other scripts often have no bold.
        label.set(fontfamily=[*label.get_fontfamily(), *other_fonts], fontweight="normal")
