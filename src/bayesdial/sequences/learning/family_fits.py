"""Families whose rates have no closed form, because of visits or covariates, and so are fitted one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayesdial.chains.information import RateCovariance
from bayesdial.chains.regression import Coefficients, Penalty, RateRegression, maximise
from bayesdial.errors import DataError, warn
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.gaps import GapFinder
from bayesdial.sequences.counting.requests import Family, FamilyStatistics, FirstStates, Request
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.model.priors import MAXIMUM_LIKELIHOOD, Prior
from bayesdial.sequences.model.shrinkage import shrunk_table
from bayesdial.sequences.states.schema import Schema

# The most cells in the information of one feature's rates and effects.
MOST_INFORMATION_CELLS = 2**22
# An effect's prior is normal, with a standard deviation of 10.
_EFFECT_PRECISION = 0.01
# Maximum likelihood has a trace of that prior, which stops a ratio on its way to 0 or to infinity.
_NO_PRIOR = Penalty(precision=1e-6)
# A score needs only the height of the maximum, which is found long before its place.
_SCORE_TOLERANCE = 0.02
# With more expected jumps than this for each change that was seen, a visit says little about the next.
_MOST_JUMPS_A_CHANGE = 2.5


@dataclass(frozen=True, eq=False)
class FamilyFit:
    """A feature's `rates` [parent states, from, to] and `effects` [term, from, to], and what they rest on."""

    rates: np.ndarray
    effects: np.ndarray
    statistics: FamilyStatistics
    covariance: RateCovariance


@dataclass(frozen=True, eq=False)
class FamilyFitter:
    """A counter that answers a request for a family with its expected statistics and its likelihood.

    Attributes:
        allowed: For each feature, its jumps [from, to].
        plain: Answers all other requests.
    """

    schema: Schema
    finder: GapFinder
    allowed: Sequence[np.ndarray]
    plain: StatisticsSource
    _parent_free: dict[int, tuple[FamilyStatistics, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for node in self.schema.feature_nodes:
            self._check_size(Family(node, Parents()))

    @property
    def in_rounds(self) -> bool:
        return False

    def count(self, requests: Sequence[Request]) -> list[Any]:
        return [self._scored(r) if isinstance(r, Family) else self.plain.get(r) for r in requests]

    def scoring(self, task: LearningProblem, n_jobs: int | None) -> LearningProblem:
        """The same task, with these fits as its statistics."""
        return replace(task, source=StatisticsSource(self, self.schema.sizes, n_jobs), by_gaps=True)

    def network(
        self, graph: Graph, prior: Prior | None, n_jobs: int | None
    ) -> tuple[SequenceNetwork, Counts]:
        """Fit under the paper's `prior` or, with None, under one that is centred on the parent-free rates."""
        schema, families = self.schema, [Family(node, graph[node]) for node in self.schema.feature_nodes]
        fits = map_threads(lambda family: self._fit(family, prior), families, n_jobs, "Fitting rates")
        firsts = tuple(self.plain.each(FirstStates(n, label_parents(schema, p)) for n, p in enumerate(graph)))
        network = SequenceNetwork(
            schema,
            graph,
            rates=tuple(fit.rates for fit in fits),
            tables=tuple(map(shrunk_table if prior is None else prior.table, firsts)),
            allowed=tuple(self.allowed),
            visits=self.finder.exact,
            effects=tuple(fit.effects for fit in fits) if schema.covariates else (),
            covariances=tuple(fit.covariance for fit in fits),
        )
        return network, Counts(tuple(fit.statistics for fit in fits), firsts)

    def _fit(self, family: Family, prior: Prior | None) -> FamilyFit:
        self._check_size(family)
        problem = self._problem(family)
        problem = problem.under(self._penalty(family, problem, prior))
        (best, converged), name = maximise(problem), self.schema.names[family.node]
        if not converged:
            warn(
                f"The rates of {name!r} did not converge, so they may not be the "
                "likeliest ones. Allow fewer jumps, parents or covariates."
            )
        statistics, changes = _expected(problem, best)[0], problem.sightings.changes[0].sum()
        if statistics.jumps.sum() > _MOST_JUMPS_A_CHANGE * max(1, changes):
            warn(
                f"The visits are far apart for the pace of {name!r}: most of its jumps go unseen, so its "
                "rates are uncertain and may be higher still. Look at their intervals."
            )
        rates, effects = map(problem.matrices, best)
        return FamilyFit(rates, effects, statistics, RateCovariance.observed(problem, best))

    def _problem(self, family: Family) -> RateRegression:
        gaps, strata = self.finder.gaps(*family), self.schema.configurations(family.parents)
        return RateRegression(
            gaps.sightings, gaps.strata, strata, gaps.design, self.allowed[family.node], _NO_PRIOR
        )

    def _scored(self, family: Family) -> FamilyStatistics:
        if family.node not in self._parent_free:
            self._parent_free[family.node] = self._likeliest(Family(family.node, Parents()))
        without = self._parent_free[family.node]
        statistics, log_likelihood = self._likeliest(family) if family.parents else without
        return replace(statistics, gain=log_likelihood - without[1])

    def _likeliest(self, family: Family) -> tuple[FamilyStatistics, float]:
        problem = self._problem(family)
        return _expected(problem, maximise(problem, _SCORE_TOLERANCE)[0])

    def _penalty(self, family: Family, problem: RateRegression, prior: Prior | None) -> Penalty:
        if prior == MAXIMUM_LIKELIHOOD:
            return _NO_PRIOR
        if prior is not None:
            cells = problem.n_strata * len(problem.allowed)
            return Penalty(prior.alpha / cells / len(problem.allowed), prior.tau / cells, _EFFECT_PRECISION)
        parent_free = self._problem(Family(family.node, Parents())) if family.parents else problem
        penalty = _one_stay(problem, parent_free.start().rates[0])
        if family.parents:
            penalty = _one_stay(problem, maximise(parent_free.under(penalty))[0].rates[0])
        return penalty

    def _check_size(self, family: Family) -> None:
        jumps, terms = int(self.allowed[family.node].sum()), self.schema.n_terms
        cells = jumps**2 * (self.schema.configurations(family.parents) * (1 + terms) + terms**2)
        if cells > MOST_INFORMATION_CELLS:
            raise DataError(
                f"{self.schema.names[family.node]!r} has too many parameters for visits or covariates: its "
                f"{jumps:,} jumps need a covariance of {cells:,} cells, and the limit is "
                f"{MOST_INFORMATION_CELLS:,}. List its jumps, or use fewer states, parents or covariates."
            )


def _one_stay(problem: RateRegression, usual: np.ndarray) -> Penalty:
    """One imaginary stay in each state, as long as the `usual` rates [jump] make it.

    Half of its exit follows those rates. The other half is spread evenly, so that no jump is ruled out.
    """
    sources = problem.sources
    exit_rates, ways_out = np.bincount(sources, usual)[sources], np.bincount(sources)[sources]
    return Penalty((usual / exit_rates + 1 / ways_out) / 2, 1 / exit_rates, _EFFECT_PRECISION)


def _expected(problem: RateRegression, at: Coefficients) -> tuple[FamilyStatistics, float]:
    """The expected statistics, and the log-likelihood."""
    expected = problem.sightings.expectations(problem.matrices(problem.group_rates(at)))
    jumps, time = problem.by_stratum(expected.jumps), problem.by_stratum(expected.time)
    return FamilyStatistics(jumps, time, problem.allowed), float(expected.log_likelihood.sum())
