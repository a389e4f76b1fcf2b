"""Add to a drawing of a graph what the labels' predictions rest on."""

import numpy as np

from bayesdial.report.graph.diagram import Arc, Diagram
from bayesdial.report.graph.drawing import Arrow, Drawing
from bayesdial.report.graph.layout import link_routes
from bayesdial.report.style import palette, text

LINK_COLOUR = palette.PURPLE


def drawing_with_links(diagram: Diagram) -> Drawing:
    drawing = Drawing.of(diagram)
    if diagram.links:
        routes = link_routes(diagram)
        drawing.arrows += [_line(link, routes[link], link.strength or 0) for link in diagram.links]
        sample = drawing.add_key_entry("prediction rests on (wider: larger share)")
        drawing.arrows.append(_line(None, sample, 0.4))
    if diagram.unpredicted:
        names = text.listed([text.short(label, 20) for label in diagram.unpredicted], 4)
        drawing.add_note(f"no better than by frequencies: {names}")
    return drawing


def link_width(share: float) -> float:
    return 0.8 + 3 * share


def _line(link: Arc | None, curve: np.ndarray, share: float) -> Arrow:
    """A link says nothing of what depends on what, so it has no head. A line with no head is drawn dashed."""
    return Arrow(link, curve, np.zeros((0, 2)), LINK_COLOUR, link_width(share), 1.0)
