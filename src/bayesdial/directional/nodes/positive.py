"""The positive node: a gamma whose log-mean is linear in its design, and perhaps a mass at 0.

Its slot is the standardised logarithm. Its precision is the gamma's shape times the square of the column's
scale, which is about the inverse variance of that slot, as for a Gaussian.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import digamma, gammainccinv, gammaincinv, gammaln, ndtr, zeta

from bayesdial.directional.nodes import kernels
from bayesdial.directional.nodes.interface import ParameterRow, regression_rows
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.masses import InsideRows, KindWithMasses
from bayesdial.directional.nodes.parameters import LocalParameters

_NEWTON_STEPS = 2
_LARGE_SHAPE = 1e3  # past which series take over, since the exact forms lose their digits
_KNOTS = np.linspace(-6, 6, 385)  # standard normals, between whose gamma quantiles we interpolate
_MOST_COLUMNS_SCORED_ON_ROWS = 12


class PositiveKind(KindWithMasses):
    name = "positive"
    transform_name = "log"
    kernel_code = kernels.GAMMA

    def settled(self, column: Column, values: np.ndarray) -> Column:
        return replace(column, masses=(0.0,) if (values == 0).any() else ())

    def suits(self, column: Column) -> bool:
        return column.masses in ((), (0,)) and column.bounds is None and not column.levels

    def in_range(self, column: Column, values: np.ndarray) -> np.ndarray:
        return values >= 0

    def transform(self, column: Column, values: np.ndarray) -> np.ndarray:
        logs: np.ndarray = np.log(np.where(values > 0, values, np.nan))
        return logs

    def untransform(self, column: Column, transformed: np.ndarray) -> np.ndarray:
        values: np.ndarray = np.exp(np.clip(transformed, -700, 340))
        return values

    def log_derivative(self, column: Column, values: np.ndarray) -> np.ndarray:
        logs: np.ndarray = -self.transform(column, values)
        return logs

    def loss(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        log_ratios = np.minimum(scale * residuals, kernels.MOST_LOG_RATIO)
        losses: np.ndarray = 2 * (np.expm1(log_ratios) - log_ratios) / scale**2
        return losses

    def slope_and_curvature(self, residuals: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """The curvature is halfway between the observed and the expected one, so no step runs away."""
        excess = np.expm1(np.minimum(scale * residuals, kernels.MOST_LOG_RATIO))
        return excess / scale, 1 + excess / 2

    def log_peak(self, precisions: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        shapes = precisions / scale**2
        exact = shapes * np.log(shapes) - shapes - gammaln(shapes)
        stirling = np.log(shapes / (2 * np.pi)) / 2 - 1 / (12 * shapes)
        peaks: np.ndarray = np.where(shapes < _LARGE_SHAPE, exact, stirling) + np.log(scale)
        return peaks

    def best_precision(self, mean_losses: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        precisions: np.ndarray = best_shape(mean_losses * scale**2 / 2) * scale**2
        return precisions

    def noise(self, local: LocalParameters, normals: np.ndarray) -> np.ndarray:
        at_knots = _log_quantiles(_shape(local)) / local.node.column.scale
        residuals: np.ndarray = np.interp(normals, _KNOTS, at_knots)
        return residuals

    def noise_moments(self, local: LocalParameters) -> tuple[float, float]:
        shape, scale = _shape(local), local.node.column.scale
        return (digamma(shape) - np.log(shape)) / scale, zeta(2, shape) / scale**2

    def predictor_above_mean(self, variances: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        gaps: np.ndarray = np.log1p(variances * scale**2 / 2) / scale
        return gaps

    def mean_losses(self, rows: InsideRows, coefficients: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The loss at the best intercept. A wide table has too many fits for a pass over the rows each."""
        if rows.data.layout.n_nodes > _MOST_COLUMNS_SCORED_ON_ROWS:
            return variances
        losses, scale = variances.copy(), rows.column.scale
        for cluster, (points, weights) in enumerate(rows.by_cluster):
            if len(points):
                shares = weights / weights.sum()
                residuals = points[:, rows.slot] - coefficients[cluster] @ points.T  # (fits, points)
                log_ratios = scale * (residuals - (residuals @ shares)[:, None])
                excess = np.expm1(np.minimum(log_ratios, kernels.MOST_LOG_RATIO)) @ shares
                losses[cluster] = 2 * np.log1p(excess) / scale**2
        return losses

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        yield from regression_rows("log_mean", local.node, self.unstandardised(local))
        yield "shape", None, _shape(local)
        yield from self.mass_rows(local)


def best_shape(gaps: np.ndarray) -> np.ndarray:
    """Solve log(shape) - digamma(shape) = gap, for positive gaps."""
    guess = (3 - gaps + np.sqrt((gaps - 3) ** 2 + 24 * gaps)) / (12 * gaps)
    shapes = np.clip(guess, 1e-3, _LARGE_SHAPE)
    gaps = np.clip(gaps, 0.4 / _LARGE_SHAPE, 1e3)
    for _ in range(_NEWTON_STEPS):
        errors = np.log(shapes) - digamma(shapes) - gaps
        shapes = 1 / (1 / shapes + errors / (shapes - shapes**2 * zeta(2, shapes)))
    best: np.ndarray = np.where(guess < _LARGE_SHAPE, shapes, guess)
    return best


def _shape(local: LocalParameters) -> float:
    return float(local.precision / local.node.column.scale**2)


@lru_cache(maxsize=256)
def _log_quantiles(shape: float) -> np.ndarray:
    """The logarithms of a gamma's quantiles at `_KNOTS`, for a mean of 1."""
    lower, upper = _KNOTS[_KNOTS < 0], _KNOTS[_KNOTS >= 0]
    quantiles = np.concatenate([gammaincinv(shape, ndtr(lower)), gammainccinv(shape, ndtr(-upper))])
    logs: np.ndarray = np.log(np.maximum(quantiles / shape, 1e-300))
    return logs
