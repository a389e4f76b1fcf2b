"""Structural EM, from several starting points for each number of clusters."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesdial.directional.em import Fit, estimate, run_em
from bayesdial.directional.layout import Layout
from bayesdial.directional.network import Network, Structure
from bayesdial.directional.source import Source
from bayesdial.directional.starts import starting_moments
from bayesdial.directional.structure_step import Space, structure_step
from bayesdial.threads import map_threads

_MOST_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Learner:
    source: Source
    layout: Layout
    space: Space
    tol: float
    max_iter: int

    def improve(self, fit: Fit) -> Fit:
        """Alternate structure steps and EM, from a fit that EM has finished with."""
        for _ in range(_MOST_ROUNDS):
            proposal = structure_step(self.source, fit, self.space)
            if proposal.structure.same_as(fit.network.structure):
                break
            found = self._em(proposal)
            gain, dropped = fit.bic - found.bic, found.network.n_clusters < fit.network.n_clusters
            # Scores from a sample or from drawn missing values can propose a loss.
            if gain > 0 or dropped:
                fit = replace(found, n_iter=fit.n_iter + found.n_iter)
            if gain < 2 * self.tol * self.source.n_rows and not dropped:
                break
        return fit

    def start(self, n_clusters: int, rng: np.random.Generator) -> Network:
        moments = starting_moments(self.source.sample.mean_filled, n_clusters, rng)
        return estimate(Structure(self.layout, self.space.constraints.required), moments)

    def run(self, n_clusters: int, arcs_first: bool, seed: Sequence[int]) -> Fit:
        network = self.start(n_clusters, np.random.default_rng(seed))
        if arcs_first:
            # Then no cluster is spent on imitating a correlation.
            network = structure_step(self.source, run_em(self.source, network, self.tol, 0), self.space)
        return self.improve(self._em(network))

    def _em(self, network: Network) -> Fit:
        return run_em(self.source, network, self.tol, self.max_iter)


def learn(
    learner: Learner, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, Fit]:
    """Return the best fit for each number of clusters that some run ended with.

    Projected normals cost several times as much as the other nodes, so the restarts go without them.
    The best of each size is then widened, and meets one fresh run that has them from the start.
    """
    cheap = replace(learner, space=learner.space.closed_form(learner.layout))

    def runs(by: Learner, restarts: range, arcs_first: bool = False) -> list[Callable[[], Fit]]:
        # The longest runs go first, so that no thread is left alone with one at the end.
        return [
            partial(by.run, size, arcs_first or restart % 2 == 1, (seed, size, restart))
            for size in sorted(sizes, reverse=True)
            for restart in (restarts if size > 1 else restarts[:1])
        ]

    best = _best_of_each_size(map_threads(_call, runs(cheap, range(n_init)), n_jobs, "Clustering"))
    if cheap.space is learner.space:
        return best
    widened = [partial(learner.improve, fit) for fit in reversed(best.values())]
    fresh = runs(learner, range(n_init, n_init + 1), arcs_first=True)
    found = map_threads(_call, [*fresh, *widened], n_jobs, "Finding the parents of angles")
    # A model in closed form stays unless it loses by more than the price of one parameter.
    bars = {size: fit.bic - math.log(fit.n_rows) for size, fit in best.items()}
    better = [fit for fit in found if fit.bic < bars.get(fit.network.n_clusters, math.inf)]
    return _best_of_each_size([*best.values(), *better])


def _call(run: Callable[[], Fit]) -> Fit:
    return run()


def _best_of_each_size(fits: Iterable[Fit]) -> dict[int, Fit]:
    best: dict[int, Fit] = {}
    for fit in fits:
        size = fit.network.n_clusters
        # Runs that reach the same optimum tie, and round-off must not choose among them.
        if size not in best or fit.bic < best[size].bic - 1e-9 * fit.n_rows:
            best[size] = fit
    return dict(sorted(best.items()))
