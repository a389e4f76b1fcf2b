"""Expectation-maximisation for a fixed structure."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesdial.directional.learning.source import Expectation, RowSource
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.parameters import NetworkParameters

# Shares of an iterative kind's step to try in turn. With none of it, the rest of the M-step cannot lose.
_STEP_SHARES = (1.0, 0.25, 0.0)
_FIRST = np.array([0])


@dataclass(frozen=True, eq=False)
class EMResult:
    """A network with its own E-step, and how EM came to it."""

    network: MixtureNetwork
    expectation: Expectation
    total_weight: float  # of the rows
    n_iter: int = 0
    converged: bool = False

    @property
    def n_clusters(self) -> int:
        return self.network.n_clusters

    @property
    def shares(self) -> np.ndarray:
        return self.network.weights

    @property
    def objective(self) -> float:
        return self.expectation.objective

    @property
    def bic(self) -> float:
        """Parameters × log(rows) - 2 × log-likelihood, so that lower is better."""
        return self.network.n_parameters * math.log(self.total_weight) - 2 * self.expectation.log_likelihood


def estimate_parameters(
    structure: Structure, moment_sums: np.ndarray, current: NetworkParameters | None = None
) -> NetworkParameters:
    """Fit all that has a closed form, from the (clusters, width, width) sums Σ w F Fᵀ.

    Nodes of iterative kinds keep their `current` parameters, or else take a first guess.
    """
    counts = moment_sums[:, 0, 0]
    moments = moment_sums / counts[:, None, None]
    parameters = structure.blank_parameters(len(counts))
    for kind, batch in structure.batches:
        if kind.iterative and current is not None:
            for index in batch.indices.tolist():
                parameters.copy_node(structure.nodes[index], current)
        else:
            kind.estimate(batch, moments, parameters)
    if structure.shared and len(counts) > 1:
        first = None if current is None else current.of_clusters(_FIRST)
        _share(structure, estimate_parameters(structure, _pooled(moment_sums), first), parameters)
    return parameters


def estimate(
    structure: Structure, moment_sums: np.ndarray, current: NetworkParameters | None = None
) -> MixtureNetwork:
    """Return a network with the clusters' weights and `estimate_parameters`."""
    counts = moment_sums[:, 0, 0]
    return MixtureNetwork(
        structure, counts / counts.sum(), estimate_parameters(structure, moment_sums, current)
    )


def maximise(network: MixtureNetwork, expectation: Expectation, step_share: float = 1.0) -> MixtureNetwork:
    """The M-step. Nodes of iterative kinds take a share of one step."""
    structure, sums = network.structure, expectation.sums
    parameters = estimate_parameters(structure, sums.moments, network.parameters)
    for kind, batch in structure.batches:
        if kind.iterative and step_share > 0:
            kind.improve(batch, sums.moments, sums.by_kind[kind.name], step_share, parameters)
    if structure.shared and structure.is_iterative and network.n_clusters > 1:
        by_kind = {name: tuple(map(_pooled, arrays)) for name, arrays in sums.by_kind.items()}
        whole = replace(expectation, sums=WeightedSums(_pooled(sums.moments), by_kind))
        _share(structure, maximise(network.select(_FIRST), whole, step_share).parameters, parameters)
    return MixtureNetwork(structure, expectation.shares, parameters, expectation.best_chain)


def _pooled(sums: np.ndarray) -> np.ndarray:
    """Add up (clusters, ...) sums, as those of a single cluster."""
    total: np.ndarray = sums.sum(axis=0, keepdims=True)
    return total


def _share(structure: Structure, pooled: NetworkParameters, out: NetworkParameters) -> None:
    """Give every cluster the shared nodes' parameters, from those of a single cluster."""
    for node in structure.shared:
        out.copy_node(structure.nodes[node], pooled)


def has_tiny_cluster(network: MixtureNetwork, expectation: Expectation) -> bool:
    """Whether one of several clusters has too few rows for its largest regression."""
    fewest = expectation.counts.min() - expectation.borrowed_rows
    return network.n_clusters > 1 and bool(fewest < network.structure.longest_design + 2)


def without_tiny_clusters(source: RowSource, network: MixtureNetwork) -> tuple[MixtureNetwork, Expectation]:
    """Run an E-step, first dropping any tiny cluster."""
    expectation = source.expect(network)
    while has_tiny_cluster(network, expectation):
        # One at a time, because its rows may be enough to save another.
        network = network.without(int(expectation.counts.argmin()))
        expectation = source.expect(network)
    return network, expectation


def em_step(source: RowSource, fit: EMResult) -> EMResult:
    """An M-step and an E-step. Return the fit as it is if they would lose."""
    network, expectation = fit.network, fit.expectation
    for share in _STEP_SHARES if network.structure.is_iterative else _STEP_SHARES[:1]:
        trial, outcome = without_tiny_clusters(source, maximise(network, expectation, share))
        # Round-off, or the error of drawn missing values, can also turn a last small gain into a loss.
        if outcome.objective >= expectation.objective or trial.n_clusters < network.n_clusters:
            return EMResult(trial, outcome, source.total_weight)
    return fit
