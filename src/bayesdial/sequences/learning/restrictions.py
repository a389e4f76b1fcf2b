"""Turn a model's settings into constraints on its graph, or into the fixed graph."""

from collections.abc import Collection, Mapping

from bayesdial.errors import DataError
from bayesdial.graphs import dag
from bayesdial.graphs.constraints import Arcs, Cap, Constraints, listed_arcs
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.model.network import check_graph, label_parents
from bayesdial.sequences.states.schema import Schema

Structure = str | Mapping[str, Collection[str]] | None


def constraints_for(
    schema: Schema,
    required: Arcs | None,
    forbidden: Arcs | None,
    max_parents: int | None,
    max_feature_parents: int | None = None,
    label_arcs: bool = True,
) -> Constraints:
    """The arcs that each node may and must have, and the caps on its parents."""

    def objection(parent: int, child: int) -> str | None:
        """Why this arc cannot be in the graph, or None if it can."""
        if child not in schema.label_nodes:
            return None
        if parent not in schema.label_nodes:
            return "a label cannot have a feature as a parent"
        return None if label_arcs else "arcs between labels are turned off"

    caps = [] if max_parents is None else [Cap(max_parents)]
    if max_feature_parents is not None:
        caps.append(Cap(max_feature_parents, Parents(schema.feature_nodes)))
    constraints = Constraints.from_names(schema.names, objection, required, forbidden, caps)
    check_graph(schema, constraints.required)
    return constraints


def without_constants(schema: Schema, constraints: Constraints) -> Constraints:
    """Allow no arcs to or from a variable with one state: it can neither explain nor be explained."""
    varying = [node for node, size in enumerate(schema.sizes) if size > 1]
    return constraints.narrowed({node: varying if size > 1 else [] for node, size in enumerate(schema.sizes)})


def fixed_graph(schema: Schema, structure: Structure, constraints: Constraints) -> Graph:
    """The graph that `structure` gives, checked against the constraints."""
    if isinstance(structure, Mapping):
        graph = dag.from_names(structure, schema.names)
    elif structure == "naive":
        graph = _naive_graph(schema, constraints)
    else:
        raise DataError(f'structure is {structure!r}. Give None, "naive", or each node\'s list of parents.')
    check_graph(schema, graph)
    breaking = [node for node, parents in enumerate(graph) if not _obeys(constraints, node, parents)]
    if breaking:
        raise DataError(
            f"The parents that structure gives {schema.names[breaking[0]]!r} break a required or forbidden "
            "arc, or a cap on parents. Change one of the two."
        )
    return graph


def _naive_graph(schema: Schema, constraints: Constraints) -> Graph:
    """The required arcs, and every allowed arc from a label to a feature."""
    graph = list(constraints.required)
    for node in schema.feature_nodes:
        graph[node] |= label_parents(schema, constraints.allowed[node])
    return tuple(graph)


def _obeys(constraints: Constraints, node: int, parents: Parents) -> bool:
    return constraints.required[node] <= parents <= constraints.allowed[node] and constraints.within_caps(
        parents
    )


def mentioned_names(structure: Structure, *arc_lists: Arcs | None) -> set[str]:
    """Every variable that a fixed graph or a list of arcs names."""
    names = {name for arcs in arc_lists for arc in listed_arcs(arcs) for name in arc}
    if isinstance(structure, Mapping):
        for child, parents in structure.items():
            names.update([child, *dag.listed_parents(parents)])
    return names
