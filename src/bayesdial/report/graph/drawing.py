"""A graph and its key as plain shapes, which matplotlib and the HTML report both draw."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from bayesdial.report.graph.diagram import BOOTSTRAP, Arc, Diagram
from bayesdial.report.graph.layout import FONT, Box, along, lay_out
from bayesdial.report.style import palette, text

KEY_FONT = 11.0
_FAINT = 0.07  # the opacity of arcs that are too many to follow
_CROWDED = 60  # more arcs than this are drawn thinner and paler
_MARGIN, _LEAST_WIDTH, _KEY_LINE = 8.0, 330.0, 19.0
_SAMPLE, _BEFORE_TITLE = 24.0, 29.0  # the width of a sample in the key, alone and with its gap


class Style(NamedTuple):
    title: str
    fill: str
    edge: str
    ink: str
    rounded: bool


_NODE_STYLES = {
    "label": Style("label", palette.BLUE, palette.BLUE, "#FFFFFF", False),
    "feature": Style("feature", "#F4F4F4", "#666666", "#111111", True),
    "gaussian": Style("number (Gaussian)", "#F4F4F4", "#666666", "#111111", False),
    "mardia-sutton": Style(
        "number given an angle (Mardia–Sutton)", "#CDE8F8", palette.BLUE, "#111111", False
    ),
    "positive": Style("positive number (gamma)", "#D6F0E6", palette.GREEN, "#111111", False),
    "bounded": Style("bounded number (logit-normal)", "#F6E0EC", "#A8487E", "#111111", False),
    "category": Style("category", "#555555", "#333333", "#FFFFFF", False),
    "von-mises": Style("angle (von Mises)", "#FFF3D6", palette.ORANGE, "#111111", True),
    "projected-normal": Style("angle (projected normal)", "#F2BC55", "#8A5F00", "#111111", True),
}
_ARC_STYLES = {
    "class": ("class subgraph", palette.VERMILION),
    "bridge": ("bridge subgraph", palette.BLUE),
    "feature": ("feature subgraph", palette.GREEN),
    "cycle": ("feature arc on a cycle", "#444444"),
    "column": ("", "#555555"),
}


class Node(NamedTuple):
    name: str | None  # None in the key
    text: str
    box: Box
    style: Style

    @property
    def radius(self) -> float:
        return min(self.box.height / 2, 12) if self.style.rounded else 2


class Arrow(NamedTuple):
    arc: Arc | None  # None in the key
    curve: np.ndarray  # [4, 2]: a cubic Bézier curve
    head: np.ndarray  # [3, 2]: a triangle
    colour: str
    width: float
    opacity: float


class Caption(NamedTuple):
    x: float
    y: float
    text: str


@dataclass
class Drawing:
    """Shapes within the rectangle from (left, top), in pixels, with y pointing down."""

    left: float
    top: float
    width: float
    height: float
    nodes: list[Node]
    arrows: list[Arrow]
    captions: list[Caption] = field(default_factory=list)

    @classmethod
    def of(cls, diagram: Diagram) -> Self:
        boxes, routes = lay_out(diagram)
        strongest = 1.0 if diagram.measure == BOOTSTRAP else max((a.strength or 0 for a in routes), default=0)
        crowded = len(routes) > _CROWDED
        nodes = [Node(n, text.short(n), box, node_style(diagram.kinds[n])) for n, box in boxes.items()]
        # The strongest are drawn last, on top.
        arrows = [
            _arrow(arc, routes[arc], arc_colour(arc), _weight(arc.strength, strongest, diagram), crowded)
            for arc in reversed(diagram.arcs)
        ]
        main = set(diagram.main_arcs)
        arrows = [arrow if arrow.arc in main else arrow._replace(opacity=_FAINT) for arrow in arrows]
        corners = [corner for box in boxes.values() for corner in box.corners]
        points = np.vstack([corners, *(along(curve, np.linspace(0, 1, 11)) for curve in routes.values())])
        (left, top), (width, height) = points.min(0) - _MARGIN, np.ptp(points, axis=0) + 2 * _MARGIN
        spare = max(_LEAST_WIDTH - width, 0)
        drawing = cls(left - spare / 2, top, width + spare, height + 6, nodes, arrows)
        drawing._add_key(diagram, strongest, crowded)
        if len(main) < len(routes):
            drawing._key_row([], f"the {len(routes) - len(main):,} weakest of {len(routes):,} arcs are faint")
        return drawing

    def _add_key(self, diagram: Diagram, strongest: float, crowded: bool) -> None:
        kinds, colours = set(diagram.kinds.values()), {arrow.colour for arrow in self.arrows}
        styles = [node_style(kind) for kind in dict.fromkeys([*_NODE_STYLES, *kinds]) if kind in kinds]
        for style, (x, y) in zip(styles, self._key_row([style.title for style in styles]), strict=True):
            self.nodes.append(Node(None, "", Box(x + _SAMPLE / 2, y, _SAMPLE, 12), style))
        named = {title: colour for title, colour in _ARC_STYLES.values() if title and colour in colours}
        # Each sample arrow has a place, a colour and a weight.
        places = self._key_row(list(named))
        samples = [(place, colour, 0.4) for place, colour in zip(places, named.values(), strict=True)]
        if diagram.measure and strongest > 0:
            values = [strongest / 10, strongest / 2, strongest]
            places = self._key_row([text.number(value, 2) for value in values], f"{diagram.measure.name}:")
            for place, value in zip(places, values, strict=True):
                samples.append((place, "#777777", _weight(value, strongest, diagram)))
        for place, colour, weight in samples:
            self.arrows.append(_arrow(None, _sample_curve(*place), colour, weight, crowded))

    def add_key_entry(self, title: str) -> np.ndarray:
        """Write a title on a new line of the key, and return the curve [4, 2] for its sample line."""
        (place,) = self._key_row([title])
        return _sample_curve(*place)

    def add_note(self, words: str) -> None:
        """Write a remark under the key, on as many lines as it needs."""
        for line in text.wrapped(words, KEY_FONT, self.width - 2 * _MARGIN):
            self._key_row([], lead=line)

    def _key_row(self, titles: list[str], lead: str = "") -> list[tuple[float, float]]:
        """Write the titles on new lines at the bottom, and return where each one's sample goes."""
        start, end, places = self.left + _MARGIN, self.left + self.width, []
        x = end
        if lead:
            self.height += _KEY_LINE
            self.captions.append(Caption(start, self.top + self.height - _KEY_LINE / 2, lead))
            x = start + text.width(lead, KEY_FONT) + 8
        for title in titles:
            room = _BEFORE_TITLE + text.width(title, KEY_FONT)
            if x + room > end:
                x, self.height = start, self.height + _KEY_LINE
            places.append((x, self.top + self.height - _KEY_LINE / 2))
            self.captions.append(Caption(x + _BEFORE_TITLE, places[-1][1], title))
            x += room + 11
        return places

    @property
    def fonts(self) -> tuple[float, float]:
        """The sizes of the nodes' names and of the captions."""
        return FONT, KEY_FONT


def _sample_curve(x: float, y: float) -> np.ndarray:
    return np.linspace((x, y), (x + _SAMPLE, y), 4)


def node_style(kind: str) -> Style:
    """A kind of node with no style of its own is drawn plainly, under its name."""
    return _NODE_STYLES.get(kind, Style(kind, "#FFFFFF", "#666666", "#111111", False))


def arc_colour(arc: Arc) -> str:
    return _ARC_STYLES["cycle" if arc.on_cycle else arc.subgraph][1]


def _weight(strength: float | None, strongest: float, diagram: Diagram) -> float:
    """How heavily to draw an arc, from 0 to 1.

    Gains and effect sizes span powers of ten, so their square root is shown.
    """
    if strength is None or strongest <= 0:
        return 0.3
    share = strength / strongest
    return share if diagram.measure == BOOTSTRAP else math.sqrt(share)


def _arrow(arc: Arc | None, curve: np.ndarray, colour: str, weight: float, crowded: bool) -> Arrow:
    """An arrow along a Bézier `curve` [4, 2]. Its line ends where its head begins, so the tip stays sharp."""
    width = 0.5 + 2.2 * weight if crowded else 0.5 + 2.5 * weight
    tip, step = curve[3], curve[3] - curve[2]
    ahead = step / (np.linalg.norm(step) or 1)
    back, aside = (5.5 + width) * ahead, (2.1 + 0.65 * width) * np.array([-ahead[1], ahead[0]])
    line = curve - np.outer([0, 0, 0.5, 1], back)
    head = np.array([tip, tip - back + aside, tip - back - aside])
    return Arrow(arc, line, head, colour, width, min(1.0, (0.55 if crowded else 0.7) + 0.8 * weight))
