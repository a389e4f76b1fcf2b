"""Statistics of each sequence on its own, as sparse rows: what a prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.states.schema import EncodedSequences


@dataclass(frozen=True, eq=False)
class PieceStatistics:
    """Jumps [piece, (cell, target)] and time [piece, cell]; a cell is (parents' states, own state)."""

    jumps: sparse.csr_array
    time: sparse.csr_array


class Cases:
    """The cases of a prediction: whole sequences or, if `running`, each sequence up to each of its rows.

    Statistics are counted by piece. A whole sequence is one piece. A running case has the step into its
    row as its piece, and `totals` adds up the pieces from the start of the sequence.

    Attributes:
        origins: The first row of each case's sequence [case].
        lasts: The last row of each case [case].
    """

    def __init__(self, data: EncodedSequences, sizes: Sequence[int], running: bool = False) -> None:
        self.data, self.sizes, self.running = data, sizes, running
        if running:
            self.origins = np.repeat(data.offsets[:-1], np.diff(data.offsets))
            self.lasts = np.arange(len(data.times))
            self._firsts = np.maximum(self.lasts - 1, self.origins)
        else:
            self.origins, self.lasts = data.offsets[:-1].copy(), data.offsets[1:] - 1
            self._firsts = self.origins

    def __len__(self) -> int:
        return len(self.lasts)

    def statistics(self, node: int, feature_parents: Sequence[int] = ()) -> PieceStatistics:
        """Time and jumps of a feature. Stretches in which a member is in an unseen state are left out."""
        members = [*sorted(feature_parents), node]
        states = np.array([self.data.columns[member] for member in members])
        sizes = np.array([self.sizes[member] for member in members])
        times = np.array(self.data.times, copy=None, order="C")
        stay_ends, cells, stays, jump_ends, jumps = _scan(states, sizes, times, self._firsts, self.lasts)
        all_cells = int(sizes.prod())
        return PieceStatistics(
            sparse.csr_array(
                (np.ones(len(jumps)), jumps, jump_ends), shape=(len(self), all_cells * self.sizes[node])
            ),
            sparse.csr_array((stays, cells, stay_ends), shape=(len(self), all_cells)),
        )

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Turn dense values [piece, anything] that are linear in the statistics into the cases' values."""
        return _running_sums(np.ascontiguousarray(values), self.origins) if self.running else values


@kernel
def _scan(
    states: np.ndarray, sizes: np.ndarray, times: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """List each piece's stays in one cell and the last member's jumps, in compressed sparse rows.

    Takes states [member, row], sizes [member], times [row], and the first and last rows [piece].
    Returns the row ends, columns and values of the stays, then the row ends and columns of the jumps.
    """
    # Whether any member changes between a row and the next.
    changes = np.zeros(len(times), np.bool_)
    for member in range(len(states)):
        earlier, later = states[member, :-1], states[member, 1:]
        for row in range(len(later)):
            changes[row] |= earlier[row] != later[row]
    room = np.count_nonzero(changes) + len(firsts)
    cells, stays, jumps = np.empty(room, np.int64), np.empty(room), np.empty(room, np.int64)
    stay_ends, jump_ends = np.zeros(len(firsts) + 1, np.int64), np.zeros(len(firsts) + 1, np.int64)
    own, size = states[-1], sizes[-1]
    stay_count = jump_count = 0
    for piece in range(len(firsts)):
        row, last = firsts[piece], lasts[piece]
        while row < last:
            cell, seen = 0, True
            for member in range(len(states)):
                cell = cell * sizes[member] + states[member, row]
                seen &= states[member, row] < sizes[member]
            end = row + 1
            while end < last and not changes[end - 1]:
                end += 1
            if seen:
                cells[stay_count], stays[stay_count] = cell, times[end] - times[row]
                stay_count += 1
                if own[end] != own[row] and own[end] < size:
                    jumps[jump_count] = cell * size + own[end]
                    jump_count += 1
            row = end
        stay_ends[piece + 1], jump_ends[piece + 1] = stay_count, jump_count
    return stay_ends, cells[:stay_count], stays[:stay_count], jump_ends, jumps[:jump_count]


@kernel
def _running_sums(values: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Cumulative sums of values [row, column], which start afresh at each sequence's first row."""
    sums = values.copy()
    for row in range(len(sums)):
        if origins[row] < row:
            for column in range(sums.shape[1]):
                sums[row, column] += sums[row - 1, column]
    return sums
