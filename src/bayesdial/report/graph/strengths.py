"""How much each arc matters, from the fitted model alone."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy

if TYPE_CHECKING:
    from bayesdial.directional.estimators.mixture import DirectionalMixture
    from bayesdial.sequences.estimators.base import SequenceModel

Strengths = dict[tuple[str, str], float]
_DRAWS = 2000


def likelihood_gains(model: "SequenceModel") -> Strengths:
    """The maximised training log-likelihood that each arc adds, a sequence. Empty if there are no counts."""
    network, counts = model.network_, model._counts
    if counts is None:
        return {}
    schema, gains = network.schema, {}
    for child, members in enumerate(network.graph):
        parents, size = sorted(members), schema.sizes[child]
        labels = [parent for parent in parents if parent in schema.label_nodes]
        gain = dict.fromkeys(parents, 0.0)
        if child in schema.feature_nodes:
            moves = counts.moves[child]
            jumps = moves.jumps.reshape(*schema.shape(parents), size, size)
            time = moves.time.reshape(*schema.shape(parents), size, 1)
            gain |= zip(parents, _gains(jumps, time, len(parents)), strict=True)
        if child in schema.label_nodes or model.initial_state:
            cases = counts.firsts[child].reshape(*schema.shape(labels), size)
            for label, more in zip(
                labels, _gains(cases, cases.sum(-1, keepdims=True), len(labels)), strict=True
            ):
                gain[label] += more
        for parent, value in gain.items():
            gains[schema.names[parent], schema.names[child]] = max(value, 0.0) / max(model.n_sequences_, 1)
    return gains


def _gains(events: np.ndarray, exposure: np.ndarray, n_parents: int) -> list[float]:
    """What Σ M·log(M/T) loses when each of the leading axes is summed out."""

    def best(events: np.ndarray, exposure: np.ndarray) -> float:
        return float(xlogy(events, events / np.where(exposure > 0, exposure, 1)).sum())

    whole = best(events, exposure)
    return [whole - best(events.sum(axis), exposure.sum(axis)) for axis in range(n_parents)]


def effect_sizes(mixture: "DirectionalMixture") -> Strengths:
    """The standard deviation of a parent's term in its child's mean, over that of the child's noise.

    It is the root mean square over the clusters, by their weights, from seeded draws.
    """
    from bayesdial.directional.model.sampling import draw_cluster

    network, names, rng = mixture.fitted_.network, list(mixture.parents_), np.random.default_rng(0)
    slots = network.layout.slots_of
    squares = {(p, child): 0.0 for child, parents in enumerate(network.structure.graph) for p in parents}
    for k, weight in enumerate(network.weights):
        covariance = np.cov(draw_cluster(network, k, _DRAWS, rng).T)
        for parent, child in squares:
            slopes = network.coefficients[k][np.ix_(slots[child], slots[parent])]
            variance = np.trace(slopes @ covariance[np.ix_(slots[parent], slots[parent])] @ slopes.T)
            squares[parent, child] += weight * variance * network.precisions[k, child]
    return {(names[p], names[c]): float(np.sqrt(max(square, 0))) for (p, c), square in squares.items()}
