"""Counting kernels over per-feature change lists.

A family is a feature with its parents, and a cell is one joint state of those members. The time in a cell
is the sum of the moments of leaving it, less the sum of the moments of entering it. Each such moment is a
change of one member. So a family needs only its members' lists, in any order, and every pass is a tally
with no branches. Moments are whole ticks, so the sums cancel exactly.

A sequence of weight w adds w for each jump, and its moments come multiplied by w.
"""

import numpy as np

from bayesdial.runtime.compiled import inner_kernel, kernel

# Entries indexed at a time: enough to vectorise, few enough to stay in the first-level cache.
_BATCH = 512
# The most sums that `_add_by_target` keeps, so that they stay in the cache and have 16-bit positions.
_CACHED_CELLS = 2**16

# The arrays before, in_turn, targets, owners, weighted ticks and starts of `ChangeLists`.
Lists = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def true_places(mask: np.ndarray) -> np.ndarray:
    """`np.flatnonzero` in 32 bits, with no branch to guess wrong at each scattered change."""
    places = np.empty(np.count_nonzero(mask) + 1, np.uint32)
    _list_true(mask.view(np.uint8), places)
    return places[:-1]


@kernel
def _list_true(mask: np.ndarray, places: np.ndarray) -> None:
    found = np.uint64(0)
    for place in range(len(mask)):
        places[found] = place
        found += np.uint64(mask[place])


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
        # Bisection by hand: `np.searchsorted` takes a second to compile.
        owner, beyond = 0, len(offsets) - 1
        while beyond - owner > 1:
            middle = (owner + beyond) // 2
            owner, beyond = (middle, beyond) if offsets[middle] <= rows[lows[run]] else (owner, middle)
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


@inner_kernel
def _find_cells(
    states: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, start: int, cells: np.ndarray
) -> None:
    """Fill `cells` with the nodes' joint state from entry `start` on, given states [variable, entry]."""
    for place, node in enumerate(nodes):
        # A size of zero wipes what the buffer held.
        _append_axis(cells, states[node, start : start + len(cells)], sizes[node] if place else 0)


@inner_kernel
def _append_axis(cells: np.ndarray, states: np.ndarray, size: int) -> None:
    """Turn flat positions [entry] into those of a table with one more axis, given the `states` on it."""
    # Without these casts numba multiplies in 64 bits, and fewer entries fit a vector instruction.
    narrow = cells.dtype.type
    width = narrow(size)
    for entry in range(len(cells)):
        cells[entry] = narrow(cells[entry] * width) + narrow(states[entry])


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
    before, in_turn, *_ = lists
    # Where no changes share a row, a jump lies in the cell of its moment, and one pass can tally both.
    in_one_pass = weights is None and before is in_turn
    most_cells = int((bounds[1:, 2] - bounds[:-1, 2]).max(initial=0))
    scratch = (
        np.empty(most_cells, np.int64),
        np.empty(_CACHED_CELLS, np.int64),
        np.empty(_BATCH, np.uint16),
        np.empty((2, _BATCH), np.uint32),
    )
    _count_families(lists, weights, in_one_pass, tick, sizes, members, bounds, jumps, time, scratch)


@kernel
def _count_families(
    lists: Lists,
    weights: np.ndarray | None,
    in_one_pass: bool,
    tick: float,
    sizes: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """`scratch` has room for a family's ticks, for the sums and the batch of `_add_by_target`, and for
    two more batches.
    """
    before, in_turn, targets, owners, ticks, starts = lists
    all_sums, by_target, narrow_buffer, buffers = scratch
    ends = len(starts) - 2  # the list of ends follows those of the features
    for family in range(len(bounds) - 1):
        low, high = bounds[family], bounds[family + 1]
        nodes, own_jumps = members[low[0] : high[0]], jumps[low[1] : high[1]]
        own, has_jumps, sums = nodes[-1], False, all_sums[: high[2] - low[2]]
        _clear(sums)
        # How far apart two cells lie that differ by one in this node's state.
        stride = len(sums)
        for node in nodes:
            stride //= sizes[node]
            if node >= ends:  # a label never changes
                continue
            entries = int(starts[node]), int(starts[node + 1])
            cells = 2 * len(sums) * sizes[node]
            if cells < entries[1] - entries[0] and cells < _CACHED_CELLS:
                has_jumps = in_one_pass and node == own
                tally = own_jumps if has_jumps else own_jumps[:0]
                _add_by_target(
                    in_turn,
                    targets,
                    ticks,
                    entries,
                    nodes,
                    sizes,
                    sizes[node],
                    stride,
                    sums,
                    tally,
                    by_target,
                    narrow_buffer,
                )
            else:
                _add_directly(
                    in_turn, targets, ticks, entries, nodes, sizes, node, stride, sums, buffers[0], buffers[1]
                )
        if not has_jumps:
            _add_jumps(
                before,
                targets,
                owners,
                weights,
                (starts[own], starts[own + 1]),
                nodes,
                sizes,
                own_jumps,
                buffers[0],
            )
        _add_ends(in_turn, ticks, (starts[ends], starts[ends + 1]), nodes, sizes, sums)
        for cell in range(len(sums)):
            time[low[2] + cell] += sums[cell] * tick


@inner_kernel
def _clear(sums: np.ndarray) -> None:
    for cell in range(len(sums)):
        sums[cell] = 0


@inner_kernel
def _add_jumps(
    states: np.ndarray,
    targets: np.ndarray,
    owners: np.ndarray,
    weights: np.ndarray | None,
    entries: tuple[int, int],
    nodes: np.ndarray,
    sizes: np.ndarray,
    jumps: np.ndarray,
    buffer: np.ndarray,
) -> None:
    """Count the last node's changes in `jumps` [cell, target]."""
    for start in range(entries[0], entries[1], _BATCH):
        cells = buffer[: min(_BATCH, entries[1] - start)]
        _find_cells(states, nodes, sizes, start, cells)
        _append_axis(cells, targets[start : start + len(cells)], sizes[nodes[-1]])
        for entry in range(len(cells)):
            jumps[cells[entry]] += 1.0 if weights is None else weights[owners[start + entry]]


@inner_kernel
def _add_ends(
    states: np.ndarray,
    ticks: np.ndarray,
    entries: tuple[int, int],
    nodes: np.ndarray,
    sizes: np.ndarray,
    time: np.ndarray,
) -> None:
    """A sequence enters its first cell at tick 0, which adds nothing, and leaves its last at its end."""
    for entry in range(entries[0], entries[1]):
        cell = 0
        for node in nodes:
            cell = cell * sizes[node] + states[node, entry]
        time[cell] += ticks[entry]


@inner_kernel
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
    buffer: np.ndarray,
    entered: np.ndarray,
) -> None:
    """Add each change's moment to the cell that it leaves, and take it from the cell that it enters."""
    for start in range(entries[0], entries[1], _BATCH):
        cells = buffer[: min(_BATCH, entries[1] - start)]
        _find_cells(states, nodes, sizes, start, cells)
        source, target, moments = states[mover, start:], targets[start:], ticks[start:]
        # A loop of its own, so that it is vectorised.
        for entry in range(len(cells)):
            step = np.uint32(np.uint32(target[entry]) - np.uint32(source[entry]))
            entered[entry] = cells[entry] + np.uint32(np.uint32(stride) * step)
        for entry in range(len(cells)):
            moment = moments[entry]
            time[cells[entry]] += moment
            time[entered[entry]] -= moment


@inner_kernel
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
    sums: np.ndarray,
    buffer: np.ndarray,
) -> None:
    """The same for a small table, with one write a change: first sum the moments by cell and target.

    The changes are counted in `jumps` [cell, target] on the way, unless that is empty.
    """
    _clear(sums[: len(time) * size])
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
    _enter_and_leave(sums, size, stride, time)


@inner_kernel
def _enter_and_leave(sums: np.ndarray, size: int, stride: int, time: np.ndarray) -> None:
    """Add sums of moments [cell, target] to the cells that are left, and take them from those entered."""
    # In each `first` cell the mover is in state 0. Unsigned positions spare a test for negative ones.
    for block in range(0, len(time), size * stride):
        for first in range(block, block + stride):
            for state in range(size):
                left, leaving = np.uint64(first + state * stride), 0
                for target in range(size):
                    moment = sums[left * np.uint64(size) + np.uint64(target)]
                    leaving += moment
                    time[np.uint64(first + target * stride)] -= moment
                time[left] += leaving
