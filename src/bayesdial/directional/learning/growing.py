"""The search over many numbers of clusters on a wide table: grow one mixture, and then shrink it.

Much of the cost of a fresh run is its graph. Here every start takes the graph of the neighbouring size, the
starts race, and only the winner gets a structure step. With few columns, fresh graphs find better fits.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate
from bayesdial.directional.learning.starts import starting_moments
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.em.sizes import best_of_each_size, restarts, run_all
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads

# Iterations that every start gets, after a cluster is added and after one is removed.
_GROWING_TRIAL, _SHRINKING_TRIAL = 2, 1
# So many clusters are tried for a split or a removal, and so many of those trials go on.
_MOST_TRIALS, _FINALISTS = 12, 3
# A start gives up when so many more gains like its last would not catch the leader.
_PATIENCE = 10


def grown_and_shrunk(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Return the best fit for each number of clusters that was reached. `sizes` are consecutive."""
    plain = learner.without_wider_kinds()
    fits = _shrunk(learner, _grown(plain, sizes, n_init, seed, n_jobs), sizes[0], n_jobs)
    asked_for = [fit for size, fit in fits.items() if size <= sizes[-1]]
    return best_of_each_size([*asked_for, learner.improve(min(asked_for, key=lambda fit: fit.bic))])


def _grown(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Go up to one past the largest size. Splits of the last fit race against `n_init` random starts."""
    first = run_all(restarts(learner, sizes[:1], range(n_init), seed), n_jobs, "Clustering")
    fits, (rows, weights) = best_of_each_size(first), learner.source.sample.mean_filled
    for done, size in enumerate(range(sizes[1], sizes[-1] + 2), 1):
        last = fits[max(fits)]
        splits = [learner.split(last, cluster) for cluster in (-last.shares).argsort()[:_MOST_TRIALS]]
        fresh = []
        for restart in range(n_init if size in sizes else 0):
            rng = np.random.default_rng((seed, size, restart))
            fresh.append(estimate(last.network.structure, starting_moments(rows, weights, size, rng)))
        runners = _tried(learner, splits, _GROWING_TRIAL, n_jobs)[:_FINALISTS]
        runners += _tried(learner, fresh, _GROWING_TRIAL, n_jobs)
        fits = best_of_each_size([*fits.values(), _restructured_once(learner, _winner(learner, runners))])
        progress.report("Adding clusters", done, len(sizes))
    return fits


def _shrunk(
    learner: StructuralEM, grown: dict[int, EMResult], smallest: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Go down from the largest fit by removing clusters. Nodes may now take their wider kinds."""
    fits, largest = dict(grown), max(grown)
    last = _restructured_once(learner, grown[largest])
    fits[largest] = _better(grown[largest], last)
    while last.n_clusters > smallest:
        starts = [learner.without(last, cluster) for cluster in last.shares.argsort()[:_MOST_TRIALS]]
        runners = _tried(learner, starts, _SHRINKING_TRIAL, n_jobs)[:_FINALISTS]
        last = _restructured_once(learner, _winner(learner, runners))
        rival = grown.get(last.n_clusters)
        if rival is not None and _better(rival, last) is rival:
            last = min(last, _restructured_once(learner, rival), key=lambda fit: fit.bic)
        fits[last.n_clusters] = _better(rival, last)
        progress.report("Removing clusters", largest - max(last.n_clusters, smallest), largest - smallest)
    return fits


def _better(held: EMResult | None, new: EMResult) -> EMResult:
    """A fit with wider kinds of node has to win by the price of one parameter."""
    structure = new.network.structure
    margin = 0 if structure.kinds == structure.layout.kinds else math.log(new.total_weight)
    return new if held is None or new.bic < held.bic - margin else held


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
