"""The von Mises node: an angle with no parents, in forms that hold for any concentration.

Its coefficients are its mean direction as a unit vector, and its precision is the concentration κ.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import i0e, i1e, ndtr

from bayesdial.directional.nodes import kernels
from bayesdial.directional.nodes.interface import ParameterRow, QuadraticKind
from bayesdial.directional.nodes.layout import Layout, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData
from bayesdial.directional.nodes.slots import AngleKind, unit_vectors

_NEWTON_STEPS = 5


class VonMisesKind(AngleKind, QuadraticKind):
    name = "von-mises"
    takes_parents = False
    wider_kind = "projected-normal"
    kernel_code = kernels.VON_MISES

    def log_peak(self, precisions: np.ndarray) -> np.ndarray:
        return log_peak(precisions)

    def root_moments(self, local: LocalParameters) -> tuple[np.ndarray, np.ndarray]:
        kappa, direction = local.precision, local.coefficients[:, 0]
        length = float(resultant_length(np.asarray(kappa)))
        variance_across = length / kappa if kappa > 0 else 0.5
        variance_along = 1 - variance_across - length**2
        along = np.outer(direction, direction)
        return length * direction, variance_along * along + variance_across * (np.eye(2) - along)

    def root_bhattacharyya(self, first: LocalParameters, second: LocalParameters) -> float:
        one, other = (local.precision * local.coefficients[:, 0] for local in (first, second))
        of_one, of_other, of_middle = log_i0(np.linalg.norm([one, other, (one + other) / 2], axis=1))
        return float((of_one + of_other) / 2 - of_middle)

    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return unit_vectors(_mean_direction(local) + rng.vonmises(0, local.precision, len(design)))

    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw from a wrapped Cauchy of about the same width, which has a simple quantile function."""
        width = 1 / np.sqrt(1 + 2 * local.precision)
        cauchy = np.tan(np.pi * (ndtr(normals[:, 0]) - 0.5))
        turns = 2 * np.arctan(width * cauchy)
        densities = (1 + (width * cauchy) ** 2) / (2 * np.pi * width * (1 + cauchy**2))
        return unit_vectors(_mean_direction(local) + turns), np.log(densities)

    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        return np.full(len(batch.sizes), 2)

    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        direction, kappa, _ = fit_angles(batch.layout, batch.indices, moments[:, 0])
        slots = batch.first_slots
        out.coefficients[:, slots, 0] = np.cos(direction)
        out.coefficients[:, slots + 1, 0] = np.sin(direction)
        out.precisions[:, batch.indices] = kappa

    def scorer(self, data: SearchData) -> ParentScorer:
        return VonMisesScorer(data)

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        yield "mean_direction", None, self.decode(local.node.column, local.coefficients.T)[0]
        yield "concentration", None, local.precision

    def is_possible(self, local: LocalParameters) -> bool:
        return bool(local.precision >= 0 and np.isclose((local.coefficients**2).sum(), 1))


class VonMisesScorer(ParentScorer):
    def __init__(self, data: SearchData) -> None:
        super().__init__(data)
        self._as_roots = root_log_likelihoods(data.layout, data.moments[:, 0], data.counts)

    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        return np.where(batch.sizes == 1, self._as_roots[batch.indices], -np.inf)


def root_log_likelihoods(layout: Layout, mean_rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return (nodes,): each angle's log-likelihood as a von Mises node, and NaN for the other columns.

    `mean_rows` is (clusters, width), the mean encoded row, and `counts` is (clusters,).
    """
    angles = np.flatnonzero(layout.circular)
    _, _, per_row = fit_angles(layout, angles, mean_rows)
    totals = np.full(layout.n_nodes, np.nan)
    totals[angles] = counts @ per_row
    return totals


def fit_angles(
    layout: Layout, angles: np.ndarray, mean_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`fit` these nodes to (clusters, width) mean encoded rows. Each result is (clusters, angles)."""
    slots = layout.first_slots[angles]
    return fit(mean_rows[:, slots] + 1j * mean_rows[:, slots + 1], layout.most_concentration[angles])


def log_i0(kappa: np.ndarray) -> np.ndarray:
    """The logarithm of the Bessel function I0, which would itself overflow."""
    logs: np.ndarray = kappa + np.log(i0e(kappa))
    return logs


def log_peak(kappa: np.ndarray) -> np.ndarray:
    """The log density at the mean direction."""
    peaks: np.ndarray = -np.log(2 * np.pi * i0e(kappa))
    return peaks


def resultant_length(kappa: np.ndarray) -> np.ndarray:
    """A(κ) = I1(κ) / I0(κ), the expected cosine of the distance from the mean direction."""
    lengths: np.ndarray = i1e(kappa) / i0e(kappa)
    return lengths


def concentration(length: np.ndarray) -> np.ndarray:
    """Invert `resultant_length`. A length of 1 or more gives a vast but finite value."""
    middle = np.clip(length, 1e-8, 1 - 1e-4)
    kappa = middle * (2 - middle**2) / (1 - middle**2)
    for _ in range(_NEWTON_STEPS):
        reached = resultant_length(kappa)
        kappa = kappa - (reached - middle) / (1 - reached / kappa - reached**2)
    # Series take over at both ends, where Newton's method loses its digits.
    gap = np.maximum(1 - length, 1e-300)
    kappa = np.where(gap < 1e-4, 0.5 / gap + 0.25 + 0.375 * gap, kappa)
    concentrations: np.ndarray = np.where(length < 1e-8, 2 * length, kappa)
    return concentrations


def fit(resultant: np.ndarray, cap: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean direction, κ and the log-likelihood per row, from the mean of exp(iy)."""
    length = np.abs(resultant)
    kappa = np.minimum(concentration(length), cap)
    return np.angle(resultant), kappa, kappa * (length - 1) + log_peak(kappa)


def _mean_direction(local: LocalParameters) -> float:
    cosine, sine = local.coefficients[:, 0]
    return float(np.arctan2(sine, cosine))
