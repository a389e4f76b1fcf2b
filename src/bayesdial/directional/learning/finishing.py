"""The steps of a mixture's EM, with the jumps that take it to its limit sooner."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from bayesdial.directional.learning.em import EMResult, em_step, has_tiny_cluster, maximise
from bayesdial.directional.learning.source import Expectation, RowSource
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.nodes.parameters import NetworkParameters


@dataclass(frozen=True, eq=False)
class MixtureSteps:
    """A mixture's EM, as `converge` takes it."""

    source: RowSource

    def step(self, state: EMResult) -> EMResult:
        return em_step(self.source, state)

    def objective(self, state: EMResult) -> float:
        return state.expectation.objective

    def vector(self, state: EMResult) -> np.ndarray:
        return np.concatenate([part.ravel() for part in _unbounded(state.network, state.expectation)])

    def step_from(self, vector: np.ndarray, like: EMResult) -> EMResult | None:
        # A jump may land anywhere. What is not finite there is refused, so it needs no warning.
        with np.errstate(all="ignore"):
            network = _network_at(vector, like)
            if not _is_possible(network, like.expectation):
                return None
            expectation = self.source.expect(network)
            if not np.isfinite(expectation.log_likelihood) or has_tiny_cluster(network, expectation):
                return None
            network = maximise(network, expectation)
            expectation = self.source.expect(network)
        if has_tiny_cluster(network, expectation):
            return None
        return replace(like, network=network, expectation=expectation)


def _unbounded(network: MixtureNetwork, expectation: Expectation) -> list[np.ndarray]:
    """Rates go by their roots, since the logarithm of one that tends to 0 would lead every jump astray."""
    coefficients, precisions, extras = network.parameters
    roots = np.sqrt(network.chain.rates * _mean_step(expectation)) if network.chain else np.empty(0)
    return [np.log(network.weights), coefficients, np.log(precisions), extras, roots]


def _mean_step(expectation: Expectation) -> float:
    """The time that a row takes, which frees a jump from the unit of time."""
    assert expectation.chain_counts is not None
    return float(expectation.chain_counts.time.sum() / expectation.counts.sum()) or 1.0


def _network_at(vector: np.ndarray, like: EMResult) -> MixtureNetwork:
    parts, chain = _unbounded(like.network, like.expectation), like.network.chain
    pieces = np.split(vector, np.cumsum([part.size for part in parts])[:-1])
    log_weights, coefficients, log_precisions, extras, roots = (
        piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)
    )
    parameters = NetworkParameters(coefficients, np.exp(log_precisions), extras)
    if chain:
        chain = replace(chain, rates=roots**2 / _mean_step(like.expectation))
    return MixtureNetwork(like.network.structure, softmax(log_weights), parameters, chain)


def _is_possible(network: MixtureNetwork, expectation: Expectation) -> bool:
    """Only iterative kinds are asked: the step after a jump estimates the others afresh."""
    return all(np.isfinite(part).all() for part in _unbounded(network, expectation)) and all(
        kind.is_possible(network.local(node, cluster))
        for node, kind in enumerate(network.structure.kinds)
        if kind.iterative
        for cluster in range(network.n_clusters)
    )
