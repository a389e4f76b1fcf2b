"""Noise in sampled sequences, as the sequence paper's Java tool adds it."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from bayesdial.errors import DataError
from bayesdial.sequences.model.network import SequenceNetwork


@dataclass(frozen=True)
class Noise:
    """How a sample departs from its model.

    Attributes:
        share: Of the labels and of the jumps' targets, those that are drawn uniformly.
        deviation: The standard deviation of the normal noise on each waiting time.
    """

    share: float = 0.0
    deviation: float = 0.0

    def __post_init__(self) -> None:
        if not (isinstance(self.share, Real) and 0 <= self.share <= 1):
            raise DataError(f"The noise is {self.share!r}. Give a share from 0 to 1, such as 0.05 for 5%.")
        if not (isinstance(self.deviation, Real) and 0 <= self.deviation < math.inf):
            raise DataError(f"The time noise is {self.deviation!r}. Give a standard deviation from 0.")

    def mixed_into(self, network: SequenceNetwork) -> SequenceNetwork:
        """The network whose labels and jumps are noisy by this share. Exit rates and allowed jumps stay."""
        if self.share == 0:
            return network
        rates = []
        for own, allowed in zip(network.rates, network.allowed, strict=True):
            evenly = allowed / np.maximum(allowed.sum(axis=-1, keepdims=True), 1)
            rates.append((1 - self.share) * own + self.share * own.sum(axis=-1, keepdims=True) * evenly)
        tables = list(network.tables)
        for node in network.schema.label_nodes:
            tables[node] = (1 - self.share) * tables[node] + self.share / network.schema.sizes[node]
        return replace(network, rates=tuple(rates), tables=tuple(tables))


NO_NOISE = Noise()
