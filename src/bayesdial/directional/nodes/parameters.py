"""The arrays in which every kind of node keeps its parameters."""

from typing import NamedTuple, Self

import numpy as np

from bayesdial.directional.nodes.layout import Layout, MixtureNode


class LocalParameters(NamedTuple):
    """The parameters of one node in one cluster."""

    node: MixtureNode
    coefficients: np.ndarray  # (own slots, design)
    precision: float
    extras: np.ndarray  # (extras,) padded with zeros

    def mean(self, design: np.ndarray) -> np.ndarray:
        """Return the (..., own slots) linear predictor of (..., design) values."""
        predictor: np.ndarray = design @ self.coefficients.T
        return predictor


class NetworkParameters(NamedTuple):
    """The parameters of all nodes in all clusters. Each kind says what its own mean.

    In cluster k, `coefficients[k] @ row` holds each node's linear predictor in that node's own slots.
    """

    coefficients: np.ndarray  # (clusters, width, width)
    precisions: np.ndarray  # (clusters, nodes) how narrow each distribution is; 1 where a kind has no use
    extras: np.ndarray  # (clusters, nodes, most extras) whatever else a kind needs

    @classmethod
    def blank(cls, layout: Layout, n_clusters: int, n_extras: int = 0) -> Self:
        return cls(
            np.zeros((n_clusters, layout.width, layout.width)),
            np.ones((n_clusters, layout.n_nodes)),
            np.zeros((n_clusters, layout.n_nodes, n_extras)),
        )

    def local(self, node: MixtureNode, cluster: int) -> LocalParameters:
        coefficients = self.coefficients[cluster, node.slots][:, node.design]
        return LocalParameters(
            node, coefficients, self.precisions[cluster, node.index], self.extras[cluster, node.index]
        )

    def of_clusters(self, clusters: np.ndarray) -> Self:
        """Return a copy of these clusters' parameters, in this order."""
        return type(self)(self.coefficients[clusters], self.precisions[clusters], self.extras[clusters])

    def copy_node(self, node: MixtureNode, source: Self) -> None:
        """Overwrite one node's parameters with those in `source`."""
        self.coefficients[:, node.slots] = source.coefficients[:, node.slots]
        self.precisions[:, node.index] = source.precisions[:, node.index]
        self.extras[:, node.index] = source.extras[:, node.index]


def saved_array(values: object, shape: tuple[int, ...], what: str) -> np.ndarray:
    """Read an array from a model file. Raise `ValueError` unless it is finite and has this shape."""
    array = np.array(values, dtype=float)
    if array.shape != shape:
        raise ValueError(f"{what} have the shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{what} are not all finite")
    return array
