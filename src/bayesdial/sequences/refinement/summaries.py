"""Numbers that describe one feature in one sequence, for the linear factors.

A feature of k states has k columns for each of `STATE_KINDS`, then k² for its jumps. Counts enter as
log(1 + count), since the tenth repeat says less than the first.
"""

import numpy as np
from scipy import sparse

from bayesdial.sequences.counting.pieces import Pieces, PieceStatistics

STATE_KINDS = ("time", "visits", "first state", "last state")


def column_count(size: int) -> int:
    """The number of columns of a feature with `size` states."""
    return size * len(STATE_KINDS) + size**2


def describe(column: int, size: int) -> tuple[str, int, int | None]:
    """A column's kind, its state and, for a jump, the target."""
    block, state = divmod(column, size)
    if block < len(STATE_KINDS):
        return STATE_KINDS[block], state, None
    return "jump", block - len(STATE_KINDS), state


def support(pieces: Pieces, node: int) -> np.ndarray:
    """The weighted number of sequences in which each column is not zero [column]."""
    statistics, weights = pieces.statistics(node), pieces.data.weights_or_ones
    of_states = np.einsum("i,ij->j", weights, _of_states(pieces, node, statistics) != 0)
    jumps = statistics.jumps
    jumps.sum_duplicates()
    kinds_of_jump = np.diff(jumps.indptr)
    of_jumps = np.bincount(jumps.indices, np.repeat(weights, kinds_of_jump), jumps.shape[1])
    return np.concatenate([of_states, of_jumps])


def summaries(pieces: Pieces, node: int, columns: np.ndarray) -> np.ndarray:
    """Values [case, column] of some columns, given in rising order."""
    statistics = pieces.statistics(node)
    of_states = _of_states(pieces, node, statistics)
    width = of_states.shape[1]
    jumps = pieces.totals(statistics.jumps[:, columns[columns >= width] - width].toarray())
    return np.hstack([of_states[:, columns[columns < width]], np.log1p(jumps)])


def _of_states(pieces: Pieces, node: int, statistics: PieceStatistics) -> np.ndarray:
    """Values [case, column] of all columns of the `STATE_KINDS`."""
    size, states = pieces.sizes[node], pieces.data.columns[node]
    first, last = (states[rows, None] == np.arange(size) for rows in (pieces.origins, pieces.lasts))
    time = pieces.totals(statistics.time.toarray())
    duration = time.sum(1, keepdims=True)
    # A case that takes no time counts as wholly in its last state.
    shares = np.divide(time, duration, out=last.astype(float), where=duration > 0)
    # A matrix [(from, to), state] that adds up the jumps into each state.
    into = sparse.csr_array((np.ones(size**2), np.arange(size**2) % size, np.arange(size**2 + 1)))
    visits = first + pieces.totals((statistics.jumps @ into).toarray())
    return np.hstack([shares, np.log1p(visits), first, last])


def coverage(pieces: Pieces, node: int, columns: np.ndarray) -> np.ndarray | float:
    """How much of what a column describes lies in states that training saw [case, column]."""
    size, states, times = pieces.sizes[node], pieces.data.columns[node], pieces.data.times
    if states.max() < size:
        return 1.0
    first, last = states[pieces.origins] < size, states[pieces.lasts] < size
    seen = pieces.totals(pieces.statistics(node).time.sum(1)[:, None])[:, 0]
    duration = times[pieces.lasts] - times[pieces.origins]
    share = np.divide(seen, duration, out=last.astype(float), where=duration > 0)
    by_kind = {"first state": first, "last state": last}
    return np.column_stack([by_kind.get(describe(column, size)[0], share) for column in columns])
