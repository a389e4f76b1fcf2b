"""The form in which sequences are counted: for each feature, a list of its changes.

An entry of a list holds the moment of one change, and the state of every variable at that moment.
Counting a family then reads only its members' lists, and not every row.

Where many features change in the same row, each of their entries would repeat that row, and memory would
grow with the square of the features. There the states are kept once, by row, and an entry names its row.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from bayesdial.errors import warn
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting import kernels, row_kernels
from bayesdial.sequences.states.schema import ROWS_WORTH_THREADS, EncodedSequences

LARGEST_BLOCK_BYTES = 2**28
# What an entry takes besides a byte for each variable: its target, owner and moment.
_ENTRY_BYTES = 13
# With more changes than this in an average row, the states are kept by row.
_MOST_CHANGES_A_ROW = 16
# The rows that are read at a time.
_STRETCH = 2**17
# A state's mean stay must last this many ticks for its rates to be right to three digits.
_FEWEST_TICKS = 2**10


@dataclass(frozen=True, eq=False)
class Moments:
    """Each entry's time since its sequence began [entry], as a whole number of ticks of length `tick`."""

    ticks: np.ndarray
    tick: float


@dataclass(frozen=True, eq=False)
class ChangeLists:
    """The changes in a block of sequences. Feature j's are the entries `starts[j]` up to `starts[j + 1]`.

    One more list at the end has an entry for each sequence's last row.

    Attributes:
        sizes: The number of states of each variable.
        before: Every variable's state in the row before the change [variable, entry].
        in_turn: The same, as if changes that share a row happened one by one, in feature order.
        targets: The state that each change leads to [entry].
        owners: The sequence of each change [entry].
        first: Each sequence's first states and labels [variable, sequence].
        steps: Each sequence's number of steps from one row to the next [sequence].
        moments: When each change happened.
        weighted_moments: The same, each multiplied by the weight of its sequence.
        weights: How many times each sequence counts [sequence]; None is once each.
        rows: If the states are kept by row, the row before each change [entry]. `before` and `in_turn` are
            then one array [variable, row].
    """

    sizes: np.ndarray
    starts: np.ndarray
    before: np.ndarray
    in_turn: np.ndarray
    targets: np.ndarray
    owners: np.ndarray
    first: np.ndarray
    steps: np.ndarray
    moments: Moments
    weighted_moments: Moments
    weights: np.ndarray | None = None
    rows: np.ndarray | None = None

    def states_before(self, entries: slice) -> np.ndarray:
        """Every variable's state in the row before these changes [variable, entry]."""
        return self.before[:, entries if self.rows is None else self.rows[entries]]

    def count(self, members: np.ndarray, bounds: np.ndarray, jumps: np.ndarray, time: np.ndarray) -> None:
        """Add some families' statistics to flat tables. `kernels.count_families` describes the arrays."""
        ticks, tick = self.weighted_moments.ticks, self.weighted_moments.tick
        count, states = kernels.count_families, (self.before, self.in_turn)
        if self.rows is not None:
            count, states = row_kernels.count_families, (self.before, self.rows)
        lists = *states, self.targets, self.owners, ticks, self.starts
        count(lists, self.weights, tick, self.sizes, members, bounds, jumps, time)

    def weighted(self, weights: np.ndarray | None) -> Self:
        """The same lists under other weights [sequence], without another look at the rows."""
        if weights is None:
            return replace(self, weights=None, weighted_moments=self.moments)
        weights = np.array(weights, np.float64)
        ticks, tick = self.moments.ticks, self.moments.tick
        durations = ticks[self.starts[-2] :] * tick
        new_tick = _tick_for(float((weights * durations).sum()))
        # A sequence that takes no time has no ticks to stretch, however large its weight.
        stretch = np.where(durations > 0, weights, 0.0) * tick / new_tick
        moments = Moments(kernels.stretched(ticks, self.owners, stretch), new_tick)
        return replace(self, weights=weights, weighted_moments=moments)

    @property
    def nbytes(self) -> int:
        arrays = [self.before, self.targets, self.owners, self.moments.ticks]
        if self.in_turn is not self.before:
            arrays.append(self.in_turn)
        if self.weighted_moments is not self.moments:
            arrays.append(self.weighted_moments.ticks)
        if self.rows is not None:
            arrays.append(self.rows)
        return sum(array.nbytes for array in arrays)

    def __sizeof__(self) -> int:
        """Dask weighs what to spill and to move by this."""
        return self.nbytes


def change_lists(
    data: EncodedSequences, sizes: Sequence[int], n_jobs: int | None = None
) -> Iterator[ChangeLists]:
    """Yield the lists of consecutive blocks of the sequences, each within a bounded size."""
    n_jobs = n_jobs if len(data.times) > ROWS_WORTH_THREADS else 1
    changes = map_threads(lambda feature: _changed_rows(data, feature), range(len(data.columns)), n_jobs)
    entries = sum(map(len, changes))
    by_row = entries > _MOST_CHANGES_A_ROW * len(data.times)
    needed_bytes = entries * _ENTRY_BYTES + len(sizes) * (len(data.times) if by_row else entries)
    blocks = min(len(data), math.ceil(needed_bytes / LARGEST_BLOCK_BYTES))
    if blocks <= 1:
        lists, shortest_step = _build(data, changes, sizes, by_row, n_jobs)
        resolved = _FEWEST_TICKS * lists.moments.tick
        stay = math.inf if shortest_step >= resolved else _shortest_mean_stay(data, changes)
        if stay < resolved and len(data) == 1:
            warn(
                f"A state lasts about {stay:.3g} in a sequence that lasts {np.ptp(data.times):.3g}. "
                "That range is too wide for its rate to be exact. Cut the sequence into shorter ones."
            )
        if stay >= resolved or len(data) == 1:
            yield lists.weighted(data.weights)
            return
        # Fewer sequences have less time between them, and so get shorter ticks.
        del lists
        blocks = min(len(data), 8)
    del changes
    for start, stop in pairwise(len(data) * block // blocks for block in range(blocks + 1)):
        yield from change_lists(data.between(start, stop), sizes, n_jobs)


def _changed_rows(data: EncodedSequences, feature: int) -> np.ndarray:
    """The rows after which a feature changes within its sequence."""
    column = data.columns[feature]
    changed = column[1:] != column[:-1]
    changed[data.offsets[1:-1] - 1] = False
    return kernels.true_places(changed)


def _shortest_mean_stay(data: EncodedSequences, changes: list[np.ndarray]) -> float:
    """Among the states of all features, the shortest mean time until a jump, if that is above zero."""
    shortest = math.inf
    for feature, rows in enumerate(changes):
        left = rows.astype(np.int64) + 1
        sequence_starts = data.offsets[np.searchsorted(data.offsets, rows, "right") - 1]
        entered = np.maximum(np.append(0, left[:-1]), sequence_starts)
        stays = data.times[left] - data.times[entered]
        # Times that differ only by round-off are one moment.
        stays[stays <= 2 * np.spacing(abs(data.times[left]))] = 0
        states = data.columns[feature][rows]
        means = np.bincount(states, stays) / np.maximum(np.bincount(states), 1)
        shortest = min(shortest, float(means[means > 0].min(initial=math.inf)))
    return shortest


def _build(
    data: EncodedSequences, changes: list[np.ndarray], sizes: Sequence[int], by_row: bool, n_jobs: int | None
) -> tuple[ChangeLists, float]:
    """Make one block from each feature's changed rows. Also return the shortest step before a change."""
    features = len(changes)
    last_rows = (data.offsets[1:] - 1).astype(np.uint32)
    lists = [*changes, last_rows]
    starts = np.cumsum([0, *map(len, lists)])
    # The row of every entry: `np.concatenate`, on several threads.
    rows = np.empty(starts[-1], np.uint32)
    map_threads(lambda pair: np.copyto(*pair), zip(np.split(rows, starts[1:-1]), lists, strict=True), n_jobs)
    tick = _tick_for(float((data.times[last_rows] - data.times[data.offsets[:-1]]).sum()))

    dtype = np.uint8 if max(sizes) < 256 else np.uint16
    before = _states_by_row(data, dtype) if by_row else np.empty((len(sizes), len(rows)), dtype)
    targets = np.zeros(len(rows), dtype)
    ticks, owners = np.empty(len(rows), np.int64), np.empty(len(rows), np.uint32)
    has_entry = np.zeros(len(data.times), bool)
    times, columns = _read_only(data.times), [_read_only(data.columns[node]) for node in range(features)]
    labels = [_read_only(states.astype(dtype)) for states in data.labels.T]
    stretches = _stretches(lists, starts, len(times))

    def fill_entries(stretch: tuple[np.ndarray, np.ndarray]) -> float:
        lows, highs = stretch
        step: float = kernels.locate(
            rows, lows, highs, times, data.offsets, 1 / tick, owners, ticks, has_entry
        )
        for node, column in enumerate(columns):
            own_list = slice(node, node + 1)
            kernels.gather(column[1:], rows, lows[own_list], highs[own_list], targets)
        if not by_row:
            for node, column in enumerate(columns):
                kernels.gather(column, rows, lows, highs, before[node])
            for node, states in enumerate(labels, features):
                kernels.gather(states, owners, lows, highs, before[node])
        return step

    def take_turns(stretch: tuple[np.ndarray, np.ndarray]) -> None:
        """In the lists of later features, an earlier feature has made its change already."""
        lows, highs = stretch
        for node, column in enumerate(columns):
            later_lists = slice(node + 1, features)
            kernels.gather(column[1:], rows, lows[later_lists], highs[later_lists], in_turn[node])

    shortest_step = min(map_threads(fill_entries, stretches, n_jobs))
    in_turn = before
    some_share_a_row = np.count_nonzero(has_entry) < len(rows)
    if some_share_a_row and not by_row:
        in_turn = before.copy()
        map_threads(take_turns, stretches, n_jobs)

    first = np.array([*(data.first_states(node) for node in range(features)), *data.labels.T], dtype)
    steps, moments = np.diff(data.offsets) - 1, Moments(ticks, tick)
    block = ChangeLists(
        np.array(sizes), starts, before, in_turn, targets, owners, first, steps, moments, moments
    )
    return replace(block, rows=rows) if by_row else block, shortest_step


def _states_by_row(data: EncodedSequences, dtype: type[np.unsignedinteger]) -> np.ndarray:
    """Every variable's state [variable, row]."""
    labels = np.repeat(data.labels.T.astype(dtype), np.diff(data.offsets), axis=1)
    return np.array([*(data.columns[node] for node in range(len(data.columns))), *labels], dtype)


def _stretches(lists: list[np.ndarray], starts: np.ndarray, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each stretch of rows, where its entries begin [list] and end [list].

    Filling all lists stretch by stretch reads each row from memory once, and not once for every list.
    """
    borders = np.arange(0, rows + _STRETCH, _STRETCH, dtype=np.uint32)
    entries_before = np.column_stack([np.searchsorted(own, borders) for own in lists])
    return list(pairwise(np.ascontiguousarray(entries_before + starts[:-1])))


def _tick_for(duration: float) -> float:
    """The shortest tick, among powers of two, in which this much time still fits 62 bits."""
    return math.ldexp(1.0, max(math.frexp(duration)[1] - 62, -1000))


def _read_only(array: np.ndarray) -> np.ndarray:
    """Columns that polars lends are read-only; making all so compiles each kernel once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
