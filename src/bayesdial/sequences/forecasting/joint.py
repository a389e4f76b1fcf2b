"""One chain over the joint states of some features and their ancestors. A jump changes one feature."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.model.sampling import joint_states

# Past either limit, answers are sampled: the features' joint states, and the combinations of their labels.
MOST_JOINT_STATES = 5_000
MOST_LABEL_COMBINATIONS = 1_024


def ancestors(network: SequenceNetwork, features: Iterable[int]) -> tuple[int, ...]:
    """These features, and all features that their future depends on, in rising order."""
    found, pending = set(), set(features)
    while pending:
        found.add(node := pending.pop())
        pending.update(set(network.feature_parents(node)) - found)
    return tuple(sorted(found))


def is_small(starts: Starts, members: Sequence[int]) -> bool:
    """Can questions about these features be answered exactly?"""
    configurations = starts.network.schema.configurations
    states, combinations = configurations(members), configurations(starts.labels_of(members))
    return states <= MOST_JOINT_STATES and combinations <= MOST_LABEL_COMBINATIONS


@dataclass(frozen=True, eq=False)
class JointChain:
    """The chain of some features under one combination of labels.

    Attributes:
        states: Each joint state as the states of the variables [joint state, variable].
        starts: The probability that a start has these labels and is in a joint state [start, joint state].
        sources, targets: The joint states that each jump joins [jump].
        cells: For each member, where its jumps' rates are in its flattened table. Members' jumps are in turn.
    """

    states: np.ndarray
    starts: sparse.csr_array
    sources: np.ndarray
    targets: np.ndarray
    cells: Mapping[int, np.ndarray]

    @classmethod
    def each(cls, starts: Starts, members: Sequence[int]) -> list[Self]:
        """A chain for each combination of labels that the starts may have. `members` hold their ancestors."""
        schema, chains = starts.network.schema, []
        grid = np.indices(schema.shape(members)).reshape(len(members), -1).T
        for cases in starts.each_case(members):
            states = np.tile(cases.states[0].astype(np.int16), (len(grid), 1))
            states[:, members] = grid
            places = cases.owners, joint_states(schema, members, cases.states)
            weights = sparse.csr_array((cases.weights, places), shape=(len(starts), len(grid)))
            chains.append(cls(states, weights, *_jumps(starts.network, members, states)))
        return chains

    def rates(self, tables: Sequence[np.ndarray]) -> sparse.csr_array:
        """The joint rates [from, to], from each feature's table [parent states, from, to]."""
        values = np.concatenate([tables[node].ravel()[cells] for node, cells in self.cells.items()])
        return sparse.csr_array((values, (self.sources, self.targets)), shape=(len(self.states),) * 2)

    def drawn_rates(self, tables: Mapping[int, np.ndarray]) -> np.ndarray:
        """Dense joint rates [draw, from, to], from the members' tables [draw, parent states, from, to]."""
        values = np.hstack(
            [tables[node].reshape(len(tables[node]), -1)[:, at] for node, at in self.cells.items()]
        )
        rates = np.zeros((len(values), len(self.states), len(self.states)))
        rates[:, self.sources, self.targets] = values
        return rates


def _jumps(
    network: SequenceNetwork, members: Sequence[int], states: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
    """The sources, targets and cells of a `JointChain` with these `states` [joint state, variable]."""
    schema, sources, targets, cells = network.schema, [], [], {}
    for place, node in enumerate(members):
        size, own = schema.sizes[node], states[:, node]
        source, new_state = np.nonzero(network.allowed[node][own])
        rows = joint_states(schema, network.graph[node], states) * size + own
        cells[node] = rows[source] * size + new_state
        sources.append(source)
        targets.append(source + (new_state - own[source]) * schema.configurations(members[place + 1 :]))
    return np.concatenate(sources), np.concatenate(targets), cells
