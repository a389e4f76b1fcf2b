"""Find a good fit for each number of clusters: by restarts, and from the neighbouring numbers."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from bayesdial.directional.learning.em import EMResult, run_em
from bayesdial.directional.learning.starts import split_cluster
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads

# Iterations of EM after which the ways to split or remove a cluster are compared.
_SPLIT_TRIAL, _REMOVAL_TRIAL = 4, 1
_MOST_TRIALS = 12
# A fit whose BIC for each row is this close to the best may yet overtake it.
_WITHIN_REACH = 0.05


def learn(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Return the best fit for each number of clusters that some run ended with.

    Wider kinds of node, such as projected normals, cost several times as much, so the search first goes
    without them. The best fit of each size then goes on with them, beside one fresh run that has them
    from the start.
    """
    sample = learner.source.sample
    if sample is not learner.source:
        # A sample is enough to find the basins; only the best fit of each size is finished on all rows.
        rough = learn(replace(learner, source=sample), sizes, n_init, seed, n_jobs)
        finish = partial(_continued, learner)
        finished = learner.source.map_fits(finish, reversed(rough.values()), n_jobs, "Fitting all rows")
        return _best_of_each_size(finished)

    cheap = replace(learner, space=learner.space.without_wider_kinds(learner.layout))

    def runs(by: StructuralEM, restarts: range, arcs_first: bool = False) -> list[Callable[[], EMResult]]:
        # The longest runs go first, so that no thread is left alone with one at the end.
        return [
            partial(by.run, size, arcs_first or restart % 2 == 1, (seed, size, restart))
            for size in sorted(sizes, reverse=True)
            for restart in (restarts if size > 1 else restarts[:1])
        ]

    best = _best_of_each_size(map_threads(_call, runs(cheap, range(n_init)), n_jobs, "Clustering"))
    best = _swept(cheap, best, sizes, n_jobs)
    if cheap.space is learner.space:
        return best
    widened: list[Callable[[], EMResult]] = [partial(learner.improve, fit) for fit in reversed(best.values())]
    fresh = runs(learner, range(n_init, n_init + 1), arcs_first=True)
    found = map_threads(_call, [*fresh, *widened], n_jobs, "Finding the parents of angles")
    # A model in closed form stays unless it loses by more than the price of one parameter.
    bars = {size: fit.bic - math.log(fit.total_weight) for size, fit in best.items()}
    better = [fit for fit in found if fit.bic < bars.get(fit.network.n_clusters, math.inf)]
    return _best_of_each_size([*best.values(), *better])


def with_best_finished(
    learner: StructuralEM, fits: dict[int, EMResult], n_jobs: int | None
) -> dict[int, EMResult]:
    """Take the fits that may be chosen to the limit of EM, unless that costs them a cluster."""
    bar = min(fit.bic for fit in fits.values()) + _WITHIN_REACH * learner.source.total_weight
    close = [fit for fit in reversed(fits.values()) if fit.bic <= bar]
    finished = learner.source.map_fits(learner.finished, close, n_jobs, "Converging")
    pairs = zip((fit.network.n_clusters for fit in close), finished, strict=True)
    return fits | {size: fit for size, fit in pairs if fit.network.n_clusters == size}


def _swept(
    learner: StructuralEM, best: dict[int, EMResult], sizes: Sequence[int], n_jobs: int | None
) -> dict[int, EMResult]:
    """Go up the sizes by splitting a cluster, then down by removing one.

    This leaves local optima that restarts seldom do. Each size gets a visit from the one above it,
    even if that was not asked for.
    """
    up = [(size, _with_one_more) for size in sizes if size > 1 or size + 1 in sizes]
    down = [(size + 1, _with_one_fewer) for size in reversed(sizes) if size > 1]
    for done, (size, move) in enumerate([*up, *down], 1):
        if size in best:
            best = _best_of_each_size([*best.values(), move(learner, best[size], n_jobs)])
        progress.report("Splitting and removing clusters", done, len(up) + len(down))
    return {size: fit for size, fit in best.items() if size in sizes or size < sizes[0]}


def _with_one_more(learner: StructuralEM, fit: EMResult, n_jobs: int | None) -> EMResult:
    def trial(k: int) -> EMResult:
        return run_em(learner.source, split_cluster(fit, k), 0, _SPLIT_TRIAL)

    largest = (-fit.network.weights).argsort()[:_MOST_TRIALS]
    return _continued(learner, _most_promising(map_threads(trial, largest, n_jobs)))


def _with_one_fewer(learner: StructuralEM, fit: EMResult, n_jobs: int | None) -> EMResult:
    def trial(k: int) -> EMResult:
        return run_em(learner.source, fit.network.without(k), 0, _REMOVAL_TRIAL)

    smallest = fit.network.weights.argsort()[:_MOST_TRIALS]
    return _continued(learner, _most_promising(map_threads(trial, smallest, n_jobs)))


def _most_promising(trials: list[EMResult]) -> EMResult:
    """The best of the trials that kept the most clusters."""
    best = _best_of_each_size(trials)
    return best[max(best)]


def _continued(learner: StructuralEM, fit: EMResult) -> EMResult:
    return learner.improve(learner.em(fit.network))


def _best_of_each_size(fits: Iterable[EMResult]) -> dict[int, EMResult]:
    best: dict[int, EMResult] = {}
    for fit in fits:
        size = fit.network.n_clusters
        # Runs that reach the same optimum tie, and round-off must not choose among them.
        if size not in best or fit.bic < best[size].bic - 1e-9 * fit.total_weight:
            best[size] = fit
    return dict(sorted(best.items()))


def _call(run: Callable[[], EMResult]) -> EMResult:
    return run()
