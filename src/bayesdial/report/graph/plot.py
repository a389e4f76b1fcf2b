"""A model's graph in matplotlib."""

from typing import Any

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.drawing import Drawing
from bayesdial.report.style import canvas

_PIXELS_AN_INCH = 96
_MOST_INCHES = 100


def plot_graph(model: Any, *, strength: pl.DataFrame | None = None, ax: Axes | None = None) -> Figure:
    """Draw the graph of any fitted model. A wider arc is a stronger one, and the key names the measure.

    `strength` is a result of the model's `arc_strength`. Without it, strengths come from the model itself.
    """
    drawing = Drawing.of(Diagram.of(model, strength))
    scale = max(_PIXELS_AN_INCH, drawing.height / _MOST_INCHES)
    ax = canvas.axes(ax, (drawing.width / scale + 0.1, drawing.height / scale + 0.1))
    sizes, (name_font, key_font) = _Sizes(), drawing.fonts
    for arrow in drawing.arrows:
        curve = Path(arrow.curve, [Path.MOVETO, *[Path.CURVE4] * 3])
        line = PathPatch(curve, fill=False, edgecolor=arrow.colour, alpha=arrow.opacity)
        sizes.add(ax.add_artist(line), "linewidth", arrow.width)
        ax.add_artist(Polygon(arrow.head, facecolor=arrow.colour, edgecolor="none", alpha=arrow.opacity))
    for node in drawing.nodes:
        box, style = node.box, node.style
        corner = box.x - box.width / 2, box.y - box.height / 2
        shape = f"round,pad=0,rounding_size={node.radius}"
        patch = FancyBboxPatch(corner, box.width, box.height, shape, fc=style.fill, ec=style.edge, zorder=2)
        sizes.add(ax.add_artist(patch), "linewidth", 1)
        name = ax.text(box.x, box.y, node.text, color=style.ink, ha="center", va="center_baseline")
        sizes.add(name, "fontsize", name_font)
    for caption in drawing.captions:
        sizes.add(ax.text(*caption, color=canvas.INK, va="center_baseline"), "fontsize", key_font)
    ax.add_artist(sizes)
    ax.set_xlim(drawing.left, drawing.left + drawing.width)
    ax.set_ylim(drawing.top + drawing.height, drawing.top)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return canvas.finished(ax)


class _Sizes(Artist):
    """Keeps fonts and lines in proportion to the boxes, however large the axes turn out to be."""

    def __init__(self) -> None:
        super().__init__()
        self.set(zorder=-1, in_layout=False)
        self._sized: list[tuple[Artist, str, float]] = []

    def add(self, artist: Artist, setting: str, size: float) -> None:
        artist.set_in_layout(False)
        self._sized.append((artist, setting, size))

    def draw(self, renderer: Any) -> None:
        assert self.axes is not None
        points = abs(self.axes.transData.get_affine().get_matrix()[0, 0]) / renderer.points_to_pixels(1)
        for artist, setting, size in self._sized:
            getattr(artist, f"set_{setting}")(size * points)
