"""A diagram in forms that other tools read."""

import re

import networkx as nx

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.drawing import arc_colour, node_style
from bayesdial.report.graph.links import LINK_COLOUR, link_width
from bayesdial.report.style.text import spelled


def as_networkx(diagram: Diagram) -> nx.DiGraph:
    graph = nx.DiGraph()
    if diagram.measure:
        graph.graph["strength_measure"] = diagram.measure.name
    for name, kind in diagram.kinds.items():
        graph.add_node(name, kind=kind)
    # Evidence goes on the nodes, so that the edges stay the model's arcs.
    for label, shares in diagram.evidence.items():
        graph.nodes[label]["beats_frequencies"] = bool(shares)
        for feature, share in shares.items():
            graph.nodes[feature][f"evidence for {spelled(label)}"] = share
    for arc in diagram.arcs:
        graph.add_edge(arc.parent, arc.child, subgraph=arc.subgraph, on_cycle=arc.on_cycle)
        if arc.strength is not None:
            graph.edges[arc.parent, arc.child]["strength"] = arc.strength
    return graph


def as_dot(diagram: Diagram) -> str:
    lines = ['node [shape=box, fontname="Helvetica"]']
    if diagram.measure:
        lines.append(f'strength_measure="{diagram.measure.name}"')
    for name, kind in diagram.kinds.items():
        style = node_style(kind)
        shape = "filled,rounded" if style.rounded else "filled"
        label = _label(name)
        remark = ', xlabel="no better than by its frequencies"' if name in diagram.unpredicted else ""
        lines.append(
            f'{_quoted(name)} [label={label}, kind="{kind}", style="{shape}", '
            f'fillcolor="{style.fill}", color="{style.edge}", fontcolor="{style.ink}"{remark}]'
        )
    strongest = max((arc.strength or 0 for arc in diagram.arcs), default=0) or 1
    for arc in diagram.arcs:
        settings = f'"subgraph"="{arc.subgraph}", color="{arc_colour(arc)}"'
        if arc.strength is not None:
            width = 0.5 + 3 * (arc.strength / strongest) ** 0.5
            settings += f', strength="{arc.strength:.6g}", penwidth={width:.2f}'
        lines.append(f"{_quoted(arc.parent)} -> {_quoted(arc.child)} [{settings}]")
    for link in diagram.links:
        share = link.strength or 0
        lines.append(
            f'{_quoted(link.parent)} -> {_quoted(link.child)} ["subgraph"="evidence", '
            f'color="{LINK_COLOUR}", style="dashed", dir="none", share="{share:.6g}", '
            f"penwidth={link_width(share):.2f}]"
        )
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(name: str) -> str:
    """In a label, unlike a name, Graphviz reads entities and backslash escapes."""
    return '"' + spelled(name).replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') + '"'


def _quoted(name: str) -> str:
    """A name keeps its backslashes as written, so only those that would escape what follows are doubled."""
    return '"' + re.sub(r'\\+(?="|$)', r"\g<0>\g<0>", spelled(name)).replace('"', '\\"') + '"'
