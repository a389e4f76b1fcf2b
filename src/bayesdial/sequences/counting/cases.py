"""Statistics of each sequence on its own, as sparse rows: what a prediction needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.kernels import true_places
from bayesdial.sequences.states.schema import EncodedSequences

# What is remembered, and of which node.
MemoryKey = tuple[str, int]
_ROWS, _AGE = ("rows", -1), ("age", -1)


@dataclass(frozen=True, eq=False)
class Memory:
    """What is remembered of some sequences. Indexing gives and sets an array [sequence, anything].

    Attributes:
        tables: Arrays [slot, anything], which may hold other sequences too.
        slots: Where each of these sequences is in them [sequence].
    """

    tables: Mapping[MemoryKey, np.ndarray]
    slots: np.ndarray

    def __bool__(self) -> bool:
        return bool(self.tables)

    def __contains__(self, key: MemoryKey) -> bool:
        return key in self.tables

    def __getitem__(self, key: MemoryKey) -> np.ndarray:
        return np.asarray(self.tables[key][self.slots])

    def __setitem__(self, key: MemoryKey, values: np.ndarray) -> None:
        self.tables[key][self.slots] = values

    def get(self, key: MemoryKey, default: np.ndarray | float) -> np.ndarray | float:
        return self[key] if key in self.tables else default


_NO_PAST = Memory({}, np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class PieceStatistics:
    """Jumps [piece, (cell, target)] and time [piece, cell]; a cell is (parents' states, own state)."""

    jumps: sparse.csr_array
    time: sparse.csr_array

    def of(self, pieces: np.ndarray) -> "PieceStatistics":
        return PieceStatistics(self.jumps[pieces], self.time[pieces])


class Cases:
    """The cases of a prediction: sequences, each up to one of its rows.

    By default that is the last row; with `running`, every row; or else the given `lasts`, in rising order.
    Statistics are counted by piece. A case's piece is the rows since the case before it in its sequence, and
    `totals` adds up the pieces from the start of the sequence.

    Attributes:
        owners: Each case's sequence [case].
        origins: The first row of each case's sequence [case].
        lasts: The last row of each case [case].
        finished: No row will follow the last ones in `data`.
        frame: The features' own values [row], which trend states read.
        numbers: In place of a frame, the numbers [row] of each feature that is cut.
        past: What is remembered of each sequence's earlier rows. `data` then begins with the last of those.
    """

    def __init__(
        self,
        data: EncodedSequences,
        sizes: Sequence[int],
        running: bool = False,
        *,
        lasts: np.ndarray | None = None,
        finished: bool = True,
        frame: pl.DataFrame | None = None,
        numbers: Mapping[int, np.ndarray] | None = None,
        past: Memory | None = None,
    ) -> None:
        self.data, self.sizes, self.finished = data, sizes, finished
        self.frame, self.numbers, self.past = frame, numbers, past or _NO_PAST
        if lasts is None:
            lasts = np.arange(len(data.times)) if running else data.offsets[1:] - 1
        self.lasts = np.ascontiguousarray(lasts)
        self.owners = data.offsets.searchsorted(self.lasts, "right") - 1
        self.origins = data.offsets[self.owners]

    @cached_property
    def _goes_on(self) -> np.ndarray:
        """Whether the case before each one [case] is of the same sequence."""
        return np.asarray(np.diff(self.owners, prepend=-1) == 0)

    @cached_property
    def _firsts(self) -> np.ndarray:
        """The first row of each case's piece [case]."""
        return np.where(self._goes_on, np.roll(self.lasts, 1), self.origins)

    def up_to(self, lasts: np.ndarray | None, finished: bool | None = None) -> "Cases":
        """The same sequences up to other rows; None is their last."""
        finished = self.finished if finished is None else finished
        return Cases(
            self.data,
            self.sizes,
            lasts=lasts,
            finished=finished,
            frame=self.frame,
            numbers=self.numbers,
            past=self.past,
        )

    def only(self, chosen: np.ndarray | slice) -> "Cases":
        return self.up_to(self.lasts[chosen])

    def whole(self) -> "Cases":
        return self.up_to(None)

    @property
    def ended(self) -> np.ndarray:
        """Whether each case is the whole of a finished sequence [case]."""
        return np.asarray(self.finished & (self.lasts == self.data.offsets[self.owners + 1] - 1))

    @property
    def all_past(self) -> bool:
        """Do all the cases still run, with no row but the last one that `past` has?"""
        return bool(self.past) and not self.finished and len(self.data.times) == len(self.data)

    @cached_property
    def ends(self) -> np.ndarray:
        """`owners`, `lasts` and `ended` together [3, case], for a kernel."""
        return np.array([self.owners, self.lasts, self.ended])

    @property
    def rows_seen(self) -> np.ndarray:
        """How many rows each case has [case]."""
        return np.asarray(self.lasts - self.origins + self._remembered(_ROWS, 1))

    @property
    def ages(self) -> np.ndarray:
        """The time from each case's first row to its last [case]."""
        times = self.data.times
        return np.asarray(times[self.lasts] - times[self.origins] + self._remembered(_AGE, 0))

    def remember(self) -> dict[MemoryKey, np.ndarray]:
        """How far each sequence has come, for the `past` of its next rows."""
        whole = self.whole()
        return {_ROWS: whole.rows_seen, _AGE: whole.ages}

    def _remembered(self, key: MemoryKey, at_first: int) -> np.ndarray | int:
        return self.past[key][self.owners] if self.past else at_first

    def __len__(self) -> int:
        return len(self.lasts)

    def statistics(self, node: int, feature_parents: Sequence[int] = ()) -> PieceStatistics:
        """Time and jumps of a feature. Stretches in which a member is in an unseen state are left out."""
        members = [*sorted(feature_parents), node]
        states = np.array([self.data.columns[member] for member in members])
        sizes = np.array([self.sizes[member] for member in members])
        times = np.array(self.data.times, copy=None, order="C")
        stay_ends, cells, stays, jump_ends, jumps = _listed(states, sizes, times, self._firsts, self.lasts)
        all_cells = int(sizes.prod())
        return PieceStatistics(
            sparse.csr_array(
                (np.ones(len(jumps)), jumps, jump_ends), shape=(len(self), all_cells * self.sizes[node])
            ),
            sparse.csr_array((stays, cells, stay_ends), shape=(len(self), all_cells)),
        )

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Turn dense values [piece, anything] that are linear in the statistics into the cases' values."""
        return _running_sums(np.ascontiguousarray(values), self._goes_on) if self._goes_on.any() else values


def _listed(
    states: np.ndarray, sizes: np.ndarray, times: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """List each piece's stays in one cell and the last member's jumps, in compressed sparse rows.

    Takes states [member, row], sizes [member], times [row], and the first and last rows [piece].
    Returns the row ends, columns and values of the stays, then the row ends and columns of the jumps.
    """
    # The rows after which a member changes. The last row stands guard.
    changes = true_places(np.append((states[:, :-1] != states[:, 1:]).any(axis=0), True))
    next_changes, room = changes.searchsorted(firsts.astype(changes.dtype)), len(changes) + len(firsts)
    cells, stays, jumps = np.empty(room, np.int64), np.empty(room), np.empty(room, np.int64)
    stay_ends, jump_ends = np.zeros(len(firsts) + 1, np.int64), np.zeros(len(firsts) + 1, np.int64)
    pieces = firsts, lasts, next_changes
    _scan(states, sizes, times, changes, pieces, stay_ends, cells, stays, jump_ends, jumps)
    return stay_ends, cells[: stay_ends[-1]], stays[: stay_ends[-1]], jump_ends, jumps[: jump_ends[-1]]


@kernel
def _scan(
    states: np.ndarray,
    sizes: np.ndarray,
    times: np.ndarray,
    changes: np.ndarray,
    pieces: tuple[np.ndarray, np.ndarray, np.ndarray],
    stay_ends: np.ndarray,
    cells: np.ndarray,
    stays: np.ndarray,
    jump_ends: np.ndarray,
    jumps: np.ndarray,
) -> None:
    """Fill the last five arrays, which `_listed` describes.

    `pieces` holds each one's first and last row, and the place of its first change among the `changes`.
    """
    firsts, lasts, next_changes = pieces
    own, size = states[-1], sizes[-1]
    stay_count = jump_count = 0
    for piece in range(len(firsts)):
        row, last, change = firsts[piece], lasts[piece], next_changes[piece]
        while row < last:
            cell, seen = 0, True
            for member in range(len(states)):
                cell = cell * sizes[member] + states[member, row]
                seen &= states[member, row] < sizes[member]
            end = min(changes[change] + 1, last)
            change += 1
            if seen:
                cells[stay_count], stays[stay_count] = cell, times[end] - times[row]
                stay_count += 1
                if own[end] != own[row] and own[end] < size:
                    jumps[jump_count] = cell * size + own[end]
                    jump_count += 1
            row = end
        stay_ends[piece + 1], jump_ends[piece + 1] = stay_count, jump_count


@kernel
def _running_sums(values: np.ndarray, goes_on: np.ndarray) -> np.ndarray:
    """Cumulative sums of values [piece, column], which start afresh where `goes_on` [piece] is false."""
    sums = values.copy()
    for row in range(len(sums)):
        if goes_on[row]:
            for column in range(sums.shape[1]):
                sums[row, column] += sums[row - 1, column]
    return sums
