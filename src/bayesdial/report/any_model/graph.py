"""Any model's graph: as a picture, and in forms that other tools read."""

import os
from pathlib import Path

import networkx as nx
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdial.errors import DataError
from bayesdial.report.any_model.kinds import Model, diagram_of
from bayesdial.report.graph.export import as_dot, as_networkx
from bayesdial.report.graph.plot import plot_diagram
from bayesdial.report.style.text import spelled
from bayesdial.runtime.atomic import atomic_path


def plot_graph(model: Model, *, strength: pl.DataFrame | None = None, ax: Axes | None = None) -> Figure:
    """Draw the graph of any fitted model. A wider arc is a stronger one, and the key names the measure.

    `strength` is a result of the model's `arc_strength`. Without it, strengths come from the model itself.
    """
    return plot_diagram(diagram_of(model, strength), ax)


def to_networkx(model: Model, *, strength: pl.DataFrame | None = None) -> nx.DiGraph:
    """Return a fitted model's graph. Nodes have `kind`; arcs have `subgraph`, `on_cycle` and `strength`.

    The graph's `strength_measure` names the strengths: those of `arc_strength` if you pass its result.
    A classifier's `evidence_` is on the nodes: "evidence for LABEL", and "beats_frequencies" on a label.
    """
    return as_networkx(diagram_of(model, strength))


def to_dot(model: Model, *, strength: pl.DataFrame | None = None) -> str:
    """Return the graph in Graphviz's language, styled as in `plot_graph`."""
    return as_dot(diagram_of(model, strength))


def write_graph(model: Model, path: str | os.PathLike[str], *, strength: pl.DataFrame | None = None) -> None:
    """Write DOT (.dot, .gv) or GraphML (.graphml), by the path's suffix, whole or not at all."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".dot", ".gv", ".graphml"):
        raise DataError(f"Cannot write a graph as {path}. Name a .dot, .gv or .graphml file.")
    with atomic_path(path) as scratch:
        if suffix == ".graphml":
            nx.write_graphml_xml(nx.relabel_nodes(to_networkx(model, strength=strength), spelled), scratch)
        else:
            scratch.write_text(to_dot(model, strength=strength), encoding="utf-8")
