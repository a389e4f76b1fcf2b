"""Answer for a few cases by listing every combination of the labels.

Variable elimination pays for many cases. For one row, its many small steps take most of the time.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from bayesdial.graphs.elimination import Product
from bayesdial.sequences.inference.posterior import best_and_marginals

# Up to so many combinations × cases, listing them is the quicker way.
_MOST_CELLS = 2**13
# Two combinations whose probabilities are in this ratio may differ only by rounding.
_TIE = 1 - 1e-6


class Enumeration:
    """The combinations of labels with these numbers of states."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes, self._count = tuple(sizes), math.prod(sizes)
        self._bounds = list(pairwise(accumulate(sizes, initial=0)))

    def best_and_marginals(self, posterior: Product) -> list[np.ndarray]:
        """What the function of this name gives."""
        if self._count * posterior.cases > _MOST_CELLS:
            return best_and_marginals(posterior)
        labels, logs = tuple(range(len(self._sizes))), np.zeros((*self._sizes, posterior.cases))
        for factor in posterior.factors:
            logs += factor.spread(labels)
        logs = logs.reshape(self._count, posterior.cases)
        weights = np.exp(logs - logs.max(axis=0))
        if np.count_nonzero(weights > _TIE) > posterior.cases:
            # A tie must fall as it does in every other prediction.
            return best_and_marginals(posterior)
        totals = weights.sum(axis=0)
        sums = np.add.reduceat(weights[self._by_state[0]], self._by_state[1])
        marginals = np.minimum(sums / totals, 1.0).T
        best = self._combinations[weights.argmax(axis=0)]
        return [best, 1 / totals, *(marginals[:, start:stop] for start, stop in self._bounds)]

    @cached_property
    def _combinations(self) -> np.ndarray:
        """States [combination, label]."""
        return np.indices(self._sizes, np.intp).reshape(len(self._sizes), -1).T

    @cached_property
    def _by_state(self) -> tuple[np.ndarray, np.ndarray]:
        """The combinations that hold each state of each label, end to end, and where each state's begin."""
        members = np.argsort(self._combinations.T, axis=1, kind="stable").ravel()
        lengths = np.repeat([self._count // size for size in self._sizes], self._sizes)
        return members, np.cumsum(lengths) - lengths
