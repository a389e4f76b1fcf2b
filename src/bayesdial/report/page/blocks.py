"""What a report is made of. All text here is plain: the templates escape it."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib import colormaps, style
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.drawing import Drawing
from bayesdial.report.graph.links import drawing_with_links
from bayesdial.report.style import canvas, text

if TYPE_CHECKING:
    from bayesdial.evaluation.comparison import Evaluation

# These limits bound a report's size, whatever the model and the data.
MOST_NODES, MOST_ARCS, MOST_CELLS = 150, 1200, 30_000
SHADES = [to_hex(colormaps["Blues"](share)) for share in np.linspace(0.03, 0.5, 8)]
_PIXELS_AN_INCH = 100
_STRONGEST = 12


@dataclass(frozen=True)
class ReportInputs:
    """What a report is made from, beside the model. `write_report` describes each."""

    data: Any = None
    y: Any = None
    held_out: bool | None = None
    evaluation: "Evaluation | None" = None
    strength: pl.DataFrame | None = None
    source: str | None = None
    comparison: pl.DataFrame | None = None
    stability: pl.DataFrame | None = None


class Finding(NamedTuple):
    """A sentence or two. `lead` is its first words, in bold."""

    lead: str
    rest: str


@dataclass(frozen=True)
class Picture:
    svg: Markup
    width: int
    description: str


@dataclass(frozen=True)
class HtmlTable:
    """The first `keys` columns hold names and the rest numbers, which `shades` [row, number] may colour."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    shades: np.ndarray | None = None
    note: str = ""
    wraps: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    introduction: str
    pictures: Sequence[Picture] = ()
    tables: Sequence[HtmlTable] = ()


class Details(NamedTuple):
    """What choosing a node shows, beside its arcs."""

    description: str
    tables: list[HtmlTable]


@dataclass(frozen=True)
class GraphView:
    """The part of a graph that a page shows, with a `note` on how to read it and each node's `details`."""

    diagram: Diagram
    drawing: Drawing
    note: str
    details: Mapping[str, Details] = field(default_factory=dict)

    @property
    def numbers(self) -> dict[str, int]:
        """The page's script knows nodes by these, so it never handles a user's text."""
        return {name: number for number, name in enumerate(self.details)}

    @property
    def strongest(self) -> HtmlTable:
        measure, arcs = self.diagram.measure, self.diagram.arcs[:_STRONGEST]
        if measure is None:
            caption = "Arcs" if len(arcs) == len(self.diagram.arcs) else "Some arcs"
            return HtmlTable(caption, ["parent", "child"], [[arc.parent, arc.child] for arc in arcs], keys=2)
        rows = [[arc.parent, arc.child, text.number(arc.strength or 0, 2)] for arc in arcs]
        return HtmlTable("The strongest arcs", ["parent", "child", measure.name], rows, keys=2)


@dataclass(frozen=True)
class Overview:
    """A model in a few sentences and at most one table, as a notebook shows it."""

    summary: str
    findings: list[Finding]
    cautions: list[str]
    table: HtmlTable | None = None


@dataclass(frozen=True)
class Chapter:
    """All about one model."""

    title: str
    summary: str
    findings: list[Finding]
    cautions: list[str]
    graph: GraphView
    sections: list[Section]
    facts: list[HtmlTable]
    before_graph: tuple[Section, ...] = ()  # what a reader wants first, where the graph is long


def graph_view(diagram: Diagram, details: Callable[[str, int], Details] | None = None) -> GraphView:
    """`details(name, cells)` describes a node in tables of about so many cells."""
    shown = diagram.trimmed(MOST_NODES, MOST_ARCS)
    note = ""
    if diagram.measure:
        note = f"A wider arc has a larger {diagram.measure.name}: {diagram.measure.meaning}."
    if diagram.links:
        note += (
            " A dashed line is no arc: it joins a label to a feature that its prediction chiefly rests on."
        )
    if shown != diagram:
        note += (
            f" The picture has the {len(shown.kinds):,} most relevant of {len(diagram.kinds):,} nodes and "
            f"{len(shown.arcs):,} of {len(diagram.arcs):,} arcs; bayesdial export gives them all."
        )
    cells = MOST_CELLS // len(shown.kinds)
    described = {name: details(name, cells) for name in shown.kinds} if details else {}
    return GraphView(diagram, drawing_with_links(shown), note, described)


def picture(description: str, plot: Callable[..., Figure], *arguments: Any, **keywords: Any) -> Picture:
    """Draw a plot as SVG whose text is real text, which a browser can show in any script."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": description}
    with canvas.detached(), style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, buffer = plot(*arguments, **keywords), io.StringIO()
        figure.savefig(
            buffer, format="svg", dpi=170, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    svg = buffer.getvalue()
    # A page needs no prologue, namespaces or fixed size, and the names of groups would repeat in it.
    box = re.search(r'viewBox="[^"]+"', svg)
    assert box is not None
    body = svg[svg.index(">", box.end()) + 1 :]
    body = re.sub(r'(?<=<g) id="[^"]*"|<style.*?</style>|(?<=>)\n *(?=<)', "", body)
    return Picture(
        Markup(f"<svg {box[0]}>{body}"), round(figure.get_figwidth() * _PIXELS_AN_INCH), description
    )


def shades(values: np.ndarray, scale: Normalize) -> np.ndarray:
    """Each value's place in SHADES, or -1 for NaN, in the shape of `values`."""
    known = np.clip(np.nan_to_num(values), scale.vmin, scale.vmax)
    places = np.asarray(scale(known.ravel())).reshape(values.shape) * (len(SHADES) - 1)
    return np.where(np.isnan(values), -1, places.round()).astype(int)


def facts_table(caption: str, facts: Mapping[str, Any]) -> HtmlTable:
    """Names and values, without those that are None."""
    rows = [[name, _plain(value)] for name, value in facts.items() if value is not None]
    return HtmlTable(caption, [], rows, keys=2, wraps=True)


def _plain(value: Any) -> str:
    if isinstance(value, Mapping):
        return text.listed([f"{key} ({_plain(own)})" for key, own in value.items()], 60) or "none"
    if isinstance(value, list | tuple | range | set | frozenset):
        return text.listed([_plain(own) for own in value], 60) or "none"
    return f"{value:.7g}" if isinstance(value, float) else text.short(value, 300)
