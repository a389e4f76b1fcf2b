"""Graphs in forms that other tools read."""

import os
from pathlib import Path
from typing import Any

import networkx as nx
import polars as pl

from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.drawing import NODE_STYLES, arc_colour
from bayesdial.report.style.text import spelled
from bayesdial.runtime.atomic import atomic_path


def to_networkx(model: Any, *, strength: pl.DataFrame | None = None) -> nx.DiGraph:
    """Return a fitted model's graph. Nodes have `kind`; arcs have `subgraph`, `on_cycle` and `strength`.

    The graph's `strength_measure` names the strengths: those of `arc_strength` if you pass its result.
    """
    diagram = Diagram.of(model, strength)
    graph = nx.DiGraph(**({"strength_measure": diagram.measure.name} if diagram.measure else {}))
    graph.add_nodes_from((name, {"kind": kind}) for name, kind in diagram.kinds.items())
    for arc in diagram.arcs:
        known = {} if arc.strength is None else {"strength": arc.strength}
        graph.add_edge(arc.parent, arc.child, subgraph=arc.subgraph, on_cycle=arc.on_cycle, **known)
    return graph


def to_dot(model: Any, *, strength: pl.DataFrame | None = None) -> str:
    """Return the graph in Graphviz's language, styled as in `plot_graph`."""
    diagram = Diagram.of(model, strength)
    lines = ['node [shape=box, fontname="Helvetica"]']
    if diagram.measure:
        lines.append(f'strength_measure="{diagram.measure.name}"')
    for name, kind in diagram.kinds.items():
        style = NODE_STYLES[kind]
        # Graphviz reads entities in a label, but not in a name.
        label = _quoted(name.replace("&", "&amp;"))
        lines.append(
            f'{_quoted(name)} [label={label}, kind="{kind}", style="filled{",rounded" * style.rounded}", '
            f'fillcolor="{style.fill}", color="{style.edge}", fontcolor="{style.ink}"]'
        )
    strongest = max((arc.strength or 0 for arc in diagram.arcs), default=0) or 1
    for arc in diagram.arcs:
        settings = f'"subgraph"="{arc.subgraph}", color="{arc_colour(arc)}"'
        if arc.strength is not None:
            settings += (
                f', strength="{arc.strength:.6g}", penwidth={0.5 + 3 * (arc.strength / strongest) ** 0.5:.2f}'
            )
        lines.append(f"{_quoted(arc.parent)} -> {_quoted(arc.child)} [{settings}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def write_graph(model: Any, path: str | os.PathLike[str], *, strength: pl.DataFrame | None = None) -> None:
    """Write DOT (.dot, .gv) or GraphML (.graphml), by the path's suffix, whole or not at all."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".dot", ".gv", ".graphml"):
        raise DataError(f"Cannot write a graph as {path}. Name a .dot, .gv or .graphml file.")
    with atomic_path(path) as scratch:
        if suffix == ".graphml":
            nx.write_graphml_xml(nx.relabel_nodes(to_networkx(model, strength=strength), spelled), scratch)
        else:
            scratch.write_text(to_dot(model, strength=strength), encoding="utf-8")


def _quoted(name: str) -> str:
    return '"' + spelled(name).replace("\\", "\\\\").replace('"', '\\"') + '"'
