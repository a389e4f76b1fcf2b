"""The probabilities of states at later times, and their bands, on joint chains that can be written down."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from bayesdial.chains.transient import expected, expected_of_many, generator_of
from bayesdial.sequences.forecasting.joint import JointChain
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.uncertainty import RateUncertainty, tails

# Bands take a forecast for each draw of the rates, so they have a lower limit, which counts the labels too.
MOST_STATES_WITH_BANDS = 1_024
MOST_DRAWS, FEWEST_DRAWS = 2_000, 200
_CELLS_AT_ONCE = 2**22

# Gives the uncertainty of a feature's rates at a design [term].
Uncertainty = Callable[[int, np.ndarray], RateUncertainty]


@dataclass(frozen=True, eq=False)
class ExactForecast:
    """An axis "state" holds the states of the features that are asked for, end to end.

    Attributes:
        members: Those features and their ancestors.
        indicators: 1 where a joint state includes a state [joint state, state].
    """

    starts: Starts
    members: Sequence[int]
    chains: Sequence[JointChain]
    indicators: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, starts: Starts, members: Sequence[int], asked: Sequence[int], times: np.ndarray) -> Self:
        chains, sizes = JointChain.each(starts, members), starts.network.schema.sizes
        indicators = np.hstack([np.eye(sizes[node])[chains[0].states[:, node]] for node in asked])
        return cls(starts, members, chains, indicators, times)

    @property
    def size(self) -> int:
        """The joint states of the members and their labels."""
        return self.starts.network.schema.configurations(
            [*self.members, *self.starts.labels_of(self.members)]
        )

    def summed(self) -> Self:
        """The forecast of one start, whose probabilities are the sums over all."""
        everyone = sparse.csr_array(np.ones((1, len(self.starts))))
        return replace(self, chains=[replace(chain, starts=everyone @ chain.starts) for chain in self.chains])

    def probabilities(self) -> np.ndarray:
        """[start, time, state]"""
        total = np.zeros((self.chains[0].starts.shape[0], len(self.times) * self.indicators.shape[1]))
        for chain in self.chains:
            later = expected(
                generator_of(chain.rates(self.starts.network.rates)), self.indicators, self.times
            )
            total += chain.starts @ later.swapaxes(0, 1).reshape(len(self.indicators), -1)
        return total.reshape(len(total), len(self.times), -1)

    def band(self, uncertainty: Uncertainty, level: float, seed: int) -> np.ndarray:
        """The lower and upper ends [2, start, time, state]."""
        count = int(np.clip(100_000 // self.size, FEWEST_DRAWS, MOST_DRAWS))
        return np.hstack(
            [np.quantile(some, tails(level), axis=-1) for some in self.drawn(uncertainty, count, seed)]
        )

    def drawn(self, uncertainty: Uncertainty, count: int, seed: int) -> Iterator[np.ndarray]:
        """`probabilities` under draws of the rates [start, time, state, draw], some starts at a time."""
        tables = {
            node: uncertainty(node, self.starts.designs[0]).draws(count, np.random.default_rng([seed, node]))
            for node in self.members
        }
        size, states = self.indicators.shape
        later = np.empty((len(self.chains), size, len(self.times), states, count))
        step = max(1, _CELLS_AT_ONCE // size**2)
        for place, chain in enumerate(self.chains):
            for first in range(0, count, step):
                some = slice(first, first + step)
                rates = chain.drawn_rates({node: table[some] for node, table in tables.items()})
                later[place, ..., some] = expected_of_many(rates, self.indicators, self.times).transpose(
                    2, 1, 3, 0
                )
        weights = sparse.hstack([chain.starts for chain in self.chains], format="csr")
        by_joint_state = later.reshape(weights.shape[1], -1)
        step = max(1, _CELLS_AT_ONCE // by_joint_state.shape[1])
        for first in range(0, weights.shape[0], step):
            yield (weights[first : first + step] @ by_joint_state).reshape(-1, *later.shape[2:])
