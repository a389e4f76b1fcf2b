"""Numbers that describe one feature in one sequence, for the linear evidence.

A feature of k states has k columns for each of `STATE_KINDS`, then k² for its jumps. Counts enter as
log(1 + count), since the tenth repeat says less than the first.
"""

import numpy as np
from scipy import sparse

from bayesdial.sequences.counting.cases import Cases, MemoryKey, PieceStatistics

STATE_KINDS = ("time", "visits", "first state", "last state")
COUNTED_KINDS = ("visits", "jump")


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
    statistics, weights = cases.statistics(node), cases.data.weights_or_ones[cases.owners]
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
    cells = columns[columns >= width] - width
    jumps = cases.totals(statistics.jumps[:, cells].toarray())
    if ("jumps", node) in cases.past:
        jumps = jumps + cases.past["jumps", node][:, cells][cases.owners]
    return np.hstack([of_states[:, columns[columns < width]], np.log1p(jumps)])


def _of_states(cases: Cases, node: int, statistics: PieceStatistics) -> np.ndarray:
    """Values [case, column] of all columns of the `STATE_KINDS`."""
    size = cases.sizes[node]
    first = _first_states(cases, node)[:, None] == np.arange(size)
    last = cases.data.columns[node][cases.lasts, None] == np.arange(size)
    time = _time(cases, node, statistics)
    duration = time.sum(1, keepdims=True)
    # A case that takes no time counts as wholly in its last state.
    shares = np.divide(time, duration, out=last.astype(float), where=duration > 0)
    # A matrix [(from, to), state] that adds up the jumps into each state.
    into = sparse.csr_array((np.ones(size**2), np.arange(size**2) % size, np.arange(size**2 + 1)))
    visits = first + cases.totals((statistics.jumps @ into).toarray())
    if ("jumps", node) in cases.past:
        visits += (cases.past["jumps", node] @ into)[cases.owners]
    return np.hstack([shares, np.log1p(visits), first, last])


def _time(cases: Cases, node: int, statistics: PieceStatistics) -> np.ndarray:
    """The time in each state [case, state]."""
    time = cases.totals(statistics.time.toarray())
    return time + cases.past["time", node][cases.owners] if ("time", node) in cases.past else time


def _first_states(cases: Cases, node: int) -> np.ndarray:
    """[case]."""
    return np.asarray(cases.past.get(("first state", node), cases.data.first_states(node)))[cases.owners]


def remember(cases: Cases, node: int) -> dict[MemoryKey, np.ndarray]:
    """What `summaries` needs of each sequence's rows so far, in order to go on."""
    whole = cases.whole()
    statistics = whole.statistics(node)
    return {
        ("first state", node): _first_states(whole, node),
        ("time", node): _time(whole, node, statistics),
        ("jumps", node): statistics.jumps.toarray() + cases.past.get(("jumps", node), 0.0),
    }


def coverage(cases: Cases, node: int, columns: np.ndarray) -> np.ndarray | float:
    """How much of what a column describes lies in states that training saw [case, column]."""
    size, states = cases.sizes[node], cases.data.columns[node]
    if states.max() < size and not cases.past:
        return 1.0
    first, last = _first_states(cases, node) < size, states[cases.lasts] < size
    seen, duration = _time(cases, node, cases.statistics(node)).sum(axis=1), cases.ages
    share = np.divide(seen, duration, out=last.astype(float), where=duration > 0)
    by_kind = {"first state": first, "last state": last}
    return np.column_stack([by_kind.get(describe_summary(column, size)[0], share) for column in columns])


def ages_of(case: Cases, node: int, kind: str, state: int, target: int | None) -> tuple[float, float] | None:
    """When the thing that a summary describes happened in one case."""
    moments = {"first state": 0.0, "last state": float(case.ages[0])}
    return (moments[kind], moments[kind]) if kind in moments else ages_in_state(case, node, state, target)


def ages_in_state(
    case: Cases, node: int, state: int, target: int | None = None
) -> tuple[float, float] | None:
    """For one case, the span of its stays in a state or, with a `target`, of its jumps from there to it."""
    rows = slice(case.origins[0], case.lasts[0] + 1)
    states, ages = case.data.columns[node][rows], case.data.times[rows] - case.data.times[rows.start]
    after = np.concatenate([[False], states[:-1] == state])
    found = ages[(states == state) | after] if target is None else ages[after & (states == target)]
    return (float(found[0]), float(found[-1])) if len(found) else None
