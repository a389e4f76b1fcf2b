"""A diagram in matplotlib."""

from collections.abc import Callable

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.links import drawing_with_links
from bayesdial.report.style import canvas

_PIXELS_AN_INCH = 96
_MOST_INCHES = 100


def plot_diagram(diagram: Diagram, ax: Axes | None = None) -> Figure:
    drawing = drawing_with_links(diagram)
    scale = max(_PIXELS_AN_INCH, drawing.height / _MOST_INCHES)
    ax = canvas.axes(ax, (drawing.width / scale + 0.1, drawing.height / scale + 0.1))
    sizes, (name_font, key_font) = _Sizes(), drawing.fonts
    for arrow in drawing.arrows:
        curve = Path(arrow.curve, [Path.MOVETO, *[Path.CURVE4] * 3])
        line = PathPatch(curve, fill=False, edgecolor=arrow.colour, alpha=arrow.opacity)
        sizes.add(ax.add_artist(line), line.set_linewidth, arrow.width)
        if not arrow.head.size:
            line.set_linestyle((0, (2.5, 1.5)))
        else:
            ax.add_artist(Polygon(arrow.head, facecolor=arrow.colour, edgecolor="none", alpha=arrow.opacity))
    for node in drawing.nodes:
        box, style = node.box, node.style
        corner = box.x - box.width / 2, box.y - box.height / 2
        shape = f"round,pad=0,rounding_size={node.radius}"
        patch = FancyBboxPatch(corner, box.width, box.height, shape, fc=style.fill, ec=style.edge, zorder=2)
        sizes.add(ax.add_artist(patch), patch.set_linewidth, 1)
        name = ax.text(box.x, box.y, node.text, color=style.ink, ha="center", va="center_baseline")
        sizes.add(name, name.set_fontsize, name_font)
    for caption in drawing.captions:
        words = ax.text(*caption, color=canvas.INK, va="center_baseline")
        sizes.add(words, words.set_fontsize, key_font)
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
        self._sizes: list[tuple[Callable[[float], None], float]] = []

    def add(self, artist: Artist, set_size: Callable[[float], None], pixels: float) -> None:
        """Before each drawing, call `set_size` with the size of these `pixels` in points."""
        artist.set_in_layout(False)
        self._sizes.append((set_size, pixels))

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        dots_a_pixel = abs(self.axes.transData.get_affine().get_matrix()[0, 0])
        points_a_pixel = dots_a_pixel / renderer.points_to_pixels(1)
        for set_size, pixels in self._sizes:
            set_size(pixels * points_a_pixel)
