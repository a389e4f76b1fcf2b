"""Decomposable scores of features and of labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from bayesdial.graphs.dag import Parents
from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.requests import Family, FamilyStatistics
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.model import shrinkage


@dataclass(frozen=True)
class Criterion:
    """One way to score a node under some parents; higher is better.

    Attributes:
        feature: Scores a feature from its statistics.
        label: Scores a label from its counts [parent states that occur, state].
        needs_jumps: A feature's table may have no more rows than the feature has jumps.
    """

    feature: Callable[[LearningProblem, FamilyStatistics, Parents], float]
    label: Callable[[LearningProblem, np.ndarray, Parents], float]
    needs_jumps: bool = False


class Score:
    """A criterion on a task's data, for the searches in `graphs`.

    With `any_size`, a table is scored even if the criterion would find it too sparse.
    """

    def __init__(self, task: LearningProblem, criterion: str, any_size: bool = False) -> None:
        self._task, self._criterion = task, CRITERIA[criterion]
        self._needs_jumps = self._criterion.needs_jumps and not any_size

    def local(self, node: int, parent_sets: Sequence[Parents]) -> list[float]:
        """The node's score under each set of parents; -inf where the table would be too large."""
        fitting = [parents for parents in parent_sets if self._task.fits(node, parents)]
        if node in self._task.schema.feature_nodes:
            scores = self._of_feature(node, fitting)
        else:
            scores = self._of_label(node, fitting)
        return [scores.get(parents, -math.inf) for parents in parent_sets]

    def _of_feature(self, node: int, parent_sets: list[Parents]) -> dict[Parents, float]:
        task = self._task
        if self._needs_jumps:
            # Sparser tables tell recordings apart more than dynamics, and are slow to score.
            most = task.source.get(Family(node, Parents())).jumps.sum() / task.schema.sizes[node]
            required = task.constraints.required[node]
            parent_sets = [
                parents
                for parents in parent_sets
                if parents == required or task.schema.configurations(parents) <= most
            ]
        counted = task.source.each(Family(node, parents) for parents in parent_sets)
        return {
            parents: self._criterion.feature(task, statistics, parents)
            for parents, statistics in zip(parent_sets, counted, strict=True)
        }

    def _of_label(self, node: int, parent_sets: list[Parents]) -> dict[Parents, float]:
        task = self._task
        return {
            parents: self._criterion.label(task, task.label_counts([node], parents), parents)
            for parents in parent_sets
        }


def log_likelihood(task: LearningProblem, statistics: FamilyStatistics) -> float:
    """A feature's log-likelihood at its estimated rates, with the prior's jumps and time counted as data."""
    return _beyond_counts(statistics) + _log_likelihood(
        statistics.jumps, statistics.time, statistics.has_rate.sum(axis=1), *task.prior.per_cell(statistics)
    )


def _beyond_counts(statistics: FamilyStatistics) -> float:
    """What turns a score of expected statistics, taken as if they were counted, into a score of the data.

    It swaps their highest log-likelihood for the data's, up to a constant. BIC and AIC become those of the
    observed likelihood, and a marginal likelihood becomes the approximation of Cheeseman and Stutz.
    """
    if statistics.gain is None:
        return 0.0
    jumps, time = statistics.jumps, statistics.time[..., None]
    as_if_counted = xlogy(jumps, jumps) - xlogy(jumps * (time > 0), time) - jumps
    return statistics.gain - float(as_if_counted.sum())


def added_rates(statistics: FamilyStatistics) -> int:
    """How many rates the parents add to a feature, among those out of states in which time was spent."""
    further_rows = np.maximum(np.count_nonzero(statistics.time, axis=0) - 1, 0)
    return int(further_rows @ statistics.has_rate.sum(axis=1))


def free_rates(statistics: FamilyStatistics) -> int:
    """The number of rates in a table: one for each allowed jump under each state of the parents."""
    return len(statistics.time) * int(np.count_nonzero(statistics.has_rate))


def _penalised(cost: Callable[[float], float]) -> Criterion:
    """Log-likelihood less `cost(cases)` for each free parameter."""

    def feature(task: LearningProblem, statistics: FamilyStatistics, parents: Parents) -> float:
        return log_likelihood(task, statistics) - free_rates(statistics) * cost(max(1, task.steps))

    def label(task: LearningProblem, counts: np.ndarray, parents: Parents) -> float:
        fit = xlogy(counts, counts / counts.sum(-1, keepdims=True)).sum()
        parameters: int = task.schema.configurations(parents) * (counts.shape[1] - 1)
        return float(fit) - parameters * cost(max(1, task.total_weight))

    return Criterion(feature, label)


def _feature_bde(task: LearningProblem, statistics: FamilyStatistics, parents: Parents) -> float:
    return _beyond_counts(statistics) + _bde(
        statistics.jumps, statistics.time, statistics.has_rate.sum(axis=1), *task.prior.per_cell(statistics)
    )


def _label_bdeu(task: LearningProblem, counts: np.ndarray, parents: Parents) -> float:
    per_row = task.prior.table_alpha / task.schema.configurations(parents)
    per_cell = per_row / counts.shape[1]
    rows = gammaln(per_row) - gammaln(per_row + counts.sum(-1))
    return float(rows.sum() + (gammaln(per_cell + counts) - gammaln(per_cell)).sum())


def _feature_shrinkage(task: LearningProblem, statistics: FamilyStatistics, parents: Parents) -> float:
    # The prior odds of an arc are one to the number of variables.
    log_prior = -len(parents) * math.log(len(task.schema.names))
    if statistics.gain is None:
        return shrinkage.log_evidence(statistics) + log_prior
    return _evidence_of_gain(statistics.gain, added_rates(statistics)) + log_prior


def _evidence_of_gain(gain: float, parameters: int) -> float:
    """The log evidence for parents that gain this much log-likelihood with so many more parameters.

    It is that of Zellner's g-prior at the best g, less 1 for choosing g. Chance alone gains half a unit for
    each parameter.
    """
    by_chance = parameters / 2
    if parameters == 0 or gain <= by_chance:
        return 0.0
    return max(0.0, gain - by_chance * (1 + math.log(gain / by_chance)) - 1)


def _label_shrinkage(task: LearningProblem, counts: np.ndarray, parents: Parents) -> float:
    return shrinkage.table_evidence(counts) - len(parents) * math.log(len(task.schema.labels))


CRITERIA = {
    "bic": _penalised(lambda cases: math.log(cases) / 2),
    "aic": _penalised(lambda cases: 1.0),
    "bde": Criterion(_feature_bde, _label_bdeu),
    "shrinkage": Criterion(_feature_shrinkage, _label_shrinkage, needs_jumps=True),
}


@kernel
def _log_likelihood(
    jumps: np.ndarray, time: np.ndarray, ways_out: np.ndarray, extra_jumps: float, extra_time: float
) -> float:
    """Σ M·log(M/T) − M over jumps M [parent states, from, to] and time T [parent states, state].

    Both include the prior, which each state has for its number of `ways_out` [state]. Most cells of a large
    table are empty, and share one logarithm.
    """
    size = jumps.shape[2]
    total, for_empty, log_extra_time = 0.0, extra_jumps * math.log(extra_jumps), math.log(extra_time)
    for configuration in range(len(jumps)):
        for state in range(size):
            exits, empty = extra_jumps * ways_out[state], ways_out[state]
            for target in range(size):
                count = jumps[configuration, state, target]
                if count > 0:
                    total += (count + extra_jumps) * math.log(count + extra_jumps)
                    exits += count
                    empty -= 1
            held = time[configuration, state]
            log_time = math.log(held + extra_time) if held > 0 else log_extra_time
            total += empty * for_empty - exits * (1 + log_time)
    return total


@kernel
def _bde(
    jumps: np.ndarray, time: np.ndarray, ways_out: np.ndarray, extra_jumps: float, extra_time: float
) -> float:
    """The log marginal likelihood of jumps [parent states, from, to] and time [parent states, state].

    `ways_out` [state] counts the allowed jumps.
    The manual's formula is shortened here: Γ(n + 1) / Γ(n) is n, and cells that saw nothing add nothing.
    """
    size = jumps.shape[2]
    total, for_empty = 0.0, math.lgamma(extra_jumps)
    for configuration in range(len(jumps)):
        for state in range(size):
            extra_exits = extra_jumps * ways_out[state]
            exits, held = extra_exits, time[configuration, state]
            for target in range(size):
                count = jumps[configuration, state, target]
                if count > 0:
                    total += math.lgamma(count + extra_jumps) - for_empty
                    exits += count
            if ways_out[state] > 0 and (held > 0 or exits > extra_exits):
                total += math.log(exits / extra_exits) + (extra_exits + 1) * math.log(extra_time)
                total -= (exits + 1) * math.log(held + extra_time)
    return total
