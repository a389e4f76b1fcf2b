"""Draw encoded rows from a network."""

import numpy as np

from bayesdial.directional.model.network import MixtureNetwork


def draw_cluster(network: MixtureNetwork, cluster: int, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw (rows, width) encoded rows from one cluster, parents first."""
    structure = network.structure
    rows = np.ones((n_rows, network.layout.width), order="F")
    for index in structure.order:
        node, local = structure.nodes[index], network.local(index, cluster)
        rows[:, node.slots] = structure.kinds[index].sample(local, rows[:, node.design], rng)
    return np.ascontiguousarray(rows)


def draw(network: MixtureNetwork, clusters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw (rows, width) encoded rows, one from each of the (rows,) clusters."""
    rows = np.empty((len(clusters), network.layout.width))
    for cluster in range(network.n_clusters):
        members = clusters == cluster
        rows[members] = draw_cluster(network, cluster, int(members.sum()), rng)
    return rows
