"""Counting kernels over per-feature change lists.

Time in a cell is the sum of the moments of leaving it less the moments of entering it. Each of those
is a change of one member of the family, so a family needs its members' lists alone, and needs them in
no order: every pass is a branch-free tally. Moments are whole ticks, so the sums cancel exactly.
A sequence of weight w adds w for each jump, and its moments come multiplied by w.
"""

import numpy as np

from bayesdial.runtime.compiled import kernel

# Entries indexed at a time: enough to vectorise, few enough to stay in the first-level cache.
_BATCH = 2048
_CACHED_CELLS = 2**18

# The arrays before, in_turn, targets, owners, weighted ticks and starts of `ChangeLists`.
Lists = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def gather(
    source: np.ndarray, places: np.ndarray, lows: np.ndarray, highs: np.ndarray, out: np.ndarray
) -> None:
    """out = source[places], within each run of entries from `lows` up to `highs`. Places are unsigned."""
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
    scale: float,
    owners: np.ndarray,
    ticks: np.ndarray,
    touched: np.ndarray,
) -> None:
    """Within runs of rising rows, mark each, and fill in its sequence and the ticks up to its end."""
    for run in range(len(lows)):
        if lows[run] == highs[run]:
            continue
        owner = np.searchsorted(offsets, rows[lows[run]], side="right") - 1
        for entry in range(lows[run], highs[run]):
            row = rows[entry]
            while offsets[owner + 1] <= row:
                owner += 1
            owners[entry], touched[row] = owner, True
            ticks[entry] = np.int64(
                (times[min(row + 1, offsets[owner + 1] - 1)] - times[offsets[owner]]) * scale
            )


@kernel
def stretched(ticks: np.ndarray, owners: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Multiply ticks [entry] by the factor [sequence] of each entry's owner, and round down."""
    result = np.empty_like(ticks)
    for entry in range(len(ticks)):
        result[entry] = np.int64(ticks[entry] * factors[owners[entry]])
    return result


@kernel
def _index(states: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, start: int, cells: np.ndarray) -> None:
    """Fill `cells` with the flat position of the nodes' states, for the entries from `start`."""
    cells[:] = 0
    for node in nodes:
        _refine(cells, states[node, start : start + len(cells)], sizes[node])


@kernel
def _refine(cells: np.ndarray, states: np.ndarray, size: int) -> None:
    """Append an axis to flat positions."""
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

    A row of `bounds` says where a family begins in `members`, `jumps` and `time`; the next, where it ends.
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
    """Add the last node's jumps [cell, target] and the ticks [cell], flat; a cell is the nodes' states."""
    before, in_turn, targets, owners, ticks, starts = lists
    own, ends = nodes[-1], len(starts) - 2
    buffer = np.empty(_BATCH, np.uint32)
    for start in range(starts[own], starts[own + 1], _BATCH):
        cells = buffer[: min(_BATCH, starts[own + 1] - start)]
        _index(before, nodes, sizes, start, cells)
        _refine(cells, targets[start : start + len(cells)], sizes[own])
        for entry in range(len(cells)):
            jumps[cells[entry]] += 1.0 if weights is None else weights[owners[start + entry]]
    stride = len(time)
    for node in nodes:
        stride //= sizes[node]
        if node < ends:  # a label never changes
            own_list = slice(starts[node], starts[node + 1])
            if 2 * len(time) * sizes[node] < min(own_list.stop - own_list.start, _CACHED_CELLS):
                _add_by_target(in_turn, targets, ticks, own_list, nodes, sizes, sizes[node], stride, time)
            else:
                _add_directly(in_turn, targets, ticks, own_list, nodes, sizes, node, stride, time)
    # A sequence enters its first cell at tick 0, which adds nothing, and leaves its last at its end.
    for start in range(starts[ends], starts[ends + 1], _BATCH):
        cells = buffer[: min(_BATCH, starts[ends + 1] - start)]
        _index(in_turn, nodes, sizes, start, cells)
        for entry in range(len(cells)):
            time[cells[entry]] += ticks[start + entry]


@kernel
def _add_directly(
    states: np.ndarray,
    targets: np.ndarray,
    ticks: np.ndarray,
    entries: slice,
    nodes: np.ndarray,
    sizes: np.ndarray,
    mover: int,
    stride: int,
    time: np.ndarray,
) -> None:
    """Add each change's moment to the cell that it leaves, and take it from the cell that it enters."""
    buffer = np.empty(_BATCH, np.uint32)
    for start in range(entries.start, entries.stop, _BATCH):
        cells = buffer[: min(_BATCH, entries.stop - start)]
        _index(states, nodes, sizes, start, cells)
        source, target, moments = states[mover, start:], targets[start:], ticks[start:]
        for entry in range(len(cells)):
            time[cells[entry]] += moments[entry]
            time[np.uint32(cells[entry] + stride * (np.int64(target[entry]) - source[entry]))] -= moments[
                entry
            ]


@kernel
def _add_by_target(
    states: np.ndarray,
    targets: np.ndarray,
    ticks: np.ndarray,
    entries: slice,
    nodes: np.ndarray,
    sizes: np.ndarray,
    size: int,
    stride: int,
    time: np.ndarray,
) -> None:
    """The same for a small table, with one write a change: first sum the moments by cell and target."""
    sums, buffer = np.zeros(len(time) * size, np.int64), np.empty(_BATCH, np.uint32)
    for start in range(entries.start, entries.stop, _BATCH):
        cells = buffer[: min(_BATCH, entries.stop - start)]
        _index(states, nodes, sizes, start, cells)
        _refine(cells, targets[start : start + len(cells)], size)
        moments = ticks[start:]
        for entry in range(len(cells)):
            sums[cells[entry]] += moments[entry]
    for cell in range(len(time)):
        lowest = cell - cell // stride % size * stride
        for target in range(size):
            time[cell] += sums[cell * size + target]
            time[lowest + target * stride] -= sums[cell * size + target]
