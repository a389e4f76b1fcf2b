"""Conditional independence tests for features and for labels."""

import math
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri, fdtr

from bayesdial.graphs.dag import Parents
from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.requests import Family, Request, Waits
from bayesdial.sequences.learning.scores import free_rates, log_likelihood
from bayesdial.sequences.learning.task import Task

_MOST_ERLANG_PHASES = 100


class RateTest:
    """CTPC's test: an F test of waiting times and a χ² test of jumps in every cell; one rejection decides."""

    def __init__(self, task: Task, level: float) -> None:
        self.task, self._level = task, level
        self._critical = {
            size: float(chdtri(size - 1, level)) if size > 2 else math.inf for size in task.schema.sizes
        }

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        source = self.task.source
        # Single parents are sure to be tested. Guessing further pays only if it saves a round.
        likely = parent_sets if source.in_rounds else takewhile(lambda parents: len(parents) < 2, parent_sets)
        source.anticipate(
            request for p in likely if self.task.fits(node, p) for request in self.needs(node, p)
        )

    def needs(self, node: int, parents: Parents) -> list[Request[Any]]:
        return [Family(node, parents)]

    def independent(self, node: int, other: int, given: Parents) -> bool:
        task, sizes = self.task, self.task.schema.sizes
        if not task.fits(node, given | {other}):
            return False
        task.count_test()
        narrow, wide = task.source.get(Family(node, given)), task.source.get(Family(node, given | {other}))
        stride = task.schema.configurations(v for v in given if v > other)
        chi2, left, wide_left, ratio = _compare(
            (narrow.jumps, narrow.time, *task.prior.per_cell(narrow)),
            (wide.jumps, wide.time, *task.prior.per_cell(wide)),
            sizes[other],
            stride,
        )
        if chi2 > self._critical[sizes[node]]:
            return False
        phases = self.phases(node, given | {other})
        below = fdtr(phases * wide_left, phases * left, ratio)
        return bool(np.abs(below - 0.5).max(initial=0) <= (1 - self._level) / 2)

    def phases(self, node: int, parents: Parents) -> int:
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

    def needs(self, node: int, parents: Parents) -> list[Request[Any]]:
        return (
            [Family(node, parents), Waits(node, parents)]
            if self._are_labels(parents)
            else [Family(node, parents)]
        )

    def _are_labels(self, parents: Parents) -> bool:
        return parents.isdisjoint(self.task.schema.feature_nodes)

    def phases(self, node: int, parents: Parents) -> int:
        """The moment estimate, mean² / variance, pooled over the cells."""
        if not self._are_labels(parents):
            return 1
        count, total, squares = self.task.source.get(Waits(node, parents)).reshape(3, -1)
        usable = (count > 1) & (total > 0)
        count, total, squares = count[usable], total[usable], squares[usable]
        spread = (squares * (count / total) ** 2 - count).sum()
        freedom = (count - 1).sum()
        return max(1, round(freedom / max(spread, freedom / _MOST_ERLANG_PHASES))) if freedom else 1


class LabelTest:
    """Pearson's χ² test, with (r − 1)(c − 1) degrees of freedom for each stratum that has data."""

    def __init__(self, task: Task, level: float) -> None:
        self._task, self._level = task, level

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        """Labels are in memory."""

    def independent(self, node: int, other: int, given: Parents) -> bool:
        task = self._task
        task.count_test()
        rows, columns = task.schema.sizes[other], task.schema.sizes[node]
        seen = task.label_counts([other, node], given).reshape(-1, rows, columns)
        expected = seen.sum(1, keepdims=True) * seen.sum(2, keepdims=True) / seen.sum((1, 2), keepdims=True)
        chi2 = ((seen - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
        return bool(chdtrc(len(seen) * (rows - 1) * (columns - 1), chi2) >= self._level)


Table = tuple[np.ndarray, np.ndarray, float, float]


@kernel
def _compare(
    narrow: Table, wide: Table, values: int, stride: int
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Over the wide family's cells that have time: the largest χ², both jump counts and the F ratios.

    A table is (jumps, time, prior jumps, prior time). The tested variable has `values` states and
    this `stride` among the wide family's parent states.
    """
    jumps0, time0, extra_jumps0, extra_time0 = narrow
    jumps1, time1, extra_jumps1, extra_time1 = wide
    size = time1.shape[1]
    lefts0, lefts1, ratios = np.empty(time1.size), np.empty(time1.size), np.empty(time1.size)
    largest, cells = 0.0, 0
    for row1 in range(len(time1)):
        row0 = row1 // (stride * values) * stride + row1 % stride
        for state in range(size):
            if time1[row1, state] <= 0:
                continue
            left0 = jumps0[row0, state].sum() + extra_jumps0 * (size - 1)
            left1 = jumps1[row1, state].sum() + extra_jumps1 * (size - 1)
            scale, chi2 = math.sqrt(left0 / left1), 0.0
            for target in range(size):
                if target != state:
                    count0, count1 = (
                        jumps0[row0, state, target] + extra_jumps0,
                        jumps1[row1, state, target] + extra_jumps1,
                    )
                    chi2 += (scale * count1 - count0 / scale) ** 2 / (count0 + count1)
            largest = max(largest, chi2)
            lefts0[cells], lefts1[cells] = left0, left1
            ratios[cells] = (
                left0 / (time0[row0, state] + extra_time0) / (left1 / (time1[row1, state] + extra_time1))
            )
            cells += 1
    return largest, lefts0[:cells], lefts1[:cells], ratios[:cells]
