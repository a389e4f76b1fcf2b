"""The share of sequences in each state over time, from the data alone: what a forecast is checked against."""

import numpy as np

from bayesdial.sequences.data.container import owners
from bayesdial.sequences.states.schema import EncodedSequences


def observed_shares(data: EncodedSequences, node: int, size: int, times: np.ndarray) -> np.ndarray:
    """Aalen and Johansen's estimate [time, state], at rising `times` since each sequence's first row.

    Plain shares would mislead, since sequences often end because of their state. Here each jump moves a part
    of its state's share: one over the number of sequences that are still seen in that state. States that
    training never saw count as one more, which is left out of the result.
    """
    states, sequence = data.columns[node].astype(np.intp), owners(data.offsets)
    clock = data.times - data.times[data.offsets[:-1]][sequence]
    is_last = np.zeros(len(states), bool)
    is_last[data.offsets[1:] - 1] = True
    # An event is a jump, or the end of a sequence. At equal times they keep the order within their sequences,
    # and ends come last.
    jumps, ends = np.flatnonzero(~is_last[:-1] & (states[:-1] != states[1:])), np.flatnonzero(is_last)
    when = np.concatenate([clock[jumps + 1], clock[ends]])
    sources = states[np.concatenate([jumps, ends])]
    targets = np.concatenate([states[jumps + 1], np.full(len(ends), -1)])
    order = np.argsort(when, kind="stable")

    present = np.bincount(data.first_states(node), minlength=size + 1).astype(float)
    shares, results = present / present.sum(), []
    for events in np.split(order, np.searchsorted(when[order], times, "right"))[:-1]:
        for source, target in zip(sources[events].tolist(), targets[events].tolist(), strict=True):
            if target >= 0:
                moved = shares[source] / present[source]
                shares[source] -= moved
                shares[target] += moved
                present[target] += 1
            present[source] -= 1
        results.append(shares[:size].copy())
    return np.array(results)
