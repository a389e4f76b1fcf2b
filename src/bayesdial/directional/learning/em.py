"""Expectation-maximisation for a fixed structure."""

import math
from dataclasses import dataclass

import numpy as np

from bayesdial.directional.learning.source import Expectation, Source
from bayesdial.directional.model.kernels import VON_MISES
from bayesdial.directional.model.network import MixtureNetwork, Structure
from bayesdial.directional.nodes import von_mises
from bayesdial.directional.nodes.projected_normal import newton_step
from bayesdial.directional.nodes.regression import regress

# Shares of a Newton step to try in turn. With none of it, the rest of the M-step cannot lose.
_STEP_SHARES = (1.0, 0.25, 0.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A network with its own E-step."""

    network: MixtureNetwork
    expectation: Expectation
    n_rows: int
    n_iter: int = 0
    converged: bool = False

    @property
    def bic(self) -> float:
        """v log N - 2L, so that lower is better."""
        return self.network.n_parameters * math.log(self.n_rows) - 2 * self.expectation.log_likelihood


def estimate(
    structure: Structure, moments: np.ndarray, projected: np.ndarray | None = None
) -> MixtureNetwork:
    """Fit all that has a closed form, from each cluster's Σ w F Fᵀ.

    Projected normals take their rows of the coefficients `projected`, or else resemble a von Mises fit.
    """
    layout, counts = structure.layout, moments[:, 0, 0]
    means, (designs, sizes) = moments / counts[:, None, None], structure.designs
    coefficients, precisions = np.zeros(moments.shape), np.ones((len(counts), layout.n_nodes))

    linear = layout.linear
    slots = layout.slots[linear]
    coefficients[:, slots], residuals = regress(means, slots, designs[linear], sizes[linear])
    precisions[:, linear] = 1 / np.maximum(residuals, layout.least_variance[linear])

    angles = layout.angles if projected is None else structure.von_mises
    if angles.size:
        slots, is_root = layout.slots[angles], structure.kinds[angles] == VON_MISES
        resultants = means[:, 0, slots] + 1j * means[:, 0, slots + 1]
        direction, kappa, _ = von_mises.fit(resultants, layout.most_concentration[angles])
        length = np.where(is_root, 1.0, np.sqrt(kappa))
        coefficients[:, slots, 0] = length * np.cos(direction)
        coefficients[:, slots + 1, 0] = length * np.sin(direction)
        precisions[:, angles] = np.where(is_root, kappa, 1.0)
    if projected is not None:
        for slot in layout.slots[structure.projected].tolist():
            coefficients[:, slot : slot + 2] = projected[:, slot : slot + 2]
    return MixtureNetwork(structure, counts / counts.sum(), coefficients, precisions)


def maximise(network: MixtureNetwork, expectation: Expectation, step_share: float = 1.0) -> MixtureNetwork:
    """The M-step. Projected normals take a share of one Newton step."""
    structure, (moments, pulls, curvatures) = network.structure, expectation.sums
    coefficients, nodes = network.coefficients, structure.projected
    if nodes.size and step_share:
        coefficients, (designs, sizes) = coefficients.copy(), structure.designs
        designs = designs[nodes, : pulls.shape[2] // 2]
        real = np.arange(designs.shape[1]) < sizes[nodes, None]
        own = structure.layout.slots[nodes, None, None] + np.arange(2)
        current = coefficients[:, own, designs[:, :, None]] * real[:, :, None]
        gram = moments[:, designs[:, :, None], designs[:, None, :]] * (real[:, :, None] & real[:, None, :])
        steps, _ = newton_step(current, gram, pulls, curvatures, structure.layout.most_concentration[nodes])
        node, term = np.nonzero(real)
        coefficients[:, own[node, 0], designs[node, term, None]] += step_share * steps[:, node, term]
    return estimate(structure, moments, coefficients)


def without_tiny_clusters(source: Source, network: MixtureNetwork) -> tuple[MixtureNetwork, Expectation]:
    """Run an E-step, first dropping any cluster with too few rows for its largest regression."""
    least = network.structure.designs[1].max() + 2
    while (expectation := source.expect(network)).counts.min() < least and network.n_clusters > 1:
        # One at a time, because its rows may be enough to save another.
        network = network.without(int(expectation.counts.argmin()))
    return network, expectation


def run_em(source: Source, start: MixtureNetwork, tol: float, max_iter: int) -> Fit:
    """Alternate until the log-likelihood a row rises by less than `tol`."""
    network, expectation = without_tiny_clusters(source, start)
    for iteration in range(1, max_iter + 1):
        for share in _STEP_SHARES if network.structure.projected.size else _STEP_SHARES[:1]:
            trial, outcome = without_tiny_clusters(source, maximise(network, expectation, share))
            gain = outcome.log_likelihood - expectation.log_likelihood
            dropped = trial.n_clusters < network.n_clusters
            # Round-off, or the error of drawn missing values, can also turn a last small gain into a loss.
            if gain >= 0 or dropped:
                network, expectation = trial, outcome
                break
        if gain < tol * source.n_rows and not dropped:
            return Fit(network, expectation, source.n_rows, iteration, converged=True)
    return Fit(network, expectation, source.n_rows, max_iter)
