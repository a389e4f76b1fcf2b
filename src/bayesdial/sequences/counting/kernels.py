"""Counting kernels over per-feature change lists.

Time in a cell is the sum of the moments of leaving it less the moments of entering it. Each of those
is a change of one member of the family, so a family needs its members' lists alone, and needs them in
no order: every pass is a branch-free tally. Moments are whole ticks, so the sums cancel exactly.
"""

import numpy as np

from bayesdial.compiled import kernel

# Entries indexed at a time: enough to vectorise, few enough to stay in the first-level cache.
_BATCH = 2048


@kernel
def gather(source: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """out = source[places], for unsigned places, without NumPy's bounds checks."""
    for entry in range(len(places)):
        out[entry] = source[places[entry]]


@kernel
def locate(
    rows: np.ndarray,
    times: np.ndarray,
    offsets: np.ndarray,
    scale: float,
    owners: np.ndarray,
    ticks: np.ndarray,
) -> None:
    """For rising row numbers, fill in their sequences and their ticks since the sequence began."""
    owner = 0
    for entry in range(len(rows)):
        row = rows[entry]
        while offsets[owner + 1] <= row:
            owner += 1
        owners[entry] = owner
        ticks[entry] = np.int64((times[row] - times[offsets[owner]]) * scale)


@kernel
def _index(states: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, start: int, cells: np.ndarray) -> None:
    """Fill `cells` with the flat position of the nodes' states, for the entries from `start`."""
    cells[:] = 0
    for node in nodes:
        row, size = states[node, start : start + len(cells)], np.uint32(sizes[node])
        for entry in range(len(cells)):
            cells[entry] = cells[entry] * size + row[entry]


@kernel
def count_jumps(
    before: np.ndarray,
    targets: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    sizes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the jumps of the last of `nodes` to the flat table out[states of nodes, target]."""
    own = nodes[-1]
    size = np.uint32(sizes[own])
    buffer = np.empty(_BATCH, np.uint32)
    for start in range(starts[own], starts[own + 1], _BATCH):
        cells = buffer[: min(_BATCH, starts[own + 1] - start)]
        _index(before, nodes, sizes, start, cells)
        target = targets[start : start + len(cells)]
        for entry in range(len(cells)):
            cells[entry] = cells[entry] * size + target[entry]
        for entry in range(len(cells)):
            out[cells[entry]] += 1


@kernel
def count_ticks(
    states: np.ndarray,
    targets: np.ndarray,
    ticks: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    sizes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the ticks spent in each cell to the flat table out[states of nodes]."""
    ends = len(starts) - 2
    left_buffer, entered_buffer = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    stride = len(out)
    for node in nodes:
        stride //= sizes[node]
        if node >= ends:  # a label, which never changes
            continue
        step = np.uint32(stride)
        for start in range(starts[node], starts[node + 1], _BATCH):
            stop = min(start + _BATCH, starts[node + 1])
            left, entered = left_buffer[: stop - start], entered_buffer[: stop - start]
            _index(states, nodes, sizes, start, left)
            source, target, moment = states[node, start:stop], targets[start:stop], ticks[start:stop]
            for entry in range(len(left)):
                entered[entry] = left[entry] + step * target[entry] - step * source[entry]
            for entry in range(len(left)):
                tick = moment[entry]
                out[left[entry]] += tick
                out[entered[entry]] -= tick
    # A sequence enters its first cell at tick 0, which adds nothing, and leaves its last at its end.
    for start in range(starts[ends], starts[ends + 1], _BATCH):
        left = left_buffer[: min(_BATCH, starts[ends + 1] - start)]
        _index(states, nodes, sizes, start, left)
        for entry in range(len(left)):
            out[left[entry]] += ticks[start + entry]
