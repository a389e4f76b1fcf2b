"""Add to a drawing of a graph what the labels' predictions rest on."""

import numpy as np

from bayesdial.report.graph.diagram import Arc, Diagram
from bayesdial.report.graph.drawing import KEY_FONT, Arrow, Caption, Drawing
from bayesdial.report.graph.layout import link_routes
from bayesdial.report.style import palette, text

LINK_COLOUR = palette.PURPLE
_MARGIN, _KEY_LINE, _SAMPLE = 8.0, 19.0, 24.0


def drawing_with_links(diagram: Diagram) -> Drawing:
    drawing = Drawing.of(diagram)
    if diagram.links:
        routes = link_routes(diagram)
        drawing.arrows += [_line(link, routes[link], link.strength or 0) for link in diagram.links]
        y = _key_line(drawing, "prediction rests on (wider: larger share)", indent=_SAMPLE + 5)
        left = drawing.left + _MARGIN
        drawing.arrows.append(_line(None, np.linspace((left, y), (left + _SAMPLE, y), 4), 0.4))
    if diagram.unpredicted:
        names = text.listed([text.short(label, 20) for label in diagram.unpredicted], 4)
        room = drawing.width - 2 * _MARGIN
        for words in text.wrapped(f"no better than by frequencies: {names}", KEY_FONT, room):
            _key_line(drawing, words)
    return drawing


def link_width(share: float) -> float:
    return 0.8 + 3 * share


def _line(link: Arc | None, curve: np.ndarray, share: float) -> Arrow:
    """A link says nothing of what depends on what, so it has no head. A line with no head is drawn dashed."""
    return Arrow(link, curve, np.zeros((0, 2)), LINK_COLOUR, link_width(share), 1.0)


def _key_line(drawing: Drawing, words: str, indent: float = 0.0) -> float:
    """Write a line under the key, and return its height on the page."""
    drawing.height += _KEY_LINE
    y = drawing.top + drawing.height - _KEY_LINE / 2
    drawing.captions.append(Caption(drawing.left + _MARGIN + indent, y, words))
    return y
