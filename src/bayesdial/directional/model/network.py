"""A mixture of Bayesian networks that share one graph, over encoded rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesdial.chains.hidden import HiddenChain
from bayesdial.directional.model import fast_path
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.kernels import (
    NO_SUMS,
    NOT_COMPILED,
    KernelNetwork,
    expect_rows,
    visit_points,
)
from bayesdial.directional.nodes.layout import Layout, MixtureNode, read_only
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters


@dataclass(frozen=True, eq=False)
class MixtureNetwork:
    """A structure with each cluster's weight and parameters. Its arrays are read-only.

    Some methods give each cluster its own complete rows, called *points*. They take (points, width)
    `points` and (clusters, 2) `spans`: cluster k owns the points from spans[k, 0] to spans[k, 1].
    """

    structure: Structure
    weights: np.ndarray  # (clusters,)
    parameters: NetworkParameters
    chain: HiddenChain | None = None  # how the cluster moves from row to row, if rows are not independent

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", read_only(self.weights))
        object.__setattr__(self, "parameters", NetworkParameters(*map(read_only, self.parameters)))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A copy is built afresh, so that its arrays are read-only too."""
        return type(self), (self.structure, self.weights, self.parameters, self.chain)

    @property
    def layout(self) -> Layout:
        return self.structure.layout

    @property
    def coefficients(self) -> np.ndarray:
        return self.parameters.coefficients

    @property
    def precisions(self) -> np.ndarray:
        return self.parameters.precisions

    @property
    def n_clusters(self) -> int:
        return len(self.weights)

    @property
    def n_parameters(self) -> int:
        """A chain's initial probabilities are as many as the weights, and take their place."""
        return self.structure.n_parameters(self.n_clusters) + (self.chain.n_rates if self.chain else 0)

    @cached_property
    def for_kernels(self) -> KernelNetwork:
        return fast_path.kernel_network(self.structure, self.parameters)

    def local(self, node: int, cluster: int) -> LocalParameters:
        return self.parameters.local(self.structure.nodes[node], cluster)

    def quadratic_form(self, nodes: np.ndarray) -> np.ndarray:
        """Return (clusters, width, width) Q, for a (nodes,) mask.

        For an encoded row F, Fᵀ Q F is the sum over those nodes of precision × |slots - linear predictor|².
        """
        n_slots = self.layout.n_slots
        slots = 1 + np.flatnonzero(np.repeat(nodes, n_slots))
        precisions = np.repeat(self.precisions[:, nodes], n_slots[nodes], axis=1)
        residuals = (np.eye(self.layout.width) - self.coefficients)[:, slots] * np.sqrt(precisions)[
            :, :, None
        ]
        form: np.ndarray = residuals.swapaxes(1, 2) @ residuals
        return form

    def select(self, clusters: np.ndarray) -> Self:
        """Keep these clusters, in this order."""
        weights, parameters = self.weights[clusters], self.parameters.of_clusters(clusters)
        chain = self.chain.select(clusters) if self.chain else None
        return type(self)(self.structure, weights / weights.sum(), parameters, chain)

    def with_precisions(self, precisions: np.ndarray) -> Self:
        """The same network with other (clusters, nodes) precisions."""
        return replace(self, parameters=self.parameters._replace(precisions=precisions))

    def without(self, cluster: int) -> Self:
        return self.select(np.delete(np.arange(self.n_clusters), cluster))

    def log_densities(self, rows: np.ndarray) -> np.ndarray:
        """Return (clusters, rows): each cluster's own log density of (rows, width) complete rows."""
        spans = np.tile(np.array([0, len(rows)]), (self.n_clusters, 1))
        return self.point_log_densities(rows, spans).reshape(self.n_clusters, len(rows))

    def add_rows(self, rows: np.ndarray, weights: np.ndarray, sums: WeightedSums) -> None:
        """Add (rows, width) complete rows to `sums`, with their (clusters, rows) weights."""
        spans = np.tile(np.array([0, len(rows)]), (self.n_clusters, 1))
        self.add_points(rows, spans, weights.ravel(), sums)

    def expect_rows(self, rows: np.ndarray, row_weights: np.ndarray, sums: WeightedSums) -> float:
        """A whole E-step for complete rows, if all kinds are compiled. Return the log-likelihood."""
        owed, arrays = np.zeros((self.n_clusters, len(rows))), fast_path.kernel_sums(self.structure, sums)
        total = expect_rows(self.for_kernels, np.log(self.weights), rows, row_weights, arrays, owed)
        self.add_rows(rows, owed, sums)
        return total

    def point_log_densities(self, points: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """Return the log density of each cluster's points, one cluster after another."""
        lengths = spans[:, 1] - spans[:, 0]
        densities = np.empty(int(lengths.sum()))
        points = np.ascontiguousarray(points)
        visit_points(self.for_kernels, points, spans, np.empty(0), NO_SUMS, densities)
        for kind, _, node in self._uncompiled_nodes():
            for cluster, (first, last) in enumerate(spans_of(lengths)):
                own = points[slice(*spans[cluster])]
                local = self.parameters.local(node, cluster)
                densities[first:last] += kind.log_density(local, own[:, node.design], own[:, node.slots])
        return densities

    def add_points(
        self, points: np.ndarray, spans: np.ndarray, weights: np.ndarray, sums: WeightedSums
    ) -> None:
        """Add each cluster's points to its `sums`. Their weights come one cluster after another."""
        points, weights = np.ascontiguousarray(points), np.ascontiguousarray(weights)
        arrays, unused = fast_path.kernel_sums(self.structure, sums), np.zeros(self.n_clusters)
        # Only an iterative kind has statistics of its own, so the kernel may pass over the others.
        codes = [kind.kernel_code if kind.iterative else NOT_COMPILED for kind in self.structure.kinds]
        network = self.for_kernels._replace(kinds=np.array(codes, dtype=np.int64))
        visit_points(network, points, spans, weights, arrays, unused)
        for kind, position, node in self._uncompiled_nodes():
            for cluster, (first, last) in enumerate(spans_of(spans[:, 1] - spans[:, 0])):
                if first < last:
                    local, own = self.parameters.local(node, cluster), points[slice(*spans[cluster])]
                    found = kind.statistics(
                        local, own[:, node.design], own[:, node.slots], weights[first:last]
                    )
                    sums.add_statistics(kind.name, cluster, position, found)

    def _uncompiled_nodes(self) -> Iterator[tuple[NodeKind, int, MixtureNode]]:
        """Yield each node that the kernels pass over, with its kind and its position in that kind's batch."""
        for kind, batch in self.structure.batches:
            if kind.kernel_code == NOT_COMPILED:
                for position, index in enumerate(batch.indices):
                    yield kind, position, self.structure.nodes[index]


def spans_of(counts: np.ndarray) -> np.ndarray:
    """Return (runs, 2): the start and the end of consecutive runs of these lengths."""
    ends = np.cumsum(counts, dtype=np.int64)
    return np.column_stack([ends - counts, ends])
