"""Search the numbers of clusters cheaply: on a sample, and with the simpler kinds of node first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bayesdial.directional.learning.em import EMResult
from bayesdial.directional.learning.growing import grown_and_shrunk
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.em.sizes import best_of_each_size, restarts, run_all, search_sizes, swept

SizeSearch = Callable[[StructuralEM, Sequence[int], int, int, int | None], dict[int, EMResult]]

# A smaller search is quick enough with no shortcut.
_FEWEST_ROWS, _FEWEST_SIZES = 5_000, 4
_FEWEST_COLUMNS_TO_GROW = 20
# Gaps are filled for the search only if no column lacks a greater share of its values.
_MOST_FILLED = 0.2
_ITERATIONS_BEFORE_FILLING = 8


def learn(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Return the best fit for each number of clusters that some run ended with."""
    sample = learner.source.sample
    if sample is not learner.source:
        # A sample is enough to find the basins; only the best fit of each size is finished on all rows.
        rough = learn(replace(learner, source=sample), sizes, n_init, seed, n_jobs)
        finish = partial(_continued, learner)
        finished = learner.source.map_fits(finish, reversed(rough.values()), n_jobs, "Fitting all rows")
        return best_of_each_size(finished)

    if _is_long_search(learner, sizes):
        # The fits that may be chosen go on to the limit later, so here `tol` counts for each value of a row.
        hasty = replace(learner, tol=learner.tol * learner.layout.n_nodes)
        is_wide = learner.layout.n_nodes >= _FEWEST_COLUMNS_TO_GROW
        if 0 < sample.most_missing <= _MOST_FILLED:
            search = grown_and_shrunk if is_wide else _from_fresh_runs
            return _learned_with_gaps_filled(hasty, search, sizes, n_init, seed, n_jobs)
        if is_wide:
            return grown_and_shrunk(hasty, sizes, n_init, seed, n_jobs)
    return _from_fresh_runs(learner, sizes, n_init, seed, n_jobs)


def _from_fresh_runs(
    learner: StructuralEM, sizes: Sequence[int], n_init: int, seed: int, n_jobs: int | None
) -> dict[int, EMResult]:
    """Wider kinds, such as projected normals, cost several times as much, so the search first goes without.

    The best fit of each size then goes on with them, beside one fresh run that has them from the start.
    """
    cheap = learner.without_wider_kinds()
    best = search_sizes(cheap, sizes, n_init, seed, n_jobs)
    if cheap.space is learner.space:
        return best
    widened: list[Callable[[], EMResult]] = [partial(learner.improve, fit) for fit in reversed(best.values())]
    fresh = restarts(learner, sizes, range(n_init, n_init + 1), seed, arcs_first=True)
    found = run_all([*fresh, *widened], n_jobs, "Finding the parents of angles")
    # A model in closed form stays unless it loses by more than the price of one parameter.
    bars = {size: fit.bic - math.log(fit.total_weight) for size, fit in best.items()}
    better = [fit for fit in found if fit.bic < bars.get(fit.network.n_clusters, math.inf)]
    return best_of_each_size([*best.values(), *better])


def _is_long_search(learner: StructuralEM, sizes: Sequence[int]) -> bool:
    is_long_run = len(sizes) >= _FEWEST_SIZES and list(sizes) == list(range(sizes[0], sizes[-1] + 1))
    return learner.may_take_shortcuts and is_long_run and learner.source.total_weight >= _FEWEST_ROWS


def _learned_with_gaps_filled(
    learner: StructuralEM,
    search: SizeSearch,
    sizes: Sequence[int],
    n_init: int,
    seed: int,
    n_jobs: int | None,
) -> dict[int, EMResult]:
    """A row with a gap costs as much as dozens of others. So search with one draw in each gap.

    The draws come from a brief fit of the most clusters. Each size then goes on with the rows as they are.
    """
    brief = replace(learner.without_wider_kinds(), max_iter=_ITERATIONS_BEFORE_FILLING)
    start = brief.expect(brief.start(sizes[-1], np.random.default_rng(seed)))
    filled = learner.source.sample.filled(brief.em(brief.restructured(start)).network)
    rough = search(replace(learner, source=filled), sizes, n_init, seed, n_jobs)
    networks = [fit.network for fit in reversed(rough.values())]
    fits = best_of_each_size(learner.source.map_fits(learner.em, networks, n_jobs, "Fitting rows with gaps"))
    # A cluster may have been spent on rows that the draws put astray, so the best fit tries to do without.
    for size in reversed(sizes[1:]):
        if size == min(fits, key=lambda own: fits[own].bic):
            smaller = swept(learner, {size: fits[size]}, [size - 1], n_jobs)
            fits = best_of_each_size([*fits.values(), *smaller.values()])
    return fits


def _continued(learner: StructuralEM, fit: EMResult) -> EMResult:
    return learner.improve(learner.em(fit.network))
