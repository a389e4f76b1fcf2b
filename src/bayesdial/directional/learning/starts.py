"""Starting points: k-means on encoded rows (where 359° is next to 0°), or a fit with one cluster split."""

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate, estimate_parameters
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.em.partitions import k_means

_SOFTNESS = 0.01
_HALF_MEAN = (2 / np.pi) ** 0.5  # of a standard normal's upper half


def starting_moments(
    rows: np.ndarray, weights: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (clusters, width, width): Σ w F Fᵀ for a softened k-means partition.

    `rows` is (rows, width) with no gaps, and `weights` is (rows,).
    """
    groups = k_means(rows, weights, n_clusters, rng)
    scaled = rows * np.sqrt(weights)[:, None]
    own = np.array([members.T @ members for members in (scaled[groups == k] for k in range(n_clusters))])
    softened: np.ndarray = (1 - _SOFTNESS) * own + _SOFTNESS * own.mean(axis=0)
    return softened


def split_cluster(fit: EMResult, k: int) -> MixtureNetwork:
    """Cut cluster k in two across its longest axis. The halves' moments add up to its own."""
    clusters = np.array([*range(fit.network.n_clusters), k])
    moments, mean = fit.expectation.sums.moments[clusters], fit.expectation.mean_moments[k, 0]
    # Each column is measured against its detail, or a far cluster would hide the gap between near ones.
    structure, layout = fit.network.structure, fit.network.layout
    units = np.concatenate([[1], np.repeat(layout.details, layout.n_slots)])
    covariance = (fit.expectation.mean_moments[k] - np.outer(mean, mean)) / np.outer(units, units)
    variances, axes = np.linalg.eigh(covariance)
    shift = np.outer(mean, _HALF_MEAN * np.sqrt(max(variances[-1], 0)) * axes[:, -1] * units)
    change = fit.expectation.counts[k] * (shift + shift.T)
    moments[k], moments[-1] = (moments[k] + change) / 2, (moments[k] - change) / 2
    # The halves must differ, so they take a fresh guess wherever a kind's guess is close to its fit.
    parameters, guesses = (
        fit.network.parameters.of_clusters(clusters),
        estimate_parameters(structure, moments),
    )
    halves = [k, -1]
    for kind, node in zip(structure.kinds, structure.nodes, strict=True):
        if kind.scored_quickly:
            parameters.coefficients[halves, node.slots] = guesses.coefficients[halves, node.slots]
            parameters.precisions[halves, node.index] = guesses.precisions[halves, node.index]
            parameters.extras[halves, node.index] = guesses.extras[halves, node.index]
    return estimate(structure, moments, parameters)
