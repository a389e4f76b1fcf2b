"""All that a structure learner is given."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.counting.requests import LARGEST_FAMILY, Family, Steps
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.states.schema import Coded, Schema


@dataclass(eq=False)
class Task:
    """One learning problem.

    Attributes:
        labels: Each training sequence's label states [sequence, label].
        sample: Gives the training sequences, or a bounded sample, for what needs more than sums.
        weights: How many times each sequence counts [sequence]; None is once each.
        tests: The number of independence tests so far.
    """

    schema: Schema
    source: StatisticsSource
    labels: np.ndarray
    sample: Callable[[], Coded]
    constraints: Constraints
    prior: Prior
    initial_state: bool
    seed: int
    weights: np.ndarray | None = None
    tests: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.steps = self.source.get(Steps())
        self.total_weight = float(len(self.labels) if self.weights is None else self.weights.sum())

    def count_test(self) -> None:
        with self._lock:
            self.tests += 1

    def fits(self, node: int, parents: Parents) -> bool:
        """Is the node's table within the size limit?"""
        if node in self.schema.feature_nodes:
            return Family(node, parents).cells(self.schema.sizes) <= LARGEST_FAMILY
        return self.schema.configurations({node, *parents}) <= LARGEST_FAMILY

    def rng(self, node: int) -> np.random.Generator:
        """A stream for each node, so that results do not depend on the threads."""
        return np.random.default_rng([self.seed, node])

    def each_feature(self, work: Callable[[int], Parents], task: str = "Learning parents") -> list[Parents]:
        return self.source.map_nodes(work, self.schema.feature_nodes, task)

    def graph(self, features: Sequence[Parents], labels: Graph) -> Graph:
        """Join the features' parents with a graph of the labels."""
        return (*features, *labels[len(features) :])

    def label_counts(self, nodes: Sequence[int], given: Parents) -> np.ndarray:
        """Cases [states of `given` that occur, states of `nodes`], for labels."""
        first, sizes = len(self.schema.features), self.schema.sizes
        cells, strata = np.zeros(len(self.labels), np.intp), 1
        for label in sorted(given):
            cells, strata = cells * sizes[label] + self.labels[:, label - first], strata * sizes[label]
            if strata > len(cells):
                occurring, cells = np.unique(cells, return_inverse=True)
                strata = len(occurring)
        for label in nodes:
            cells = cells * sizes[label] + self.labels[:, label - first]
        counts = np.bincount(cells, self.weights, strata * self.schema.configurations(nodes)).reshape(
            strata, -1
        )
        return counts[counts.any(axis=1)]
