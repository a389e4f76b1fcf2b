"""Sequences whose rows are visits: moments at which states were seen, and not at which they changed."""

from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.data.container import SequenceData, Sequences, owners

_NO_VISITS = {"spells": "says when each state began and ended", "stream": "cuts gaps at the windows' borders"}


def as_visits(data: SequenceData) -> Sequences:
    """Load the sequences, and let each column's first sighting stand in for the rows before it.

    Those rows still count as not observed. They need a value only as a parent or a covariate, and as the
    first state.
    """
    layout = data.reading.get("layout")
    if layout in _NO_VISITS:
        raise DataError(
            f'observed="visits" cannot work with the layout {layout!r}, which {_NO_VISITS[layout]}. '
            'Give a table with a row for each visit, or observed="exact".'
        )
    sequences = data.load()
    if sequences.filled is None:
        return sequences
    frame, filled = sequences.frame, sequences.filled
    incomplete = [column for column in frame if column.null_count() and column.name in filled]
    completed = [_from_first_sighting(c, filled[c.name].to_numpy(), sequences.offsets) for c in incomplete]
    return replace(sequences, frame=frame.with_columns(completed))


def _from_first_sighting(column: pl.Series, filled: np.ndarray, offsets: np.ndarray) -> pl.Series:
    """Give the `filled` rows [row] that open a sequence its first observed value, if it has one."""
    rows = np.arange(len(column))
    first_seen = np.minimum.reduceat(np.where(filled, len(rows), rows), offsets[:-1])
    first_seen = np.where(first_seen < len(rows), first_seen, 0)
    return column.gather(np.maximum(rows, first_seen[owners(offsets)]))
