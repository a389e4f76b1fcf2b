"""How far the clusters are from the whole table, column by column."""

import numpy as np

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.results.marginals import level_shares


def departures(
    network: MixtureNetwork, encoding: TableEncoding, means: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """(clusters, columns): how far a cluster's mean is from the overall one, in overall standard deviations.

    An angle is taken as a point on the unit circle, and a category as the indicators of its levels.
    """
    means, variances = as_points(encoding, means, spreads)
    gaps = means - network.weights @ means
    overall_variance = network.weights @ (variances + np.abs(gaps) ** 2)
    distances = np.asarray(np.abs(gaps) / np.sqrt(np.maximum(overall_variance, 1e-300)))
    for node, column in enumerate(encoding.columns):
        if column.levels:
            shares = level_shares(network, node)
            overall = network.weights @ shares
            distances[:, node] = np.sqrt(((shares - overall) ** 2).sum(axis=1) / (overall @ (1 - overall)))
    return distances


def as_points(
    encoding: TableEncoding, means: np.ndarray, spreads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances as (clusters, columns); for an angle, those of its point in the complex plane."""
    scales, circular = encoding.scales, encoding.layout.circular
    lengths = np.exp(-((spreads / scales) ** 2) / 2)
    means = np.where(circular, lengths * np.exp(1j * means / scales), means)
    return means, np.where(circular, 1 - lengths**2, spreads**2)
