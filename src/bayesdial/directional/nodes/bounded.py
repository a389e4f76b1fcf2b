"""The bounded node: a Gaussian on the logit of a value between two bounds, and perhaps a mass at each.

Its slot is the standardised logit, and its precision is 1/σ² of that slot.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayesdial.directional.nodes import kernels
from bayesdial.directional.nodes.interface import ParameterRow, regression_rows
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.masses import KindWithMasses
from bayesdial.directional.nodes.parameters import LocalParameters


class BoundedKind(KindWithMasses):
    name = "bounded"
    transform_name = "logit"
    kernel_code = kernels.LOGIT

    def settled(self, column: Column, values: np.ndarray) -> Column:
        return replace(column, masses=tuple(bound for bound in _bounds(column) if (values == bound).any()))

    def suits(self, column: Column) -> bool:
        if column.bounds is None or column.levels:
            return False
        low, high = column.bounds
        return -math.inf < low < high < math.inf and column.masses in ((), (low,), (high,), (low, high))

    def in_range(self, column: Column, values: np.ndarray) -> np.ndarray:
        low, high = _bounds(column)
        return (low <= values) & (values <= high)

    def transform(self, column: Column, values: np.ndarray) -> np.ndarray:
        above, below = _log_distances(column, values)
        logits: np.ndarray = above - below
        return logits

    def untransform(self, column: Column, transformed: np.ndarray) -> np.ndarray:
        low, high = _bounds(column)
        values = low + (high - low) * expit(transformed)
        inside: np.ndarray = np.clip(values, np.nextafter(low, high), np.nextafter(high, low))
        return inside

    def log_derivative(self, column: Column, values: np.ndarray) -> np.ndarray:
        (low, high), (above, below) = _bounds(column), _log_distances(column, values)
        logs: np.ndarray = math.log(high - low) - above - below
        return logs

    def loss(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        squares: np.ndarray = residuals**2
        return squares

    def slope_and_curvature(self, residuals: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        return residuals, np.ones(residuals.shape)

    def loss_after_step(self, losses: np.ndarray, promised: np.ndarray) -> np.ndarray:
        remaining: np.ndarray = losses - promised
        return remaining

    def log_peak(self, precisions: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        peaks: np.ndarray = np.log(precisions / (2 * np.pi)) / 2
        return peaks

    def best_precision(self, mean_losses: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        precisions: np.ndarray = 1 / mean_losses
        return precisions

    def noise(self, local: LocalParameters, normals: np.ndarray) -> np.ndarray:
        residuals: np.ndarray = normals / math.sqrt(local.precision)
        return residuals

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        yield from regression_rows("logit_mean", local.node, self.unstandardised(local))
        yield "logit_sd", None, local.node.column.scale / np.sqrt(local.precision)
        yield from self.mass_rows(local)


def _bounds(column: Column) -> tuple[float, float]:
    if column.bounds is None:
        raise ValueError(f"the column {column.name!r} has no bounds")
    return column.bounds


def _log_distances(column: Column, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of the distances to the two bounds. They are NaN unless a value lies between them."""
    low, high = _bounds(column)
    inside = np.where((low < values) & (values < high), values, np.nan)
    return np.log(inside - low), np.log(high - inside)
