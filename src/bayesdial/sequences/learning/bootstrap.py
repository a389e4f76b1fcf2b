"""How often each arc is learned from bootstrap samples."""

from collections.abc import Callable
from numbers import Integral

import numpy as np

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph, adjacency
from bayesdial.runtime import progress


def arc_shares(
    learn: Callable[[np.ndarray], Graph], groups: np.ndarray, samples: int, seed: int
) -> np.ndarray:
    """The share of samples in which each arc is learned [parent, child].

    Whole `groups` [sequence] are drawn, and `learn` gets the positions of their sequences.
    """
    if not (isinstance(samples, Integral) and samples > 0):
        raise DataError(f"n_samples is {samples!r}. Give a positive whole number.")
    rng, count = np.random.default_rng(seed), groups.max() + 1
    found = []
    for done in range(1, samples + 1):
        # A sequence counts once however often it is drawn: copies would pass for real differences in rates.
        drawn = np.isin(groups, rng.integers(count, size=count))
        found.append(adjacency(learn(np.flatnonzero(drawn))))
        progress.report("Bootstrap samples", done, samples)
    shares: np.ndarray = np.mean(found, axis=0)
    return shares
