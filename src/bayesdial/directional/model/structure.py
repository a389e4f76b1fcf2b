"""What the clusters of a mixture share: the graph, and the kind of each node."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.kernels import NOT_COMPILED
from bayesdial.directional.nodes.layout import Layout, MixtureNode, NodeBatch, read_only
from bayesdial.directional.nodes.parameters import NetworkParameters
from bayesdial.graphs.dag import Graph, adjacency, topological_order

FAMILIES = ("independent", "cylindrical", "projected-normal")


@dataclass(frozen=True, eq=False)
class Structure:
    layout: Layout
    graph: Graph
    widened: frozenset[int] = frozenset()  # nodes that have their wider kind even without needing it
    shared: frozenset[int] = frozenset()  # nodes whose parameters are the same in every cluster

    @cached_property
    def kinds(self) -> tuple[NodeKind, ...]:
        """Each node's kind. It is the wider one also where the plain one cannot take the node's parents."""
        kinds = []
        for index, (plain, wider) in enumerate(zip(self.layout.kinds, self.layout.wider_kinds, strict=True)):
            needs_wider = bool(self.graph[index]) and not plain.takes_parents
            kinds.append(wider if wider and (needs_wider or index in self.widened) else plain)
        return tuple(kinds)

    @cached_property
    def nodes(self) -> tuple[MixtureNode, ...]:
        return tuple(MixtureNode(self.layout, index, parents) for index, parents in enumerate(self.graph))

    @cached_property
    def batches(self) -> tuple[tuple[NodeKind, NodeBatch], ...]:
        """Each kind that is in use, with its nodes."""
        members: dict[str, list[int]] = {}
        for index, kind in enumerate(self.kinds):
            members.setdefault(kind.name, []).append(index)
        return tuple(
            (self.kinds[indices[0]], NodeBatch.of(self.layout, indices, [self.graph[j] for j in indices]))
            for indices in members.values()
        )

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each node's kind, as the user sees it."""
        return tuple(kind.label(node) for kind, node in zip(self.kinds, self.nodes, strict=True))

    @cached_property
    def compiled(self) -> np.ndarray:
        """(nodes,) true where the compiled kernels know the node's kind."""
        return read_only([kind.kernel_code != NOT_COMPILED for kind in self.kinds])

    @cached_property
    def is_iterative(self) -> bool:
        """Whether some node has no estimate in closed form."""
        return any(kind.iterative for kind, _ in self.batches)

    @cached_property
    def longest_design(self) -> int:
        """Among the nodes that each cluster fits for itself."""
        return max(
            int(batch.sizes[~self._is_shared[batch.indices]].max(initial=1)) for _, batch in self.batches
        )

    @cached_property
    def order(self) -> tuple[int, ...]:
        """The nodes, parents first."""
        return tuple(topological_order(self.graph))

    @cached_property
    def arcs(self) -> np.ndarray:
        """[child, parent] is true for an arc."""
        return read_only(adjacency(self.graph).T)

    @cached_property
    def ancestry(self) -> np.ndarray:
        """[node, ancestor] is true where a directed path leads from the ancestor to the node."""
        ancestry = self.arcs.copy()
        for node in self.order:
            ancestry[node] |= ancestry[self.arcs[node]].any(axis=0)
        return read_only(ancestry)

    @property
    def family(self) -> str:
        """The narrowest family that holds this structure."""
        independent, cylindrical, widest = FAMILIES
        if any(kind.circular and kind.takes_parents for kind in self.kinds):
            return widest
        return cylindrical if self.arcs[:, self.layout.circular].any() else independent

    def n_parameters(self, n_clusters: int) -> int:
        """The free parameters of all nodes in all clusters, and the clusters' weights."""
        copies = np.where(self._is_shared, 1, n_clusters)
        of_nodes = sum(int(kind.n_parameters(batch) @ copies[batch.indices]) for kind, batch in self.batches)
        return of_nodes + n_clusters - 1

    def same_as(self, other: Self) -> bool:
        return self.graph == other.graph and self.kinds == other.kinds and self.shared == other.shared

    def blank_parameters(self, n_clusters: int) -> NetworkParameters:
        return NetworkParameters.blank(self.layout, n_clusters, self._most_extras)

    @cached_property
    def _is_shared(self) -> np.ndarray:
        return np.isin(np.arange(len(self.graph)), list(self.shared))

    @cached_property
    def _most_extras(self) -> int:
        return max(kind.n_extras(node) for kind, node in zip(self.kinds, self.nodes, strict=True))
