"""Search the numbers of clusters cheaply: on a sample, and with the simpler kinds of node first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from bayesdial.directional.learning import growing
from bayesdial.directional.learning.em import EMResult
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.em.sizes import best_of_each_size, restarts, run_all, search_sizes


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
        return best_of_each_size(finished)

    if growing.suits(learner, sizes):
        return growing.grown_and_shrunk(learner, sizes, n_init, seed, n_jobs)

    cheap = replace(learner, space=learner.space.without_wider_kinds(learner.layout))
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


def _continued(learner: StructuralEM, fit: EMResult) -> EMResult:
    return learner.improve(learner.em(fit.network))
