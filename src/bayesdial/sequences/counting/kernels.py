"""Counting kernels over per-feature change lists.

A family is a feature with its parents, and a cell is one joint state of those members. The time in a cell
is the sum of the moments of leaving it, less the sum of the moments of entering it. Each such moment is a
change of one member. So a family needs only its members' lists, in any order, and every pass is a tally
with no branches. Moments are whole ticks, so the sums cancel exactly.

A sequence of weight w adds w for each jump, and its moments come multiplied by w.
"""

import numpy as np

from bayesdial.runtime.compiled import kernel

# Entries indexed at a time: enough to vectorise, few enough to stay in the first-level cache.
_BATCH = 512
# The most sums that `_add_by_target` keeps, so that they stay in the cache.
_CACHED_CELLS = 2**16

# The arrays before, in_turn, targets, owners, weighted ticks and starts of `ChangeLists`.
Lists = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def gather(
    source: np.ndarray, places: np.ndarray, lows: np.ndarray, highs: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` [entry] to `source[places]`, in each run of entries from `lows` [run] up to `highs` [run].

    `places` [entry] is unsigned, which spares a test for negative indices.
    """
    for run in range(len(lows)):
        wanted, found = places[lows[run] : highs[run]], out[lows[run] : highs[run]]
        for entry in range(len(wanted)):
            found[entry] = source[wanted[entry]]


@kernel
def locate(
    rows: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    times: np.ndarray,
    offsets: np.ndarray,
    ticks_per_unit: float,
    owners: np.ndarray,
    ticks: np.ndarray,
    has_entry: np.ndarray,
) -> float:
    """Find the sequence and the moment of each entry, in runs of entries as for `gather`.

    Reads `rows` [entry], which rise within a run, `times` [row] and `offsets` [sequence + 1].
    Fills `owners` [entry] and `ticks` [entry], and marks `has_entry` [row]. Returns the shortest time above
    zero between an entry's row and the next.
    """
    shortest = np.inf
    for run in range(len(lows)):
        if lows[run] == highs[run]:
            continue
        owner = np.searchsorted(offsets, rows[lows[run]], side="right") - 1
        for entry in range(lows[run], highs[run]):
            row = rows[entry]
            while offsets[owner + 1] <= row:
                owner += 1
            owners[entry], has_entry[row] = owner, True
            # A change takes effect in the next row. The entry for a last row has no next one.
            next_row = min(row + 1, offsets[owner + 1] - 1)
            ticks[entry] = np.int64((times[next_row] - times[offsets[owner]]) * ticks_per_unit)
            step = times[next_row] - times[row]
            shortest = min(shortest, step if step > 0 else np.inf)
    return shortest


@kernel
def stretched(ticks: np.ndarray, owners: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Multiply ticks [entry] by the factor [sequence] of each entry's owner, and round down."""
    result = np.empty_like(ticks)
    for entry in range(len(ticks)):
        result[entry] = np.int64(ticks[entry] * factors[owners[entry]])
    return result


@kernel
def _find_cells(
    states: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, start: int, cells: np.ndarray
) -> None:
    """Fill `cells` with the nodes' joint state from entry `start` on, given states [variable, entry]."""
    for place, node in enumerate(nodes):
        # A size of zero wipes what the buffer held.
        _append_axis(cells, states[node, start : start + len(cells)], sizes[node] if place else 0)


@kernel
def _append_axis(cells: np.ndarray, states: np.ndarray, size: int) -> None:
    """Turn flat positions [entry] into those of a table with one more axis, given the `states` on it."""
    width = np.uint32(size)
    for entry in range(len(cells)):
        cells[entry] = cells[entry] * width + states[entry]


@kernel
def count_families(
    lists: Lists,
    weights: np.ndarray | None,
    tick: float,
    sizes: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
) -> None:
    """Add several families' statistics to flat tables that lie end to end.

    A row of `bounds` [family + 1, 3] says where a family begins in `members`, `jumps` and `time`, and the
    next row where it ends. `weights` is [sequence], and `sizes` [variable].
    """
    for family in range(len(bounds) - 1):
        low, high = bounds[family], bounds[family + 1]
        ticks = np.zeros(high[2] - low[2], np.int64)
        _count_family(lists, weights, members[low[0] : high[0]], sizes, jumps[low[1] : high[1]], ticks)
        for cell in range(len(ticks)):
            time[low[2] + cell] += ticks[cell] * tick


@kernel
def _count_family(
    lists: Lists,
    weights: np.ndarray | None,
    nodes: np.ndarray,
    sizes: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
) -> None:
    """Add the last node's jumps [cell, target] and the ticks [cell] to flat tables."""
    before, in_turn, targets, owners, ticks, starts = lists
    own, ends = nodes[-1], len(starts) - 2  # the list of ends follows those of the features
    # Where no changes share a row, a jump lies in the cell of its moment, and one pass can tally both.
    in_one_pass = weights is None and before.ctypes.data == in_turn.ctypes.data
    has_jumps = False
    # How far apart two cells lie that differ by one in this node's state.
    stride = len(time)
    for node in nodes:
        stride //= sizes[node]
        if node >= ends:  # a label never changes
            continue
        entries = int(starts[node]), int(starts[node + 1])
        is_small = 2 * len(time) * sizes[node] < min(entries[1] - entries[0], _CACHED_CELLS)
        if is_small:
            has_jumps = in_one_pass and node == own
            tally = jumps if has_jumps else jumps[:0]
            _add_by_target(in_turn, targets, ticks, entries, nodes, sizes, sizes[node], stride, time, tally)
        else:
            _add_directly(in_turn, targets, ticks, entries, nodes, sizes, node, stride, time)
    buffer = np.empty(_BATCH, np.uint32)
    if not has_jumps:
        for start in range(starts[own], starts[own + 1], _BATCH):
            cells = buffer[: min(_BATCH, starts[own + 1] - start)]
            _find_cells(before, nodes, sizes, start, cells)
            _append_axis(cells, targets[start : start + len(cells)], sizes[own])
            for entry in range(len(cells)):
                jumps[cells[entry]] += 1.0 if weights is None else weights[owners[start + entry]]
    # A sequence enters its first cell at tick 0, which adds nothing, and leaves its last at its end.
    for start in range(starts[ends], starts[ends + 1], _BATCH):
        cells = buffer[: min(_BATCH, starts[ends + 1] - start)]
        _find_cells(in_turn, nodes, sizes, start, cells)
        for entry in range(len(cells)):
            time[cells[entry]] += ticks[start + entry]


@kernel
def _add_directly(
    states: np.ndarray,
    targets: np.ndarray,
    ticks: np.ndarray,
    entries: tuple[int, int],
    nodes: np.ndarray,
    sizes: np.ndarray,
    mover: int,
    stride: int,
    time: np.ndarray,
) -> None:
    """Add each change's moment to the cell that it leaves, and take it from the cell that it enters."""
    buffer, entered = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    for start in range(entries[0], entries[1], _BATCH):
        cells = buffer[: min(_BATCH, entries[1] - start)]
        _find_cells(states, nodes, sizes, start, cells)
        source, target, moments = states[mover, start:], targets[start:], ticks[start:]
        # A loop of its own, so that it is vectorised.
        for entry in range(len(cells)):
            entered[entry] = cells[entry] + np.uint32(stride) * (np.uint32(target[entry]) - source[entry])
        for entry in range(len(cells)):
            moment = moments[entry]
            time[cells[entry]] += moment
            time[entered[entry]] -= moment


@kernel
def _add_by_target(
    states: np.ndarray,
    targets: np.ndarray,
    ticks: np.ndarray,
    entries: tuple[int, int],
    nodes: np.ndarray,
    sizes: np.ndarray,
    size: int,
    stride: int,
    time: np.ndarray,
    jumps: np.ndarray,
) -> None:
    """The same for a small table, with one write a change: first sum the moments by cell and target.

    The changes are counted in `jumps` [cell, target] on the way, unless that is empty.
    """
    sums, buffer = np.zeros(len(time) * size, np.int64), np.empty(_BATCH, np.uint32)
    for start in range(entries[0], entries[1], _BATCH):
        cells = buffer[: min(_BATCH, entries[1] - start)]
        _find_cells(states, nodes, sizes, start, cells)
        _append_axis(cells, targets[start : start + len(cells)], size)
        moments = ticks[start:]
        for entry in range(len(cells)):
            cell = cells[entry]
            sums[cell] += moments[entry]
            if len(jumps):
                jumps[cell] += 1.0
    for cell in range(len(time)):
        state = cell // stride % size
        for target in range(size):
            time[cell] += sums[cell * size + target]
            time[cell + (target - state) * stride] -= sums[cell * size + target]
