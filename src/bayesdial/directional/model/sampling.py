"""Draw encoded rows from a network."""

import numpy as np

from bayesdial.directional.model.kernels import GAUSSIAN, VON_MISES
from bayesdial.directional.model.network import MixtureNetwork


def draw_cluster(network: MixtureNetwork, k: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """Draw n rows from cluster k, parents first."""
    structure, layout = network.structure, network.layout
    columns = np.ones((layout.width, n))
    for node in structure.order.tolist():
        slots, design = layout.slots_of[node], layout.design(structure.graph[node])
        mean = network.coefficients[k][np.ix_(slots, design)] @ columns[design]
        precision = network.precisions[k, node]
        if structure.kinds[node] == GAUSSIAN:
            columns[slots] = mean + rng.standard_normal(n) / np.sqrt(precision)
            continue
        if structure.kinds[node] == VON_MISES:
            angles = np.arctan2(mean[1], mean[0]) + rng.vonmises(0, precision, n)
        else:
            east, north = mean + rng.standard_normal((2, n))
            angles = np.arctan2(north, east)
        columns[slots] = np.cos(angles), np.sin(angles)
    return np.ascontiguousarray(columns.T)


def draw(network: MixtureNetwork, clusters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw a row from each of the listed clusters."""
    rows = np.empty((len(clusters), network.layout.width))
    for k in range(network.n_clusters):
        members = clusters == k
        rows[members] = draw_cluster(network, k, int(members.sum()), rng)
    return rows
