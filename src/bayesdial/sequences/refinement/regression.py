"""What the regressions learn from, and what they return."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.evidence.linear import LinearScore
from bayesdial.sequences.evidence.summaries import support
from bayesdial.sequences.model.shrinkage import shrunk_table

# A summary that is zero in all but fewer sequences than this is left out.
_LEAST_SUPPORT = 3


@dataclass(frozen=True, eq=False)
class Examples:
    """Cases whose labels are known. An axis of label states holds all labels' states end to end.

    Attributes:
        sizes: Each label's number of states.
        weights: How many times each case counts [case].
        groups: Related cases have the same number [case].
    """

    cases: Cases
    sizes: list[int]
    weights: np.ndarray
    groups: np.ndarray

    @cached_property
    def truth(self) -> np.ndarray:
        """[case, label]."""
        return np.asarray(self.cases.data.labels[self.cases.owners])

    @cached_property
    def indicators(self) -> np.ndarray:
        """Whether each case has each state [case, label state]."""
        return np.hstack([self.truth[:, [label]] == np.arange(size) for label, size in enumerate(self.sizes)])

    @cached_property
    def deviations(self) -> np.ndarray:
        """The indicators less their means [case, label state]."""
        return np.asarray(self.indicators - np.average(self.indicators, axis=0, weights=self.weights))

    @cached_property
    def log_frequencies(self) -> np.ndarray:
        """[label state]; none is minus infinity."""
        counts = np.split(self.weights @ self.indicators, np.cumsum(self.sizes)[:-1])
        return np.concatenate([np.log(shrunk_table(own[None])).ravel() for own in counts])

    def by_label(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis, of label states, into one of labels."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1)

    def class_means(self, values: np.ndarray) -> np.ndarray:
        """The means [column, label state] of values [case, column] in each class; if it is empty, in all."""
        members = np.where(self.indicators.any(axis=0), self.indicators, True) * self.weights[:, None]
        return np.asarray(values.T @ (members / members.sum(axis=0)).astype(values.dtype), float)


@dataclass(frozen=True, eq=False)
class Regression:
    """Log-odds, beyond the labels' frequencies, that are linear in the features' summaries.

    Attributes:
        intercepts: [label state].
        held_out: Each case's log-odds from a fit that had not seen it [case, label state].
        support: For each feature, the covariance [label] of its part of those with the true classes.
        loss: How badly the held-out cases were predicted; only fits by one method can be compared.
    """

    coefficients: dict[int, LinearScore]
    intercepts: np.ndarray
    held_out: np.ndarray
    support: dict[int, np.ndarray]
    loss: float


def best_supported(
    cases: Cases, nodes: Sequence[int], room: int, n_jobs: int | None
) -> dict[int, np.ndarray]:
    """For each feature that has any, its states' summaries that are among the `room` most often not zero."""
    if not nodes:
        return {}
    by_feature = map_threads(partial(support, cases), nodes, n_jobs)
    supports = np.concatenate(by_feature)
    chosen = np.zeros(len(supports), bool)
    chosen[np.argsort(-supports, kind="stable")[:room]] = True
    chosen &= supports >= _LEAST_SUPPORT
    masks = np.split(chosen, np.cumsum([len(own) for own in by_feature])[:-1])
    return {node: np.flatnonzero(mask) for node, mask in zip(nodes, masks, strict=True) if mask.any()}
