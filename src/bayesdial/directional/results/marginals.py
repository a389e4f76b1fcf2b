"""The density of one angle, whatever the other columns hold."""

import numpy as np

from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster

_DRAWS = 1000


def angle_densities(network: MixtureNetwork, node: int, radians: np.ndarray) -> np.ndarray:
    """Return (clusters, angles): the density per radian at each of the (angles,) `radians`.

    It is exact for a node with no parents, and otherwise averaged over draws of them.
    """
    rng = np.random.default_rng(0)
    kind, angle = network.structure.kinds[node], network.structure.nodes[node]
    slots = kind.encode(angle.column, radians * angle.column.scale)
    densities = []
    for cluster in range(network.n_clusters):
        rows = draw_cluster(network, cluster, _DRAWS if angle.parents else 1, rng)
        by_draw = kind.log_density(network.local(node, cluster), rows[:, None, angle.design], slots)
        densities.append(np.exp(by_draw).mean(axis=0))
    return np.array(densities)
