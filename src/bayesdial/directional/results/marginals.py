"""The distribution of one column, whatever the other columns hold."""

import numpy as np

from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster

_DRAWS = 1000


def level_shares(network: MixtureNetwork, node: int) -> np.ndarray:
    """Return (clusters, levels): the probabilities of a category, averaged over draws of its parents."""
    return _densities(network, node, network.layout.columns[node].level_values)


def angle_densities(network: MixtureNetwork, node: int, radians: np.ndarray) -> np.ndarray:
    """Return (clusters, angles): the density per radian at each of the (angles,) `radians`.

    It is exact for a node with no parents, and otherwise averaged over draws of them.
    """
    return _densities(network, node, radians * network.layout.columns[node].scale)


def _densities(network: MixtureNetwork, node: int, values: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    kind, own = network.structure.kinds[node], network.structure.nodes[node]
    slots = kind.encode(own.column, values)
    densities = []
    for cluster in range(network.n_clusters):
        rows = draw_cluster(network, cluster, _DRAWS if own.parents else 1, rng)
        by_draw = kind.log_density(network.local(node, cluster), rows[:, None, own.design], slots)
        densities.append(np.exp(by_draw).mean(axis=0))
    return np.array(densities)
