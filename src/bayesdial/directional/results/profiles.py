"""Each cluster's mean and spread in every column."""

import numpy as np

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.drawn_gaps import even_normals
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster

_DRAWS = 1 << 14


def means_and_spreads(
    network: MixtureNetwork, encoding: TableEncoding, moments: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return (clusters, columns) means and standard deviations, of the rows that the network gives.

    They are those of the training rows' (clusters, width, width) moments, which a fit reproduces. That
    fails for a transformed column and for the numbers that depend on one, which are integrated instead.
    """
    means, spreads = encoding.means_and_spreads(moments)
    structure, layout = network.structure, network.layout
    downstream = structure.ancestry @ layout.transformed & ~layout.circular
    integrated = np.flatnonzero(layout.transformed | downstream).tolist()
    for cluster in range(network.n_clusters if integrated else 0):
        rows = draw_cluster(network, cluster, _DRAWS, np.random.default_rng(0))
        for index in integrated:
            kind, node, local = structure.kinds[index], structure.nodes[index], network.local(index, cluster)
            design, normals = rows[:, node.design], even_normals(int(layout.n_slots[index]), _DRAWS)
            own, log_chances = kind.fill_gaps(local, design, normals)
            weights = np.exp(kind.log_density(local, design, own) - log_chances)
            values = kind.decode(node.column, own)
            means[cluster, index] = mean = np.average(values, weights=weights)
            spreads[cluster, index] = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return means, spreads
