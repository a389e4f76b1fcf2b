"""The density of one angle, whatever the other columns hold."""

import numpy as np
from scipy.special import i0e, ndtr

from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster

_DRAWS = 1000


def angle_densities(network: MixtureNetwork, node: int, turn: np.ndarray) -> np.ndarray:
    """Each cluster's density of an angle, per radian: exact, or averaged over draws of its parents."""
    rng = np.random.default_rng(0)
    slots, directions = network.layout.slots_of[node], np.array([np.cos(turn), np.sin(turn)])
    densities = []
    for k in range(network.n_clusters):
        rows = draw_cluster(network, k, _DRAWS if network.structure.graph[node] else 1, rng)
        means = rows @ network.coefficients[k, slots].T
        ahead = means @ directions
        if node in network.structure.von_mises:
            kappa = network.precisions[k, node]
            density = np.exp(kappa * (ahead - 1)) / (2 * np.pi * i0e(kappa))
        else:
            squares = (means**2).sum(1, keepdims=True)
            spike = ahead * ndtr(ahead) * np.exp((ahead**2 - squares) / 2) / np.sqrt(2 * np.pi)
            density = np.maximum(np.exp(-squares / 2) / (2 * np.pi) + spike, 0)
        densities.append(density.mean(0))
    return np.array(densities)
