"""The search over many numbers of clusters on a long table: grow one mixture, and then shrink it.

Most of the cost of a fresh run is its graph. Here every start takes the graph of the neighbouring size, the
starts race, and only the winner gets a structure step.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.learning.starts import starting_moments
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.em.sizes import best_of_each_size, restarts, run_all
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads

# With less, fresh runs for every size are quick enough.
FEWEST_ROWS, _FEWEST_SIZES = 5_000, 4
# Iterations that every start gets, after a cluster is added and after one is removed.
_GROWING_TRIAL, _SHRINKING_TRIAL = 2, 1
# So many clusters are tried for a split or a removal, and so many of those trials go on.
_MOST_TRIALS, _FINALISTS = 12, 3
# A start gives up when so many more gains like its last would not catch the leader.
_PATIENCE = 10
# Gaps are filled for the search only if no column lacks a greater share of its values.
_MOST_FILLED = 0.2
_ITERATIONS_BEFORE_FILLING = 3


def suits(learner: StructuralEM, sizes: Sequence[int]) -> bool:
    """Whether to search these rising sizes by `grown_and_shrunk`."""
    is_long_run = len(sizes) >= _FEWEST_SIZES and sizes[-1] - sizes[0] == len(sizes) - 1
    return learner.may_grow and is_long_run and learner.source.total_weight >= FEWEST_ROWS


def grown_and_shrunk(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Return the best fit for each number of clusters that was reached. The source is its own sample.

    Gaps cost far more than complete rows. So if they are few, the search sees a draw in each, and its fits
    then go on with the rows as they are.
    """
    # The fits that may be chosen go on to the limit later, so here `tol` counts for each value of a row.
    rough = replace(learner, tol=learner.tol * learner.layout.n_nodes)
    plain = replace(rough, space=rough.space.without_wider_kinds(rough.layout))
    if 0 < learner.source.sample.most_missing <= _MOST_FILLED:
        start = plain.start(sizes[-1], np.random.default_rng(seed))
        filled = _filled_rows(plain, plain.restructured(plain.expect(start)))
        fits = _grown(replace(plain, source=filled), sizes, n_init, seed, n_jobs)
        # Better draws, or a cluster might be kept for the rows that the first ones put astray.
        refilled = replace(rough, source=_filled_rows(rough, fits[max(fits)].network))
        fits = _shrunk(refilled, _continued(refilled, fits, n_jobs), sizes, n_jobs)
        fits = _continued(rough, _asked_for(fits, sizes), n_jobs)
    else:
        fits = _shrunk(rough, _grown(plain, sizes, n_init, seed, n_jobs), sizes, n_jobs)
        fits = _asked_for(fits, sizes)
    leader = min(fits.values(), key=lambda fit: fit.bic)
    return best_of_each_size([*fits.values(), rough.improve(leader)])


def _grown(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Go up to one past the largest size. Splits of the last fit race against `n_init` random starts."""
    first = run_all(restarts(learner, sizes[:1], range(n_init), seed), n_jobs, "Clustering")
    fits, (rows, weights) = best_of_each_size(first), learner.source.sample.mean_filled
    for done, smaller in enumerate(sizes, 1):
        last = fits[max(fits)]
        splits = [learner.split(last, cluster) for cluster in (-last.shares).argsort()[:_MOST_TRIALS]]
        fresh = []
        for restart in range(n_init if smaller + 1 in sizes else 0):
            rng = np.random.default_rng((seed, smaller + 1, restart))
            fresh.append(estimate(last.network.structure, starting_moments(rows, weights, smaller + 1, rng)))
        runners = _tried(learner, splits, _GROWING_TRIAL, n_jobs)[:_FINALISTS]
        winner = _winner(learner, runners + _tried(learner, fresh, _GROWING_TRIAL, n_jobs))
        fits = best_of_each_size([*fits.values(), _restructured_once(learner, winner)])
        progress.report("Adding clusters", done, len(sizes))
    return fits


def _shrunk(
    learner: StructuralEM, grown: dict[int, EMResult], sizes: Sequence[int], n_jobs: int | None
) -> dict[int, EMResult]:
    """Go down from the largest fit by removing clusters. Nodes may now take their wider kinds."""
    fits, largest = dict(grown), max(grown)
    last = _restructured_once(learner, grown[largest])
    fits[largest] = _better(grown[largest], last)
    while last.n_clusters > sizes[0]:
        starts = [learner.without(last, cluster) for cluster in last.shares.argsort()[:_MOST_TRIALS]]
        runners = _tried(learner, starts, _SHRINKING_TRIAL, n_jobs)[:_FINALISTS]
        last = _restructured_once(learner, _winner(learner, runners))
        rival = grown.get(last.n_clusters)
        if rival is not None and _better(rival, last) is rival:
            last = min(last, _restructured_once(learner, rival), key=lambda fit: fit.bic)
        fits[last.n_clusters] = last if rival is None else _better(rival, last)
        progress.report("Removing clusters", largest - max(last.n_clusters, sizes[0]), largest - sizes[0])
    return fits


def _better(plain: EMResult, other: EMResult) -> EMResult:
    """A model in closed form stays unless it loses by more than the price of one parameter."""
    structure = other.network.structure
    margin = 0 if structure.kinds == structure.layout.kinds else math.log(plain.total_weight)
    return other if other.bic < plain.bic - margin else plain


class _Runner(NamedTuple):
    """A fit in a race among starts that share a graph."""

    fit: EMResult
    gain: float = math.inf  # of its last step

    @property
    def rank(self) -> tuple[int, float]:
        """Higher is better. A fit that has lost a cluster is behind all that have not."""
        return self.fit.n_clusters, self.fit.objective

    def may_catch(self, leader: "_Runner") -> bool:
        return (self.fit.n_clusters, self.fit.objective + _PATIENCE * self.gain) >= leader.rank

    def stepped(self, learner: StructuralEM) -> "_Runner":
        after = replace(learner.steps.step(self.fit), n_iter=self.fit.n_iter + 1)
        if after.n_clusters < self.fit.n_clusters:
            return _Runner(after)
        return _Runner(after, after.objective - self.fit.objective)


def _tried(
    learner: StructuralEM, starts: list[MixtureNetwork], n_steps: int, n_jobs: int | None
) -> list[_Runner]:
    """Give each start a few iterations, and put the best first."""

    def trial(start: MixtureNetwork) -> _Runner:
        runner = _Runner(learner.expect(start))
        for _ in range(min(n_steps, learner.max_iter)):
            runner = runner.stepped(learner)
        return runner

    return sorted(map_threads(trial, starts, n_jobs), key=lambda runner: runner.rank, reverse=True)


def _winner(learner: StructuralEM, runners: list[_Runner]) -> EMResult:
    """Take each in turn to its first small rise, or until it cannot catch the best so far."""
    leader, least_gain = runners[0], learner.tol * learner.source.total_weight
    for runner in runners:
        while runner.gain >= least_gain and runner.fit.n_iter < learner.max_iter and runner.may_catch(leader):
            runner = runner.stepped(learner)
        if runner.rank >= leader.rank:
            leader = runner
    return replace(leader.fit, converged=leader.gain < least_gain)


def _restructured_once(learner: StructuralEM, fit: EMResult) -> EMResult:
    """One structure step is enough, because the next size goes on from this graph."""
    proposal = learner.restructured(fit)
    if learner.has_same_graph(proposal, fit):
        return fit
    found = learner.em(proposal)
    is_gain = found.bic < fit.bic and found.n_clusters == fit.n_clusters
    return replace(found, n_iter=fit.n_iter + found.n_iter) if is_gain else fit


def _filled_rows(learner: StructuralEM, network: MixtureNetwork) -> RowsInMemory:
    fit = replace(learner, max_iter=_ITERATIONS_BEFORE_FILLING).em(network)
    return learner.source.sample.filled(fit.network)


def _continued(learner: StructuralEM, fits: dict[int, EMResult], n_jobs: int | None) -> dict[int, EMResult]:
    """Go on with fits that were made on other rows."""
    return best_of_each_size(map_threads(learner.em, [fit.network for fit in fits.values()], n_jobs))


def _asked_for(fits: dict[int, EMResult], sizes: Sequence[int]) -> dict[int, EMResult]:
    return {size: fit for size, fit in fits.items() if size <= sizes[-1]}
