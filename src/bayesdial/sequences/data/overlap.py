"""Windows that overlap share rows, so validation must keep them on one side."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bayesdial.sequences.data.container import SequenceData, Sequences

# A block of inner validation is about as long as this many windows, unless that leaves too few blocks.
_WINDOWS_A_BLOCK, _FEWEST_BLOCKS = 10, 10


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Two windows overlap if their `places` [sequence] differ by `reach` or less."""

    places: np.ndarray
    reach: int

    @classmethod
    def of(cls, data: SequenceData) -> Self | None:
        """None unless these are overlapping windows."""
        if not isinstance(data, Sequences) or not data.overlap:
            return None
        # A window's id is its number, after that of its recording and a colon if there are several.
        parts = data.id_column.cast(pl.String).str.extract_groups(r"(?s)^(.*?):?([0-9]+)$").struct.unnest()
        recordings, numbers = parts[:, 0].rank("dense").cast(pl.Int64), parts[:, 1].cast(pl.Int64).to_numpy()
        return cls(recordings.to_numpy() * (numbers.max() + data.overlap + 1) + numbers, data.overlap)

    def blocks(self) -> np.ndarray:
        """Each window's run of neighbours [sequence]. They serve as the groups of inner validation."""
        total = len(self.places)
        count = max(_FEWEST_BLOCKS, total // (_WINDOWS_A_BLOCK * (self.reach + 1)))
        ranks = np.argsort(np.argsort(self.places, kind="stable"))
        return np.asarray(ranks * min(count, total) // total)

    def apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Those of the positions `train` whose windows overlap none at the positions `test`."""
        held_out, own = np.sort(self.places[test]), self.places[train]
        near = held_out.searchsorted(own + self.reach, "right") - held_out.searchsorted(own - self.reach)
        return np.asarray(train[near == 0])
