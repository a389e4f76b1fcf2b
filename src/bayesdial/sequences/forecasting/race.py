"""`next_jump`: the race between all jumps that can happen now."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bayesdial.sequences.forecasting import paths
from bayesdial.sequences.forecasting.joint import MOST_JOINT_STATES
from bayesdial.sequences.forecasting.probabilities import feature_column, state_column
from bayesdial.sequences.forecasting.starts import Starts, StartStates


def next_jump(starts: Starts, seed: int) -> pl.DataFrame:
    """id, feature, to, probability and wait, likeliest first; and standard_error if the start is sampled.

    A start from which nothing can move has one row, with no feature and an infinite wait.
    """
    network, features = starts.network, starts.network.schema.feature_nodes
    targets = state_column(network.schema, features)
    is_exact = starts.most_cases(features) <= MOST_JOINT_STATES
    # The last column stays zero, and makes the row of a start that cannot move.
    chances, waits = np.zeros((len(starts), len(targets) + 1)), np.zeros(len(starts))
    for cases in starts.each_case(features) if is_exact else _drawn(starts, np.random.default_rng(seed)):
        rates = np.hstack([paths.current_rates(network, node, cases.states) for node in features])
        totals = rates.sum(axis=1)
        weighted_waits = np.divide(cases.weights, totals, out=np.zeros(len(totals)), where=totals > 0)
        np.add.at(chances[:, :-1], cases.owners, rates * weighted_waits[:, None])
        np.add.at(waits, cases.owners, weighted_waits)
    moves = chances.sum(axis=1)
    waits = np.divide(waits, moves, out=np.full(len(starts), np.inf), where=moves > 0)
    is_listed = chances > 0
    is_listed[:, -1] = moves == 0
    start, jump = np.nonzero(is_listed)
    order = np.lexsort((-chances[start, jump], start))
    start, jump = start[order], jump[order]
    frame = {
        "id": starts.ids.gather(start),
        "feature": feature_column(network.schema, features).extend_constant(None, 1).gather(jump),
        "to": targets.extend_constant(None, 1).gather(jump),
        "probability": chances[start, jump],
        "wait": waits[start],
    }
    if not is_exact:
        # That of a share is an upper bound, since each draw gives a probability and not a yes or no.
        frame["standard_error"] = paths.standard_error(chances[start, jump])
    return pl.DataFrame(frame)


def _drawn(starts: Starts, rng: np.random.Generator) -> Iterator[StartStates]:
    for start, states in enumerate(paths.first_states(starts, rng)):
        yield StartStates(np.full(len(states), start), states, np.full(len(states), 1 / len(states)))
