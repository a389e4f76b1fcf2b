"""Fit rates that differ between strata and that covariates multiply, from exact times or from visits.

A group of observations shares a stratum s and a design row z. Its rate of a jump is q[s] · exp(z · β), with
one q for each stratum and jump, and one β for each term of the design and jump.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from bayesdial.chains import visits
from bayesdial.chains.visits import Expectations, Gaps
from bayesdial.runtime.threads import checkpoint

# Keeps the search's trial steps from overflowing. No estimate comes near it.
_LARGEST_LOG_RATIO = 60.0
_EM_STEPS = 3
_MOST_ITERATIONS = 2000


class Sightings(ABC):
    """What was seen of a chain, in groups."""

    def __init__(self, gaps: Gaps, size: int) -> None:
        self.gaps, self.size = gaps, size
        self.groups = np.repeat(np.arange(len(gaps.offsets) - 1), np.diff(gaps.offsets))

    @cached_property
    def changes(self) -> tuple[np.ndarray, np.ndarray]:
        """Jumps [group, from, to] and time [group, state], if each change was one jump that ended its gap."""
        gaps, size, count = self.gaps, self.size, len(self.gaps.offsets) - 1
        cells, changed = self.groups * size + gaps.sources, gaps.sources != gaps.targets
        jumps = np.bincount(cells * size + gaps.targets, gaps.weights * changed, count * size * size)
        time = np.bincount(cells, gaps.weights * gaps.lengths, count * size)
        return jumps.astype(float).reshape(count, size, size), time.astype(float).reshape(count, size)

    @abstractmethod
    def expectations(self, rates: np.ndarray) -> Expectations:
        """The likelihood and statistics of each group, under its `rates` [group, from, to]."""

    @abstractmethod
    def log_likelihoods(self, rates: np.ndarray) -> np.ndarray:
        """Each gap's log-likelihood, without its weight."""


class SeenAtVisits(Sightings):
    """Any jumps may have happened within a gap."""

    def expectations(self, rates: np.ndarray) -> Expectations:
        return visits.expectations(self.gaps, rates)

    def log_likelihoods(self, rates: np.ndarray) -> np.ndarray:
        return visits.log_likelihoods(self.gaps, rates)


class SeenThroughout(Sightings):
    """A state holds for its whole gap, and a change is one jump at the end."""

    def expectations(self, rates: np.ndarray) -> Expectations:
        jumps, time = self.changes
        logs = xlogy(jumps, np.maximum(rates, visits.SMALLEST_LIKELIHOOD)) - time[..., None] * rates
        return Expectations(logs.sum(axis=(1, 2)), jumps, time)

    def log_likelihoods(self, rates: np.ndarray) -> np.ndarray:
        gaps = self.gaps
        of_jump = np.maximum(rates[self.groups, gaps.sources, gaps.targets], visits.SMALLEST_LIKELIHOOD)
        exits = rates.sum(axis=2)[self.groups, gaps.sources]
        logs: np.ndarray = (gaps.sources != gaps.targets) * np.log(of_jump) - exits * gaps.lengths
        return logs


class Penalty(NamedTuple):
    """A prior: imaginary `jumps` and `time` for each jump of a stratum, and the `precision` of each β."""

    jumps: np.ndarray | float = 0.0
    time: np.ndarray | float = 0.0
    precision: float = 0.0


class Coefficients(NamedTuple):
    """The `rates` q [stratum, jump] and the `effects` β [term, jump]."""

    rates: np.ndarray
    effects: np.ndarray


@dataclass(frozen=True, eq=False)
class RateRegression:
    """One problem. An axis "jump" runs over the true cells of `allowed` [from, to], row by row.

    Attributes:
        strata: Each group's stratum [group], below `n_strata`.
        design: Each group's covariates [group, term], on a scale near 1.
    """

    sightings: Sightings
    strata: np.ndarray
    n_strata: int
    design: np.ndarray
    allowed: np.ndarray
    penalty: Penalty = field(default_factory=Penalty)

    def under(self, penalty: Penalty) -> Self:
        return replace(self, penalty=penalty)

    @cached_property
    def sources(self) -> np.ndarray:
        """The state that each jump leaves [jump]."""
        return np.nonzero(self.allowed)[0]

    @cached_property
    def _membership(self) -> sparse.csr_array:
        groups = np.arange(len(self.strata))
        return sparse.csr_array((np.ones(len(groups)), (self.strata, groups)), (self.n_strata, len(groups)))

    def by_stratum(self, values: np.ndarray) -> np.ndarray:
        """Add up `values` [group, ...] into [stratum, ...]."""
        flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
        return np.asarray(self._membership @ flat).reshape(self.n_strata, *values.shape[1:])

    def matrices(self, values: np.ndarray) -> np.ndarray:
        """Spread `values` [any, jump] into [any, from, to], with zeros where there is no jump."""
        matrices = np.zeros((len(values), *self.allowed.shape))
        matrices[:, self.allowed] = values
        return matrices

    def multipliers(self, effects: np.ndarray) -> np.ndarray:
        """exp(z · β) [group, jump]."""
        return np.asarray(np.exp(np.clip(self.design @ effects, -_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO)))

    def group_rates(self, at: Coefficients) -> np.ndarray:
        """[group, jump]."""
        return np.asarray(at.rates[self.strata] * self.multipliers(at.effects))

    def slopes(self, rates: np.ndarray) -> tuple[Expectations, np.ndarray]:
        """The E-step at `rates` [group, jump], and the log-likelihood's derivative by their logarithms."""
        expected = self.sightings.expectations(self.matrices(rates))
        return expected, expected.jumps[:, self.allowed] - rates * expected.time[:, self.sources]

    def start(self) -> Coefficients:
        """Rates from counting changes. None is zero, since EM could never raise it."""
        jumps, time = map(self.by_stratum, self.sightings.changes)
        mean_stay = (time.sum() or 1.0) / (jumps.sum() + 1)
        pooled = (jumps.sum(0)[self.allowed] + 0.5) / (time.sum(0)[self.sources] + mean_stay)
        rates = (jumps[:, self.allowed] + 1) / (time[:, self.sources] + 1 / pooled)
        return Coefficients(rates, np.zeros((self.design.shape[1], len(pooled))))

    def at_risk(self, time: np.ndarray, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Stretch `time` [group, state] by the effects: [group, jump], and with a prior [stratum, jump]."""
        by_group = time[:, self.sources] * self.multipliers(effects)
        return by_group, self.by_stratum(by_group) + self.penalty.time

    def em_step(self, at: Coefficients) -> tuple[Coefficients, Expectations]:
        """Better rates under the same effects, and the E-step that gave them."""
        expected = self.sightings.expectations(self.matrices(self.group_rates(at)))
        jumps = self.by_stratum(expected.jumps[:, self.allowed]) + self.penalty.jumps
        return at._replace(rates=_ratio(jumps, self.at_risk(expected.time, at.effects)[1])), expected

    def objective(self, at: Coefficients) -> tuple[float, np.ndarray, np.ndarray]:
        """The penalised log-likelihood, and its derivatives by log q and by β."""
        expected, slopes = self.slopes(self.group_rates(at))
        jumps, time, precision = self.penalty
        of_rates = xlogy(jumps, np.maximum(at.rates, visits.SMALLEST_LIKELIHOOD)) - time * at.rates
        value = expected.log_likelihood.sum() + of_rates.sum() - precision * (at.effects**2).sum() / 2
        by_rates = self.by_stratum(slopes) + jumps - time * at.rates
        return float(value), by_rates, self.design.T @ slopes - precision * at.effects


def maximise(problem: RateRegression, tolerance: float = 1e-5) -> tuple[Coefficients, bool]:
    """The best coefficients, and whether the search converged: a few steps of EM, and then L-BFGS.

    The search runs on 2·√(q·T), where T is the time at risk as the effects stretch it. Were all jumps seen,
    these would be independent of each other and of the effects, with a standard error of 1 in any unit of
    time. So `tolerance` is about a share of a standard error. And a rate that runs to 0 is an ordinary
    maximum, where its logarithm would have no end.
    """
    at = problem.start()
    if not at.rates.size:
        return at, True
    for _ in range(_EM_STEPS):
        at, expected = problem.em_step(at)
    first_jumps = at.rates * problem.at_risk(expected.time, at.effects)[1]
    effect_scale = np.sqrt(first_jumps.sum(axis=0) + 1)

    def unpacked(point: np.ndarray) -> tuple[np.ndarray, Coefficients, np.ndarray]:
        """A point's roots, its coefficients, and each group's share [group, jump] of its stratum's time."""
        roots, scaled = np.split(point, [at.rates.size])
        roots, effects = roots.reshape(at.rates.shape), scaled.reshape(at.effects.shape) / effect_scale
        by_group, time = problem.at_risk(expected.time, effects)
        return (
            roots,
            Coefficients(_ratio(roots**2 / 4, time), effects),
            _ratio(by_group, time[problem.strata]),
        )

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        roots, coefficients, shares = unpacked(point)
        value, by_rates, by_effects = problem.objective(coefficients)
        # At fixed roots, an effect that stretches the time at risk also lowers the rates.
        by_effects = by_effects - problem.design.T @ (by_rates[problem.strata] * shares)
        return -value, -np.append(_ratio(2 * by_rates, roots), by_effects / effect_scale)

    # Slow to import, and a saved model has no use for it.
    from scipy.optimize import minimize

    first = np.append(2 * np.sqrt(first_jumps), at.effects)
    options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": _MOST_ITERATIONS, "maxcor": 20}
    result = minimize(loss, first, jac=True, method="L-BFGS-B", options=options)
    # The search may also end because rounding hides any further gain.
    return unpacked(result.x)[1], bool(np.abs(result.jac).max() < max(0.01, tolerance))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, with 0 where there is nothing below."""
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below != 0))
