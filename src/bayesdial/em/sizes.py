"""Find a good fit for each number of clusters: by restarts, and from the neighbouring numbers."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol

from bayesdial.em.alternation import AlternatingEM, Fit, Model, climb
from bayesdial.runtime import progress
from bayesdial.runtime.threads import map_threads

# Iterations of EM after which the ways to split or remove a cluster are compared.
_SPLIT_TRIAL, _REMOVAL_TRIAL = 4, 1
_MOST_TRIALS = 12
# A fit whose BIC for each row is this close to the best may yet overtake it.
_WITHIN_REACH = 0.05


class FitMapper(Protocol):
    """Runs work on several fits, as `map_threads` does."""

    def __call__(
        self, work: Callable[[Fit], Fit], fits: Iterable[Fit], n_jobs: int | None, task: str, /
    ) -> list[Fit]: ...


def search_sizes(
    learner: AlternatingEM[Model, Fit], sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, Fit]:
    """Return the best fit for each number of clusters that some run ended with."""
    found = run_all(restarts(learner, sizes, range(n_init), seed), n_jobs, "Clustering")
    return swept(learner, best_of_each_size(found), sizes, n_jobs)


def restarts(
    learner: AlternatingEM[Model, Fit],
    sizes: Sequence[int],
    numbers: range,
    seed: int,
    arcs_first: bool = False,
) -> list[Callable[[], Fit]]:
    """A run for each size and each number of a restart. Every other one takes its arcs first."""
    # The longest runs go first, so that no thread is left alone with one at the end.
    return [
        partial(learner.run, size, arcs_first or restart % 2 == 1, (seed, size, restart))
        for size in sorted(sizes, reverse=True)
        for restart in (numbers if size > 1 else numbers[:1])
    ]


def run_all(runs: Iterable[Callable[[], Fit]], n_jobs: int | None, task: str) -> list[Fit]:
    return map_threads(lambda run: run(), runs, n_jobs, task)


def swept(
    learner: AlternatingEM[Model, Fit], best: dict[int, Fit], sizes: Sequence[int], n_jobs: int | None
) -> dict[int, Fit]:
    """Go up the sizes by splitting a cluster, then down by removing one.

    This leaves local optima that restarts seldom do. Each size gets a visit from the one above it,
    even if that was not asked for.
    """
    up = [(size, _with_one_more) for size in sizes if size > 1 or size + 1 in sizes]
    down = [(size + 1, _with_one_fewer) for size in reversed(sizes) if size > 1]
    for done, (size, move) in enumerate([*up, *down], 1):
        if size in best:
            best = best_of_each_size([*best.values(), move(learner, best[size], n_jobs)])
        progress.report("Splitting and removing clusters", done, len(up) + len(down))
    return {size: fit for size, fit in best.items() if size in sizes or size < sizes[0]}


def with_best_finished(
    learner: AlternatingEM[Model, Fit],
    fits: dict[int, Fit],
    n_jobs: int | None,
    map_fits: FitMapper = map_threads,
) -> dict[int, Fit]:
    """Take the fits that may be chosen to the limit of EM, unless that costs them a cluster."""
    bar = min(fit.bic + _WITHIN_REACH * fit.total_weight for fit in fits.values())
    close = [fit for fit in reversed(fits.values()) if fit.bic <= bar]
    finished = map_fits(learner.finished, close, n_jobs, "Converging")
    pairs = zip((fit.n_clusters for fit in close), finished, strict=True)
    return fits | {size: fit for size, fit in pairs if fit.n_clusters == size}


def best_of_each_size(fits: Iterable[Fit]) -> dict[int, Fit]:
    best: dict[int, Fit] = {}
    for fit in fits:
        size = fit.n_clusters
        # Runs that reach the same optimum tie, and round-off must not choose among them.
        if size not in best or fit.bic < best[size].bic - 1e-9 * fit.total_weight:
            best[size] = fit
    return dict(sorted(best.items()))


def _with_one_more(learner: AlternatingEM[Model, Fit], fit: Fit, n_jobs: int | None) -> Fit:
    def trial(cluster: int) -> Fit:
        return climb(learner.steps.step, learner.expect(learner.split(fit, cluster)), 0, _SPLIT_TRIAL)

    largest = (-fit.shares).argsort()[:_MOST_TRIALS]
    return _most_promising_continued(learner, map_threads(trial, largest, n_jobs))


def _with_one_fewer(learner: AlternatingEM[Model, Fit], fit: Fit, n_jobs: int | None) -> Fit:
    def trial(cluster: int) -> Fit:
        return climb(learner.steps.step, learner.expect(learner.without(fit, cluster)), 0, _REMOVAL_TRIAL)

    smallest = fit.shares.argsort()[:_MOST_TRIALS]
    return _most_promising_continued(learner, map_threads(trial, smallest, n_jobs))


def _most_promising_continued(learner: AlternatingEM[Model, Fit], trials: list[Fit]) -> Fit:
    """Go on with the best of the trials that kept the most clusters."""
    best = best_of_each_size(trials)
    return learner.improve(climb(learner.steps.step, best[max(best)], learner.tol, learner.max_iter))
