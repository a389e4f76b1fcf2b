"""Between the user's units and the encoded rows that the network sees."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.layout import Column, Layout, read_only
from bayesdial.directional.nodes.registry import layout_of


@dataclass(frozen=True, eq=False)
class TableEncoding:
    """Turns (rows, columns) values in the user's units, with NaN for a gap, into (rows, width) rows."""

    columns: tuple[Column, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def centres(self) -> np.ndarray:
        return read_only([column.centre for column in self.columns])

    @property
    def scales(self) -> np.ndarray:
        return read_only([column.scale for column in self.columns])

    @property
    def periods(self) -> dict[str, float]:
        """Each angle's period."""
        return {column.name: column.period for column in self.columns if column.period is not None}

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.columns)

    def encode(self, values: np.ndarray) -> np.ndarray:
        rows = np.ones((len(values), self.layout.width))
        for (kind, column, slots), own in zip(self._parts(), values.T, strict=True):
            rows[:, slots] = kind.encode(column, own)
        return rows

    def decode(self, rows: np.ndarray) -> np.ndarray:
        """Undo `encode`. A mean of encoded rows gives means and mean directions."""
        return np.column_stack([kind.decode(column, rows[:, slots]) for kind, column, slots in self._parts()])

    def log_jacobians(self, values: np.ndarray) -> np.ndarray:
        """Return (rows,): what to take from each encoded log density, to have it in the user's units."""
        totals = np.zeros(len(values))
        for (kind, column, _), own in zip(self._parts(), values.T, strict=True):
            totals += np.where(np.isnan(own), 0, kind.log_jacobian(column, own))
        return totals

    def means_and_spreads(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (clusters, columns) means and standard deviations, circular for angles.

        `moments` is (clusters, width, width), the mean of F Fᵀ over encoded rows F.
        """
        means, squares = moments[:, 0], moments.diagonal(axis1=1, axis2=2)
        spreads = [
            kind.spread(column, means[:, slots], squares[:, slots]) for kind, column, slots in self._parts()
        ]
        return self.decode(means), np.column_stack(spreads)

    def _parts(self) -> Iterator[tuple[NodeKind, Column, slice]]:
        for kind, column, slots in zip(self.layout.kinds, self.columns, self.layout.slots_of, strict=True):
            yield kind, column, slice(slots.start, slots.stop)
