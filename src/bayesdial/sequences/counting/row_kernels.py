"""The counting of `kernels`, for change lists whose entries look their states up in the rows."""

import numpy as np

from bayesdial.runtime.compiled import kernel

# Entries indexed at a time, so that their cells stay in the first-level cache.
_BATCH = 2048

# The arrays states, rows, targets, owners, weighted ticks and starts of `ChangeLists`.
RowLists = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def count_families(
    lists: RowLists,
    weights: np.ndarray | None,
    tick: float,
    sizes: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
) -> None:
    """Add several families' statistics to flat tables, as `kernels.count_families` does."""
    for family in range(len(bounds) - 1):
        low, high = bounds[family], bounds[family + 1]
        nodes, ticks = members[low[0] : high[0]], np.zeros(high[2] - low[2], np.int64)
        _add_jumps(lists, weights, nodes, sizes, jumps[low[1] : high[1]])
        _add_ticks(lists, nodes, sizes, ticks)
        for cell in range(len(ticks)):
            time[low[2] + cell] += ticks[cell] * tick


@kernel
def _add_jumps(
    lists: RowLists, weights: np.ndarray | None, nodes: np.ndarray, sizes: np.ndarray, jumps: np.ndarray
) -> None:
    """Add the last node's jumps to a flat table [cell, target]."""
    states, rows, targets, owners, _, starts = lists
    own, buffer = nodes[-1], np.empty(_BATCH, np.uint32)
    size = np.uint32(sizes[own])
    for start in range(starts[own], starts[own + 1], _BATCH):
        batch = slice(start, min(start + _BATCH, starts[own + 1]))
        cells, target, owner = (
            _cells(states, rows[batch], nodes, sizes, 0, buffer),
            targets[batch],
            owners[batch],
        )
        for entry in range(len(cells)):
            jumps[cells[entry] * size + target[entry]] += 1.0 if weights is None else weights[owner[entry]]


@kernel
def _add_ticks(lists: RowLists, nodes: np.ndarray, sizes: np.ndarray, time: np.ndarray) -> None:
    """Add each change's moment to the cell [cell] that it leaves, and take it from the one that it enters."""
    states, rows, _, _, ticks, starts = lists
    ends = len(starts) - 2  # the list of ends follows those of the features
    left_buffer, entered_buffer = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    for mover in nodes:
        if mover >= ends:  # a label never changes
            continue
        for start in range(starts[mover], starts[mover + 1], _BATCH):
            batch = slice(start, min(start + _BATCH, starts[mover + 1]))
            left = _cells(states, rows[batch], nodes, sizes, mover, left_buffer)
            entered = _cells(states, rows[batch], nodes, sizes, mover + 1, entered_buffer)
            moments = ticks[batch]
            for entry in range(len(left)):
                time[left[entry]] += moments[entry]
                time[entered[entry]] -= moments[entry]
    for start in range(starts[ends], starts[ends + 1], _BATCH):
        batch = slice(start, min(start + _BATCH, starts[ends + 1]))
        left, moments = _cells(states, rows[batch], nodes, sizes, 0, left_buffer), ticks[batch]
        for entry in range(len(left)):
            time[left[entry]] += moments[entry]


@kernel
def _cells(
    states: np.ndarray, rows: np.ndarray, nodes: np.ndarray, sizes: np.ndarray, moved: int, buffer: np.ndarray
) -> np.ndarray:
    """The nodes' joint state [entry] in these rows [entry], given states [variable, row].

    Changes that share a row happen in turn: the first `moved` variables have their next row's state already.
    """
    cells = buffer[: len(rows)]
    cells[:] = 0
    for node in nodes:
        column, size = states[node, 1 if node < moved else 0 :], np.uint32(sizes[node])
        for entry in range(len(rows)):
            cells[entry] = cells[entry] * size + column[rows[entry]]
    return cells
