"""The von Mises distribution, in forms that hold for any concentration. Angles are in radians."""

import numpy as np
from scipy.special import i0e, i1e

_NEWTON_STEPS = 5


def log_i0(kappa: np.ndarray) -> np.ndarray:
    return kappa + np.log(i0e(kappa))


def log_peak(kappa: np.ndarray) -> np.ndarray:
    """The log density at the mean direction."""
    return -np.log(2 * np.pi * i0e(kappa))


def resultant_length(kappa: np.ndarray) -> np.ndarray:
    """A(κ) = I1(κ) / I0(κ), the expected cosine of the distance from the mean direction."""
    return i1e(kappa) / i0e(kappa)


def concentration(length: np.ndarray) -> np.ndarray:
    """Invert `resultant_length`. A length of 1 or more gives a vast but finite value."""
    middle = np.clip(length, 1e-8, 1 - 1e-4)
    kappa = middle * (2 - middle**2) / (1 - middle**2)
    for _ in range(_NEWTON_STEPS):
        reached = resultant_length(kappa)
        kappa = kappa - (reached - middle) / (1 - reached / kappa - reached**2)
    gap = np.maximum(1 - length, 1e-300)
    return np.where(length < 1e-8, 2 * length, np.where(gap < 1e-4, 0.5 / gap + 0.25 + 0.375 * gap, kappa))


def fit(resultant: np.ndarray, cap: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean direction, κ and the log-likelihood a row, from the mean of exp(iy)."""
    length = np.abs(resultant)
    kappa = np.minimum(concentration(length), cap)
    return np.angle(resultant), kappa, kappa * (length - 1) + log_peak(kappa)


def bhattacharyya(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between distributions that are each given as κ exp(iμ)."""
    return (log_i0(np.abs(first)) + log_i0(np.abs(second))) / 2 - log_i0(np.abs(first + second) / 2)
