"""Directed graphs as one parent set per node."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from bayesdial.errors import DataError

Parents = frozenset[int]
Graph = tuple[Parents, ...]


def adjacency(graph: Sequence[Parents]) -> np.ndarray:
    """Return a (nodes, nodes) matrix that is True at [parent, child] for each arc."""
    arcs = np.zeros((len(graph), len(graph)), bool)
    for child, parents in enumerate(graph):
        arcs[list(parents), child] = True
    return arcs


def ancestors(graph: Sequence[Parents], nodes: Iterable[int]) -> set[int]:
    """Return `nodes` and every node with a directed path to one of them."""
    found = set(nodes)
    frontier = found
    while frontier:
        frontier = set().union(*[graph[node] for node in frontier]) - found
        found |= frontier
    return found


def descent(arcs: np.ndarray) -> np.ndarray:
    """Return a matrix that is True at [ancestor, node] for each directed path, from an `adjacency`."""
    reached = arcs
    while True:
        # Each round doubles the length of the paths. Floats multiply far faster than booleans.
        paths = reached.astype(np.float32)
        further = reached | (paths @ paths > 0)
        if np.array_equal(further, reached):
            return reached
        reached = further


def topological_order(graph: Sequence[Parents]) -> list[int]:
    """Return the nodes with parents first. Raises `graphlib.CycleError` on a cycle."""
    return list(TopologicalSorter({node: sorted(p) for node, p in enumerate(graph)}).static_order())


def check_acyclic(graph: Sequence[Parents], names: Sequence[str], what: str) -> None:
    """Raise a `DataError` that spells out a cycle, if there is one."""
    try:
        topological_order(graph)
    except CycleError as error:
        cycle = " -> ".join(names[node] for node in error.args[1])
        raise DataError(f"{what} has the cycle {cycle}. Remove one of these arcs.") from None


def node_index(names: Sequence[str], name: str, what: str) -> int:
    """Return a node's number, or say which names exist."""
    if name not in names:
        raise DataError(f"{what} names {name!r}, which is not in the model. Use: {', '.join(names)}.")
    return names.index(name)


def listed_parents(parents: Iterable[str] | None) -> list[str]:
    """One node's parents as a user may give them: several names, one name or None."""
    if parents is None:
        return []
    return [parents] if isinstance(parents, str) else list(parents)


def from_names(parents: Mapping[str, Iterable[str]], names: Sequence[str]) -> Graph:
    """Number a graph given as child -> parents. A node that is not listed has no parents."""
    graph = [Parents()] * len(names)
    for child, listed in parents.items():
        members = listed_parents(listed)
        if child in members:
            raise DataError(f"The graph makes {child!r} its own parent. Remove that arc.")
        numbered = Parents(node_index(names, name, "The graph") for name in members)
        graph[node_index(names, child, "The graph")] = numbered
    return tuple(graph)


def to_names(graph: Sequence[Parents], names: Sequence[str]) -> dict[str, list[str]]:
    """Return child -> parents, both in node order."""
    return {name: [names[p] for p in sorted(parents)] for name, parents in zip(names, graph, strict=True)}


def components(links: Iterable[Iterable[int]]) -> list[Parents]:
    """Merge the sets that overlap, directly or through others; ordered by their lowest member."""
    groups: list[Parents] = []
    for link in filter(None, map(Parents, links)):
        touching = [group for group in groups if group & link]
        groups = [group for group in groups if not group & link] + [link.union(*touching)]
    return sorted(groups, key=min)
