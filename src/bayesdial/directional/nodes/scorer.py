"""How a kind of node tells the structure search what each set of parents is worth."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdial.directional.nodes.layout import Layout, MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import NetworkParameters


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Complete encoded rows with weights. Cluster k owns those from spans[k, 0] to spans[k, 1]."""

    points: np.ndarray  # (points, width)
    weights: np.ndarray  # (points,)
    spans: np.ndarray  # (clusters, 2)

    @cached_property
    def moments(self) -> np.ndarray:
        """(clusters, width, width) Σ w F Fᵀ over each cluster's points F."""
        own = [slice(start, end) for start, end in self.spans]
        return np.array([(self.points[span].T * self.weights[span]) @ self.points[span] for span in own])

    def of_slots(self, slots: list[int]) -> "WeightedPoints":
        return WeightedPoints(np.ascontiguousarray(self._columns[slots].T), self.weights, self.spans)

    @cached_property
    def _columns(self) -> np.ndarray:
        """(width, points), from which a few slots are copied several times faster."""
        return np.ascontiguousarray(self.points.T)


@dataclass(frozen=True, eq=False)
class SearchData:
    """What is known of the rows during one structure step, in which their memberships are fixed."""

    layout: Layout
    counts: np.ndarray  # (clusters,) the expected number of rows in each
    moments: np.ndarray  # (clusters, width, width) the mean of F Fᵀ over all encoded rows F
    parameters: NetworkParameters  # of the network that the search starts from
    nodes_by_kind: dict[str, list[MixtureNode]]  # of that network
    make_sample: Callable[[], WeightedPoints]
    sample_scale: float  # how many rows of the table each row of the sample stands for

    @cached_property
    def sample(self) -> WeightedPoints:
        """A sample of the rows, for the kinds that cannot be fitted from the moments alone."""
        return self.make_sample()


class ParentScorer(ABC):
    """Scores the nodes of one kind. It lives for one structure step, and may remember its fits."""

    def __init__(self, data: SearchData) -> None:
        self.data = data

    @abstractmethod
    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        """Return (batch,): each node's expected log-likelihood at its best fit. -inf rules it out."""

    def write_fit(self, node: MixtureNode, out: NetworkParameters) -> None:  # noqa: B027
        """Put the fit that was scored in `out`, if it is better than the kind's `estimate`."""
