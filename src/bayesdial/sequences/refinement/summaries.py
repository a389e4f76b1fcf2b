"""Numbers that describe one feature in one sequence, for the linear factors.

A feature of k states has k columns for each of `STATE_KINDS`, then k² for its jumps. Counts enter as
log(1 + count), since the tenth repeat says less than the first.
"""

import numpy as np
from scipy import sparse

from bayesdial.sequences.counting.cases import Cases, PieceStatistics

STATE_KINDS = ("time", "visits", "first state", "last state")


def column_count(size: int) -> int:
    """The number of columns of a feature with `size` states."""
    return size * len(STATE_KINDS) + size**2


def describe_summary(column: int, size: int) -> tuple[str, int, int | None]:
    """A column's kind, its state and, for a jump, the target."""
    block, state = divmod(column, size)
    if block < len(STATE_KINDS):
        return STATE_KINDS[block], state, None
    return "jump", block - len(STATE_KINDS), state


def support(cases: Cases, node: int) -> np.ndarray:
    """The weighted number of sequences in which each column is not zero [column]."""
    statistics, weights = cases.statistics(node), cases.data.weights_or_ones
    of_states = np.einsum("i,ij->j", weights, _of_states(cases, node, statistics) != 0)
    jumps = statistics.jumps
    jumps.sum_duplicates()
    kinds_of_jump = np.diff(jumps.indptr)
    of_jumps = np.bincount(jumps.indices, np.repeat(weights, kinds_of_jump), jumps.shape[1])
    return np.concatenate([of_states, of_jumps])


def summaries(cases: Cases, node: int, columns: np.ndarray) -> np.ndarray:
    """Values [case, column] of some columns, given in rising order."""
    statistics = cases.statistics(node)
    of_states = _of_states(cases, node, statistics)
    width = of_states.shape[1]
    jumps = cases.totals(statistics.jumps[:, columns[columns >= width] - width].toarray())
    return np.hstack([of_states[:, columns[columns < width]], np.log1p(jumps)])


def _of_states(cases: Cases, node: int, statistics: PieceStatistics) -> np.ndarray:
    """Values [case, column] of all columns of the `STATE_KINDS`."""
    size, states = cases.sizes[node], cases.data.columns[node]
    first, last = (states[rows, None] == np.arange(size) for rows in (cases.origins, cases.lasts))
    time = cases.totals(statistics.time.toarray())
    duration = time.sum(1, keepdims=True)
    # A case that takes no time counts as wholly in its last state.
    shares = np.divide(time, duration, out=last.astype(float), where=duration > 0)
    # A matrix [(from, to), state] that adds up the jumps into each state.
    into = sparse.csr_array((np.ones(size**2), np.arange(size**2) % size, np.arange(size**2 + 1)))
    visits = first + cases.totals((statistics.jumps @ into).toarray())
    return np.hstack([shares, np.log1p(visits), first, last])


def coverage(cases: Cases, node: int, columns: np.ndarray) -> np.ndarray | float:
    """How much of what a column describes lies in states that training saw [case, column]."""
    size, states, times = cases.sizes[node], cases.data.columns[node], cases.data.times
    if states.max() < size:
        return 1.0
    first, last = states[cases.origins] < size, states[cases.lasts] < size
    seen = cases.totals(cases.statistics(node).time.sum(1)[:, None])[:, 0]
    duration = times[cases.lasts] - times[cases.origins]
    share = np.divide(seen, duration, out=last.astype(float), where=duration > 0)
    by_kind = {"first state": first, "last state": last}
    return np.column_stack([by_kind.get(describe_summary(column, size)[0], share) for column in columns])
