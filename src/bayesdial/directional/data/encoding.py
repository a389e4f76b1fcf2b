"""Between the user's units and the encoded rows that the network sees."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from bayesdial.directional.data.levels import as_series
from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.layout import Column, Layout, read_only
from bayesdial.directional.nodes.registry import layout_of

# A value that its column cannot hold counts as a gap, and its row's density is divided by this.
_LOG_PENALTY = math.log(1e6)


@dataclass(frozen=True, eq=False)
class TableEncoding:
    """Turns (rows, columns) values in the user's units, with NaN for a gap, into (rows, width) rows."""

    columns: tuple[Column, ...]
    reading: Mapping[str, str | int] = field(default_factory=dict)  # as in the training `Table`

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
        """Undo `encode`. A mean of encoded rows gives typical values."""
        return np.column_stack([kind.decode(column, rows[:, slots]) for kind, column, slots in self._parts()])

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """Move (rows, columns) values to the grids to which the training data was rounded."""
        pairs = zip(self._parts(), values.T, strict=True)
        return np.column_stack([kind.rounded(column, own) for (kind, column, _), own in pairs])

    def mark_calms(self, values: np.ndarray) -> None:
        """Take the direction out of (rows, columns) values wherever its speed is 0."""
        for node, column in enumerate(self.columns):
            if column.calm is not None:
                values[values[:, self.names.index(column.calm)] == 0, node] = np.nan

    def frame(self, values: np.ndarray) -> pl.DataFrame:
        """Return (rows, columns) values as a frame, with each category's own levels."""
        return pl.DataFrame(
            [as_series(column, own) for column, own in zip(self.columns, values.T, strict=True)]
        )

    def impossible(self, values: np.ndarray) -> np.ndarray:
        """Return (rows, columns): true for a value that its column cannot hold, and false for a gap."""
        found = np.zeros(values.shape, dtype=bool)
        for node, (kind, column, _) in enumerate(self._parts()):
            if kind.transformed or column.levels:
                found[:, node] = np.isnan(kind.encode(column, values[:, node])[:, 0]) & ~np.isnan(
                    values[:, node]
                )
        return found

    def log_jacobians(self, values: np.ndarray) -> np.ndarray:
        """Return (rows,): what to take from each encoded log density, to have it in the user's units."""
        impossible = self.impossible(values)
        totals: np.ndarray = _LOG_PENALTY * impossible.sum(axis=1)
        for (kind, column, _), own in zip(self._parts(), np.where(impossible, np.nan, values).T, strict=True):
            totals += np.where(np.isnan(own), 0, kind.log_jacobian(column, own))
        return totals

    def means_and_spreads(self, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (clusters, columns) means and spreads. They hold for all but transformed columns.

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
