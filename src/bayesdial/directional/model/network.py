"""A mixture of Bayesian networks that share one graph, over encoded rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesdial.directional.model.kernels import GAUSSIAN, PROJECTED, VON_MISES, Nodes, Sums, visit_points
from bayesdial.directional.model.layout import Layout
from bayesdial.directional.nodes import von_mises
from bayesdial.graphs.dag import Graph, adjacency, topological_order

FAMILIES = ("independent", "cylindrical", "projected-normal")


@dataclass(frozen=True, eq=False)
class Structure:
    """What the clusters share: the graph and each node's kind."""

    layout: Layout
    graph: Graph
    projected_roots: frozenset[int] = frozenset()  # angles with no parents that are not von Mises

    @cached_property
    def kinds(self) -> np.ndarray:
        projected = [bool(parents) or j in self.projected_roots for j, parents in enumerate(self.graph)]
        return np.where(self.layout.circular, np.where(projected, PROJECTED, VON_MISES), GAUSSIAN)

    @cached_property
    def von_mises(self) -> np.ndarray:
        return np.flatnonzero(self.kinds == VON_MISES)

    @cached_property
    def projected(self) -> np.ndarray:
        return np.flatnonzero(self.kinds == PROJECTED)

    @cached_property
    def designs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's design slots, padded with zeros, and their number."""
        return self.layout.designs(self.graph)

    @cached_property
    def order(self) -> np.ndarray:
        return np.array(topological_order(self.graph), dtype=np.int64)

    @cached_property
    def arcs(self) -> np.ndarray:
        """[child, parent] is true for an arc."""
        return adjacency(self.graph).T

    @cached_property
    def ancestry(self) -> np.ndarray:
        """[node, ancestor] is true where a directed path leads from the ancestor to the node."""
        ancestry = self.arcs.copy()
        for node in self.order:
            ancestry[node] |= ancestry[self.arcs[node]].any(axis=0)
        return ancestry

    @property
    def family(self) -> str:
        """The narrowest family that holds this structure."""
        return FAMILIES[2 if self.projected.size else int(self.arcs[:, self.layout.angles].any())]

    def n_parameters(self, n_clusters: int) -> int:
        sizes = self.designs[1]
        return n_clusters * (1 + int(np.where(self.layout.circular, 2 * sizes, sizes + 1).sum())) - 1

    def same_as(self, other: Self) -> bool:
        return self.graph == other.graph and np.array_equal(self.kinds, other.kinds)

    def empty_sums(self, n_clusters: int) -> Sums:
        width, size = self.layout.width, 2 * self.designs[1][self.projected].max(initial=1)
        shape = (n_clusters, len(self.projected), size)
        return Sums(np.zeros((n_clusters, width, width)), np.zeros(shape), np.zeros((*shape, size)))


@dataclass(frozen=True, eq=False)
class MixtureNetwork:
    """In cluster k, `coefficients[k] @ row` holds each node's mean in that node's own slots.

    That is a Gaussian's mean, a von Mises's mean direction as a unit vector, or the mean of the
    bivariate normal behind a projected normal.
    """

    structure: Structure
    weights: np.ndarray  # (clusters,)
    coefficients: np.ndarray  # (clusters, width, width)
    precisions: np.ndarray  # (clusters, nodes) 1/σ² of a Gaussian, κ of a von Mises, else 1

    @property
    def layout(self) -> Layout:
        return self.structure.layout

    @property
    def n_clusters(self) -> int:
        return len(self.weights)

    @property
    def n_parameters(self) -> int:
        return self.structure.n_parameters(self.n_clusters)

    @cached_property
    def nodes(self) -> Nodes:
        structure, linear = self.structure, self.layout.linear
        peaks = np.zeros(self.precisions.shape)
        peaks[:, linear] = np.log(self.precisions[:, linear] / (2 * np.pi)) / 2
        peaks[:, structure.von_mises] = von_mises.log_peak(self.precisions[:, structure.von_mises])
        coefficients, precisions = map(np.ascontiguousarray, (self.coefficients, self.precisions))
        return Nodes(structure.kinds, self.layout.slots, *structure.designs, coefficients, precisions, peaks)

    @cached_property
    def residual_maps(self) -> np.ndarray:
        """(clusters, linear nodes, width): times a row, each Gaussian's residual in standard deviations."""
        linear = self.layout.linear
        maps = (np.eye(self.layout.width) - self.coefficients)[:, self.layout.slots[linear]]
        return maps * np.sqrt(self.precisions[:, linear, None])

    def select(self, clusters: np.ndarray) -> Self:
        """Keep these clusters, in this order."""
        weights = self.weights[clusters]
        return replace(
            self,
            weights=weights / weights.sum(),
            coefficients=self.coefficients[clusters],
            precisions=self.precisions[clusters],
        )

    def without(self, cluster: int) -> Self:
        return self.select(np.delete(np.arange(self.n_clusters), cluster))

    def log_densities(self, rows: np.ndarray) -> np.ndarray:
        """Return (clusters, rows): each cluster's own log density of complete rows."""
        spans = np.tile(np.array([0, len(rows)]), (self.n_clusters, 1))
        return self.visit(rows, spans).reshape(self.n_clusters, len(rows))

    def visit(
        self, points: np.ndarray, spans: np.ndarray, add: tuple[np.ndarray, Sums] | None = None
    ) -> np.ndarray:
        """Return the log density of each cluster's span of points. `add` is their weights and the sums."""
        weights, sums = add or (np.empty(0), self.structure.empty_sums(0))
        out = np.empty(int((spans[:, 1] - spans[:, 0]).sum()))
        visit_points(self.nodes, np.ascontiguousarray(points), spans, weights, sums, out)
        return out


def spans_of(counts: np.ndarray) -> np.ndarray:
    """Return the start and the end of runs of these lengths."""
    ends = np.cumsum(counts, dtype=np.int64)
    return np.column_stack([ends - counts, ends])
