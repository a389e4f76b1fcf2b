"""Between the user's units and the encoded rows that the network sees."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdial.directional.model.layout import Layout


@dataclass(frozen=True, slots=True)
class Column:
    """A value is `centre + scale * x`, where x is a standardised number or an angle in radians."""

    name: str
    centre: float
    scale: float
    step: float  # of rounding, in the user's units; 0 for none
    period: float | None = None  # None for a number
    signed: bool = False  # angles are reported about zero, as they were given
    calm: str | None = None  # the column whose zero means that this angle is missing


@dataclass(frozen=True, eq=False)
class TableEncoding:
    columns: tuple[Column, ...]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def centres(self) -> np.ndarray:
        return np.array([column.centre for column in self.columns])

    @cached_property
    def scales(self) -> np.ndarray:
        return np.array([column.scale for column in self.columns])

    @cached_property
    def layout(self) -> Layout:
        circular = np.array([column.period is not None for column in self.columns])
        return Layout(circular, np.array([column.step for column in self.columns]) / self.scales)

    def encode(self, values: np.ndarray) -> np.ndarray:
        return self.layout.embed((values - self.centres) / self.scales)

    def decode(self, rows: np.ndarray) -> np.ndarray:
        values = self.centres + self.scales * self.layout.values(rows)
        for node, column in enumerate(self.columns):
            if column.period is not None and not column.signed:
                # Twice, because a tiny negative angle first rounds up to the period itself.
                values[:, node] = values[:, node] % column.period % column.period
        return values

    def log_scales(self, values: np.ndarray) -> np.ndarray:
        """What to take from each row's encoded log density, to have it per unit of the user's numbers."""
        linear = self.layout.linear
        return ~np.isnan(values[:, linear]) @ np.log(self.scales[linear])

    def marginals(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each cluster's means and standard deviations, circular for angles, from E[F Fᵀ]."""
        layout, first = self.layout, moments[:, 0]
        variances = moments[:, layout.slots, layout.slots] - first[:, layout.slots] ** 2
        variances[:, layout.angles] = -2 * np.log(np.maximum(np.abs(layout.resultants(first)), math.ulp(1)))
        return self.decode(first), self.scales * np.sqrt(np.maximum(variances, 0))
