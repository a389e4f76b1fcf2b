"""All that a structure learner is given."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesdial.errors import DataError
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.counting.requests import LARGEST_FAMILY, Family, StepCount
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.states.schema import EncodedSequences, Schema


@dataclass(eq=False)
class LearningProblem:
    """One learning problem.

    Attributes:
        source: Gives the statistics of all training sequences.
        labels: Each training sequence's label states [sequence, label].
        sample: Gives the training sequences, or a bounded sample, for what needs more than sums.
        initial_state: Whether first states count as evidence about the labels.
        weights: How many times each sequence counts [sequence]; None is once each.
        by_gaps: There are visits or covariates, so a family's statistics come from a fit.
        tests: The number of independence tests so far.
        steps: The weighted number of steps from one row to the next.
        total_weight: The weighted number of sequences.
    """

    schema: Schema
    source: StatisticsSource
    labels: np.ndarray
    sample: Callable[[], EncodedSequences]
    constraints: Constraints
    prior: Prior
    initial_state: bool
    seed: int
    weights: np.ndarray | None = None
    by_gaps: bool = False
    tests: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self.steps = self.source.get(StepCount())
        self.total_weight = float(len(self.labels) if self.weights is None else self.weights.sum())

    def need_counts(self, what: str, remedy: str) -> None:
        """Refuse `what`, which is built on counted jumps and stays, if there are visits or covariates."""
        if self.by_gaps:
            raise DataError(f'{what} cannot work with observed="visits" or with covariates. {remedy}')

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

    def anticipate_single_parents(self) -> None:
        """For a search that begins by trying each parent alone: count those families in one round."""
        self.source.anticipate_for_all(
            Family(node, parents)
            for node in self.schema.feature_nodes
            for parents in [Parents(), *(Parents({parent}) for parent in self.constraints.allowed[node])]
            if self.fits(node, parents)
        )

    def each_feature(self, work: Callable[[int], Parents], title: str = "Learning parents") -> list[Parents]:
        """Do `work` for every feature at once, under this title in the progress display."""
        return self.source.map_nodes(work, self.schema.feature_nodes, title)

    def graph(self, features: Sequence[Parents], labels: Graph) -> Graph:
        """Join the features' parents with a graph of the labels."""
        return (*features, *labels[len(features) :])

    def label_counts(self, nodes: Sequence[int], given: Parents) -> np.ndarray:
        """Count sequences by their labels [joint states of `given` that occur, joint states of `nodes`]."""
        first_label, sizes = len(self.schema.features), self.schema.sizes
        # Number each sequence's joint state, one label at a time, like the digits of a number.
        cells, strata = np.zeros(len(self.labels), np.intp), 1
        for label in sorted(given):
            cells = cells * sizes[label] + self.labels[:, label - first_label]
            strata *= sizes[label]
            if strata > len(cells):
                # Most joint states cannot occur, so number only those that do.
                occurring, cells = np.unique(cells, return_inverse=True)
                strata = len(occurring)
        for label in nodes:
            cells = cells * sizes[label] + self.labels[:, label - first_label]
        all_cells = strata * self.schema.configurations(nodes)
        counts = np.bincount(cells, self.weights, all_cells).reshape(strata, -1)
        return counts[counts.any(axis=1)]
