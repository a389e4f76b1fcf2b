"""The two usual ways for a column to enter an encoded row. A kind inherits one, or writes its own."""

import math
from dataclasses import replace

import numpy as np

from bayesdial.directional.nodes.interface import DesignTerm, NodeKind
from bayesdial.directional.nodes.layout import Column


class NumberKind(NodeKind):
    """A kind for numbers. Its one slot is the standardised value, and its density is per unit."""

    circular = False

    def scaled(self, column: Column, mean: float, deviation: float) -> Column:
        return replace(column, centre=mean, scale=deviation)

    def terms(self, column: Column) -> list[DesignTerm]:
        return [DesignTerm(column.name, column.centre, column.scale)]

    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        slots: np.ndarray = ((self.transform(values) - column.centre) / column.scale)[:, None]
        return slots

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        values: np.ndarray = column.centre + column.scale * slots[:, 0]
        return values

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        return math.log(column.scale)

    def spread(self, column: Column, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
        deviations: np.ndarray = column.scale * np.sqrt(np.maximum(squares[:, 0] - means[:, 0] ** 2, 0))
        return deviations


class AngleKind(NodeKind):
    """A kind for angles. Its two slots are the cosine and the sine, and its density is per radian."""

    circular = True

    def scaled(self, column: Column, mean: float, deviation: float) -> Column:
        return replace(column, centre=0.0, scale=_period(column) / math.tau)

    def terms(self, column: Column) -> list[DesignTerm]:
        return [DesignTerm(f"cos({column.name})"), DesignTerm(f"sin({column.name})")]

    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        return unit_vectors((values - column.centre) / column.scale)

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        values: np.ndarray = column.centre + column.scale * np.arctan2(slots[:, 1], slots[:, 0])
        if column.signed:
            return values
        # Twice, because a tiny negative angle first rounds up to the period itself.
        values %= _period(column)
        values %= _period(column)
        return values

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        return 0.0

    def spread(self, column: Column, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """The circular standard deviation √(-2 log R), where R is the length of the mean unit vector."""
        length = np.maximum(np.abs(means[:, 0] + 1j * means[:, 1]), math.ulp(1))
        deviations: np.ndarray = column.scale * np.sqrt(np.maximum(-2 * np.log(length), 0))
        return deviations


def unit_vectors(radians: np.ndarray) -> np.ndarray:
    """Return the (rows, 2) cosines and sines of (rows,) angles."""
    return np.array([np.cos(radians), np.sin(radians)]).T


def _period(column: Column) -> float:
    if column.period is None:
        raise ValueError(f"the column {column.name!r} is not an angle")
    return column.period
