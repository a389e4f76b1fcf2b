"""Rows with weights. A weight says how many times a row counts, so a row of weight 0 is not there at all."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdial.errors import warn
from bayesdial.tables.on_disk.pieces import Piece, sample_positions
from bayesdial.tables.table import Table

_MOST_UNITS = 2**53


def in_row_order(values: Any, data: Any, setting: str = "sample_weight") -> Any:
    """Pair a pandas series with a pandas table by their indexes. A default index pairs by position."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(values, pandas.Series):
        return values
    if not isinstance(data, pandas.DataFrame | pandas.Series):
        return values
    theirs, ours = values.index, data.index

    def is_default(index: Any) -> bool:
        return isinstance(index, pandas.RangeIndex) and (index.start, index.step, index.name) == (0, 1, None)

    if theirs.equals(ours) or is_default(theirs):
        return values
    found = ours.isin(theirs)
    if found.all() and theirs.is_unique and not is_default(ours):
        return values.loc[ours]
    if found.any():
        warn(
            f"For {setting}, the index differs from the data's, and rows are paired by position. To pair "
            f"them by index, give {setting}.loc[X.index]; to keep to position, {setting}.to_numpy()."
        )
    return values


def counted_rows(table: Table, weights: np.ndarray | None) -> tuple[Table, np.ndarray]:
    """Return the rows whose weight is above 0, and their weights. Messages still name the original rows."""
    if weights is None:
        return table, np.ones(table.frame.height)
    kept = np.flatnonzero(weights)
    if len(kept) == len(weights):
        return table, weights
    return replace(table, frame=table.frame[kept], locate=lambda row: table.place(int(kept[row]))), weights[
        kept
    ]


def weights_of_piece(piece: Piece, weights: np.ndarray | None) -> np.ndarray | None:
    """One piece's part of the whole table's (rows,) weights."""
    return None if weights is None else weights[piece.first : piece.first + piece.n_rows]


def weighted_sample(
    n_rows: int, weights: np.ndarray | None, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted positions of at most `size` seeded rows that stand for all, and their weights.

    If the rows that count are few enough, they are all taken. Otherwise whole-number weights give the
    very sample that the table would give with its rows repeated.
    """
    if weights is None:
        positions = sample_positions(n_rows, size, seed)
        return positions, np.ones(len(positions))
    n_counted = int(np.count_nonzero(weights))
    if n_counted <= size:
        positions = np.flatnonzero(weights)
        return positions, weights[positions]
    # Lay the weights end to end, cut that line into equal units, and draw units. Each lies in some row.
    ends = np.cumsum(weights)
    total = float(ends[-1])
    n_units = min(max(round(total), n_counted), _MOST_UNITS)
    middles = (sample_positions(n_units, size, seed) + 0.5) * (total / n_units)
    positions, times_drawn = np.unique(np.searchsorted(ends, np.minimum(middles, total)), return_counts=True)
    return positions, times_drawn * min(1.0, total / size)
