"""A first partition of the data, for EM to start from."""

import numpy as np

_LLOYD_STEPS = 10


def k_means(rows: np.ndarray, weights: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's group (rows,). `rows` is (rows, width) and begins with a column of ones."""
    centres = _spread_centres(rows, weights, n_clusters, rng)
    for _ in range(_LLOYD_STEPS):
        distances = (centres**2).sum(axis=1) - 2 * rows @ centres.T
        # Rounded data has exact ties, which round-off must not settle.
        groups = (distances <= distances.min(axis=1, keepdims=True) + 1e-9).argmax(axis=1)
        totals = np.where(groups == np.arange(n_clusters)[:, None], weights, 0) @ rows
        # A row begins with 1, so a total begins with the group's weight.
        used = totals[:, 0] > 0
        centres[used] = totals[used] / totals[used, :1]
    return np.asarray(groups)


def _spread_centres(
    rows: np.ndarray, weights: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """k-means++: draw rows as centres, each in proportion to weight × squared distance from the others."""
    centres, nearest = [], np.full(len(rows), np.inf)
    odds = weights
    for _ in range(n_clusters):
        centres.append(rows[rng.choice(len(rows), p=odds / odds.sum())])
        nearest = np.minimum(nearest, ((rows - centres[-1]) ** 2).sum(axis=1))
        odds = weights * (nearest + 1e-12)
    return np.array(centres)
