"""Answers from sampled paths, for joint chains that are too large to write down."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesdial.chains.reach import reachable
from bayesdial.sequences.data.container import owners
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.model.sampling import Paths, joint_states

PATHS = 10_000
# Paths that have not arrived after so many jumps in all are given up.
_MOST_JUMPS = 30_000_000
_JUMPS_A_ROUND = 1_000_000
_MOST_ROUNDS = 200


def standard_error(shares: np.ndarray) -> np.ndarray:
    """Of a share of the paths. Half a path on either side keeps it above zero when all agree."""
    cautious = (shares * PATHS + 0.5) / (PATHS + 1)
    return np.asarray(np.sqrt(cautious * (1 - cautious) / PATHS))


def first_states(starts: Starts, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each start, the states [path, variable] that its paths begin in."""
    for start in range(len(starts)):
        yield starts.take(np.full(PATHS, start)).draw(rng)


def state_shares(
    network: SequenceNetwork,
    members: Sequence[int],
    states: np.ndarray,
    times: np.ndarray,
    rng: np.random.Generator,
) -> dict[int, np.ndarray]:
    """For each member, the share [time, state] in each state of the paths from `states` [path, variable]."""
    network, sizes, now = _only(network, members), network.schema.sizes, 0.0
    shares = {node: np.empty((len(times), sizes[node])) for node in members}
    for place in np.argsort(times):
        states, now = Paths.draw(network, states, times[place] - now, rng).last_states(members), times[place]
        for node in members:
            shares[node][place] = np.bincount(states[:, node], minlength=sizes[node]) / len(states)
    return shares


def arrival_times(
    network: SequenceNetwork,
    members: Sequence[int],
    states: np.ndarray,
    target: Mapping[int, np.ndarray],
    at_least: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """When each path from `states` [path, variable] first has every feature in its `target` states [state].

    The time [path] is infinite if the path can never arrive, and NaN if it was given up. None is given up
    before the time `at_least`.
    """
    network = _only(network, members)
    hopeful = {node: reachable(network.rates[node].sum(axis=0) > 0) @ own for node, own in target.items()}
    arrivals, running = np.full(len(states), np.nan), np.arange(len(states))
    now, jumps, rounds = 0.0, 0, 0
    duration = 1 / (_exit_rates(network, members, states).max() or 1.0)
    while running.size and (now < at_least or (jumps < _MOST_JUMPS and rounds < _MOST_ROUNDS)):
        paths = Paths.draw(network, states, duration, rng)
        rows = np.flatnonzero(np.all([own[paths.column(node)] for node, own in target.items()], axis=0))
        arrived, first_row = np.unique(owners(paths.offsets)[rows], return_index=True)
        states = paths.last_states(members)
        is_lost = ~np.logical_and.reduce([own[states[:, node]] for node, own in hopeful.items()], axis=0)
        arrivals[running[is_lost | (_exit_rates(network, members, states) == 0)]] = math.inf
        arrivals[running[arrived]] = now + paths.times[rows[first_row]]
        goes_on = np.isnan(arrivals[running])
        running, states = running[goes_on], states[goes_on]
        now, jumps, rounds = now + duration, jumps + len(paths.times), rounds + 1
        if len(paths.times) < _JUMPS_A_ROUND:
            duration *= 2
    return arrivals


def current_rates(network: SequenceNetwork, node: int, states: np.ndarray) -> np.ndarray:
    """A feature's rates [case, to] in these `states` [case, variable]."""
    rows = joint_states(network.schema, network.graph[node], states)
    return np.asarray(network.rates[node][rows, states[:, node]])


def _exit_rates(network: SequenceNetwork, members: Sequence[int], states: np.ndarray) -> np.ndarray:
    return np.asarray(sum(current_rates(network, node, states).sum(axis=1) for node in members))


def _only(network: SequenceNetwork, members: Sequence[int]) -> SequenceNetwork:
    """The network with all other features held still, since their jumps would only cost time."""
    return replace(
        network, rates=tuple(rates * (node in members) for node, rates in enumerate(network.rates))
    )
