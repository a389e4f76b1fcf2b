"""Conditional independence tests for features and for labels."""

import math
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, fdtr

from bayesdial.graphs.dag import Parents
from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.requests import Family, FamilyStatistics, FinishedStays, Request
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import added_rates, free_rates, log_likelihood

_MOST_ERLANG_PHASES = 100


class _WithPrior(NamedTuple):
    """A family's `FamilyStatistics`, and what the prior adds to each jump count and to each time."""

    jumps: np.ndarray
    time: np.ndarray
    extra_jumps: float
    extra_time: float


class RateTest:
    """CTPC's test: an F test of waiting times and a χ² test of jumps in every cell; one rejection decides.

    It compares a narrow family, whose parents are the given set, with a wide one that adds the candidate.
    With visits or covariates the cells' counts are not the data's own, so the likelihood ratio decides.
    """

    def __init__(self, task: LearningProblem, level: float) -> None:
        self.task, self._level = task, level
        # With two states a jump has only one target, so there is no χ² test.
        self._critical = {
            size: float(chdtri(size - 1, level)) if size > 2 else math.inf for size in task.schema.sizes
        }

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        """Count ahead of need the families that are about to be tested."""
        source = self.task.source
        # Single parents are sure to be tested. Guessing further pays only if it saves a round.
        likely = parent_sets if source.in_rounds else takewhile(lambda parents: len(parents) < 2, parent_sets)
        source.anticipate(
            request
            for parents in likely
            if self.task.fits(node, parents)
            for request in self._requests(node, parents)
        )

    def _requests(self, node: int, parents: Parents) -> list[Request]:
        return [Family(node, parents)]

    def independent(self, node: int, other: int, given: Parents) -> bool:
        task, sizes = self.task, self.task.schema.sizes
        if not task.fits(node, given | {other}):
            return False
        task.count_test()
        narrow, wide = task.source.get(Family(node, given)), task.source.get(Family(node, given | {other}))
        if narrow.gain is not None and wide.gain is not None:
            freedom = max(1, added_rates(wide) - added_rates(narrow))
            statistic = max(0.0, 2 * (wide.gain - narrow.gain))
            return bool(chdtrc(freedom, statistic) >= self._level)
        stride = task.schema.configurations(parent for parent in given if parent > other)
        chi2, narrow_exits, wide_exits, rate_ratios = _compare(
            self._with_prior(narrow), self._with_prior(wide), sizes[other], stride
        )
        if chi2 > self._critical[sizes[node]]:
            return False
        phases = self._phases(node, given | {other})
        quantiles = fdtr(phases * wide_exits, phases * narrow_exits, rate_ratios)
        # The test is two-sided: no ratio may lie in either tail.
        return bool(np.abs(quantiles - 0.5).max(initial=0) <= (1 - self._level) / 2)

    def _with_prior(self, statistics: FamilyStatistics) -> _WithPrior:
        return _WithPrior(statistics.jumps, statistics.time, *self.task.prior.per_cell(statistics))

    def _phases(self, node: int, parents: Parents) -> int:
        """Waiting times are exponential: one phase."""
        return 1

    def association(self, node: int, other: int) -> float:
        """The likelihood-ratio statistic of one parent against none, in standard deviations above chance."""
        narrow, wide = self.task.source.each([Family(node, Parents()), Family(node, Parents({other}))])
        freedom = max(1, free_rates(wide) - free_rates(narrow))
        statistic = 2 * (log_likelihood(self.task, wide) - log_likelihood(self.task, narrow))
        return (statistic - freedom) / math.sqrt(2 * freedom)


class ErlangTest(RateTest):
    """Where the parents are all labels, a stay of r phases counts as r exponential waits in the F test."""

    def _requests(self, node: int, parents: Parents) -> list[Request]:
        if self._are_labels(parents):
            return [Family(node, parents), FinishedStays(node, parents)]
        return [Family(node, parents)]

    def _are_labels(self, parents: Parents) -> bool:
        return parents.isdisjoint(self.task.schema.feature_nodes)

    def _phases(self, node: int, parents: Parents) -> int:
        """The moment estimate, mean² / variance, pooled over the cells."""
        if not self._are_labels(parents):
            return 1
        count, total, squares = self.task.source.get(FinishedStays(node, parents)).reshape(3, -1)
        usable = (count > 1) & (total > 0)
        count, total, squares = count[usable], total[usable], squares[usable]
        # The squared deviations of the stays, each in units of the mean of its cell.
        spread = float((squares * (count / total) ** 2 - count).sum())
        freedom = float((count - 1).sum())
        if freedom == 0:
            return 1
        return max(1, round(freedom / max(spread, freedom / _MOST_ERLANG_PHASES)))


class LabelTest:
    """Pearson's χ² test, with (r − 1)(c − 1) degrees of freedom for each stratum that has data."""

    def __init__(self, task: LearningProblem, level: float) -> None:
        self._task, self._level = task, level

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        """There is nothing to count ahead: labels are in memory."""

    def independent(self, node: int, other: int, given: Parents) -> bool:
        task = self._task
        task.count_test()
        rows, columns = task.schema.sizes[other], task.schema.sizes[node]
        seen = task.label_counts([other, node], given).reshape(-1, rows, columns)
        expected = seen.sum(1, keepdims=True) * seen.sum(2, keepdims=True) / seen.sum((1, 2), keepdims=True)
        chi2 = ((seen - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
        return bool(chdtrc(len(seen) * (rows - 1) * (columns - 1), chi2) >= self._level)


@kernel
def _compare(
    narrow: _WithPrior, wide: _WithPrior, candidate_size: int, stride: int
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Compare each cell of the wide family that has time with the narrow cell that contains it.

    Returns the largest χ², the narrow and the wide exits [cell], and the ratios of their exit rates [cell].
    Parent states of the wide family that differ by one in the candidate's state lie `stride` apart.
    """
    size, room = wide.time.shape[1], wide.time.size
    narrow_exits, wide_exits, rate_ratios = np.empty(room), np.empty(room), np.empty(room)
    largest_chi2, cells = 0.0, 0
    for wide_row in range(len(wide.time)):
        # Drop the candidate's state, and keep those of the parents before and after it.
        earlier, later = wide_row // (stride * candidate_size), wide_row % stride
        narrow_row = earlier * stride + later
        for state in range(size):
            if wide.time[wide_row, state] <= 0:
                continue
            exits0 = narrow.jumps[narrow_row, state].sum() + narrow.extra_jumps * (size - 1)
            exits1 = wide.jumps[wide_row, state].sum() + wide.extra_jumps * (size - 1)
            scale, chi2 = math.sqrt(exits0 / exits1), 0.0
            for target in range(size):
                if target != state:
                    jumps0 = narrow.jumps[narrow_row, state, target] + narrow.extra_jumps
                    jumps1 = wide.jumps[wide_row, state, target] + wide.extra_jumps
                    chi2 += (scale * jumps1 - jumps0 / scale) ** 2 / (jumps0 + jumps1)
            largest_chi2 = max(largest_chi2, chi2)
            rate0 = exits0 / (narrow.time[narrow_row, state] + narrow.extra_time)
            rate1 = exits1 / (wide.time[wide_row, state] + wide.extra_time)
            narrow_exits[cells], wide_exits[cells], rate_ratios[cells] = exits0, exits1, rate0 / rate1
            cells += 1
    return largest_chi2, narrow_exits[:cells], wide_exits[:cells], rate_ratios[:cells]
