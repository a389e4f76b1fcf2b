"""The usual ways for a column to enter an encoded row. A kind inherits one, or writes its own."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from bayesdial.directional.nodes.interface import DesignTerm, NodeKind
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.parameters import LocalParameters

# The fewest and the most draws for a gap. Each run of so many has one draw in each of as many strata.
FEWEST_STRATA, MOST_STRATA = 32, 1024


class NumberKind(NodeKind):
    """A kind for numbers. Its one slot is the standardised value, and its density is per unit."""

    circular = False

    def scaled(self, column: Column, mean: float, deviation: float) -> Column:
        return replace(column, centre=mean, scale=deviation)

    def terms(self, column: Column) -> list[DesignTerm]:
        return [DesignTerm(column.name, column.centre, column.scale)]

    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        slots: np.ndarray = ((self.transform(column, values) - column.centre) / column.scale)[:, None]
        return slots

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        values: np.ndarray = column.centre + column.scale * slots[:, 0]
        return values

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        return math.log(column.scale)

    def spread(self, column: Column, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
        deviations: np.ndarray = column.scale * np.sqrt(np.maximum(squares[:, 0] - means[:, 0] ** 2, 0))
        return deviations

    def unstandardised(self, local: LocalParameters) -> np.ndarray:
        """Return the (design,) coefficients of the first slot, for the column before it was standardised."""
        column = local.node.column
        coefficients: np.ndarray = column.scale * local.coefficients[0]
        coefficients[0] += column.centre
        return coefficients


class TransformedKind(NumberKind):
    """A kind for numbers whose slot is a rising function of the value, standardised."""

    transformed = True
    transform_name: ClassVar[str]

    @abstractmethod
    def transform(self, column: Column, values: np.ndarray) -> np.ndarray:
        """The function. It is NaN where it is not defined."""

    @abstractmethod
    def untransform(self, column: Column, transformed: np.ndarray) -> np.ndarray:
        """Its inverse."""

    @abstractmethod
    def log_derivative(self, column: Column, values: np.ndarray) -> np.ndarray:
        """The logarithm of its slope at the user's values."""

    def terms(self, column: Column) -> list[DesignTerm]:
        return [DesignTerm(f"{self.transform_name}({column.name})", column.centre, column.scale)]

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        return self.untransform(column, super().decode(column, slots))

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        jacobians: np.ndarray = math.log(column.scale) - self.log_derivative(column, values)
        return jacobians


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

    def rounded(self, column: Column, values: np.ndarray) -> np.ndarray:
        nearest = super().rounded(column, values)
        return nearest if column.signed else nearest % _period(column)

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


def spread_states(
    tables: np.ndarray, which: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Turn (rows,) standard normals into states, by rows `which` of (tables, states) probabilities.

    Each state gets a whole number of strata, and at least one, so that a run of draws misses none.
    Return the (rows,) states, and the logarithms of their chances of being drawn.
    """
    n_states = tables.shape[1]
    n_strata = FEWEST_STRATA if 2 * n_states <= FEWEST_STRATA else MOST_STRATA
    ends = np.round(tables.cumsum(axis=1) * (n_strata - n_states)) + np.arange(1, n_states + 1)
    states = (ndtr(normals)[:, None] * n_strata >= ends[which, :-1]).sum(axis=1)
    return states, np.log(np.diff(ends, prepend=0) / n_strata)[which, states]


def _period(column: Column) -> float:
    if column.period is None:
        raise ValueError(f"the column {column.name!r} is not an angle")
    return column.period
