"""A mixture's graph, and how much each of its arcs matters."""

import numpy as np
import polars as pl

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster
from bayesdial.directional.results.fitted import FittedMixture
from bayesdial.report.graph.diagram import BOOTSTRAP, Diagram, Measure, Strengths, bootstrap_shares

EFFECT = Measure(
    "effect size", "how far the parent moves the child's mean, in standard deviations of the child's noise"
)
_DRAWS = 2000


def mixture_diagram(mixture: DirectionalMixture, strength: pl.DataFrame | None = None) -> Diagram:
    """The arcs' strengths are those of the table `strength`, or else their effect sizes."""
    parents, kinds = mixture.parents_, dict(mixture.node_kinds_)
    if strength is not None:
        return Diagram.of(parents, kinds, BOOTSTRAP, bootstrap_shares(strength, parents))
    return Diagram.of(parents, kinds, EFFECT, effect_sizes(mixture.fitted_))


def effect_sizes(fitted: FittedMixture) -> Strengths:
    """The standard deviation of a parent's term in its child's mean, over that of the child's noise.

    It is the root mean square over the clusters, by their weights, from seeded draws.
    """
    network, names, rng = fitted.network, fitted.encoding.names, np.random.default_rng(0)
    slots = network.layout.slots_of
    squares = {(p, child): 0.0 for child, parents in enumerate(network.structure.graph) for p in parents}
    for k, weight in enumerate(network.weights):
        rows = draw_cluster(network, k, _DRAWS, rng)
        covariance = np.cov(rows.T)
        for parent, child in squares:
            if network.layout.columns[child].levels:
                squares[parent, child] += weight * _loss_on_shuffling(network, k, rows, parent, child)
                continue
            slopes = network.coefficients[k][np.ix_(slots[child], slots[parent])]
            variance = np.trace(slopes @ covariance[np.ix_(slots[parent], slots[parent])] @ slopes.T)
            squares[parent, child] += weight * variance * network.precisions[k, child]
    return {(names[p], names[c]): float(np.sqrt(max(square, 0))) for (p, c), square in squares.items()}


def _loss_on_shuffling(network: MixtureNetwork, k: int, rows: np.ndarray, parent: int, child: int) -> float:
    """The log density that a child loses when its parent is shuffled among (rows, width) draws.

    For a Gaussian that is the squared effect size, so it serves for a category, which has no mean.
    """
    structure, shuffled = network.structure, rows.copy()
    node, slots = structure.nodes[child], structure.nodes[parent].slots
    shuffled[:, slots] = np.roll(rows[:, slots], 1, axis=0)
    before, after = (
        structure.kinds[child].log_density(network.local(child, k), own[:, node.design], own[:, node.slots])
        for own in (rows, shuffled)
    )
    return float((before - after).mean())
