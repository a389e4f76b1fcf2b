"""The two views of training data: statistics of all of it, and a sample that fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesdial.errors import warn
from bayesdial.sequences.counting.cluster import ClusterCounter
from bayesdial.sequences.counting.counters import BlockLoader, LocalCounter
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.data.container import SequenceData, Sequences, weights_at
from bayesdial.sequences.states.schema import EncodedSequences, Schema

# The memory for change lists that are kept from one count to the next.
HELD_BYTES = 2**28
# The most sequences, and the most rows × features, in a sample.
SAMPLE_SEQUENCES = 20_000
SAMPLE_CELLS = 2**28


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """The training sequences in memory, or a seeded choice of them if they are too many.

    Attributes:
        data: All training sequences.
        weights: How many times each of them counts [sequence]; None is once each.
    """

    data: SequenceData
    seed: int
    weights: np.ndarray | None = None

    @property
    def total_weight(self) -> float:
        """How many sequences all the training data counts as."""
        return float(len(self.data) if self.weights is None else self.weights.sum())

    @cached_property
    def positions(self) -> np.ndarray:
        """Where the chosen sequences are among all, in rising order."""
        most_cells = SAMPLE_CELLS if isinstance(self.data, Sequences) else SAMPLE_CELLS // 4
        most_rows = most_cells // len(self.data.features)
        shuffled = np.random.default_rng(self.seed).permutation(len(self.data))[:SAMPLE_SEQUENCES]
        count = np.searchsorted(self.data.lengths[shuffled].cumsum(), most_rows, "right")
        return np.sort(shuffled[: max(1, count)])

    @cached_property
    def sequences(self) -> Sequences:
        if len(self.positions) == len(self.data):
            return self.data.load()
        warn(
            f"Inner validation and conditional scores need more than sums, and use a seeded "
            f"sample of {len(self.positions):,} of the {len(self.data):,} sequences."
        )
        return self.data[self.positions].load()

    def encoded(self, schema: Schema, labels: np.ndarray, n_jobs: int | None) -> EncodedSequences:
        """The chosen sequences, encoded. `labels` holds the states [sequence, label] of all training data."""
        weights = weights_at(self.weights, self.positions)
        return schema.encode(self.sequences, labels[self.positions], n_jobs=n_jobs, weights=weights)


def statistics_source(
    data: SequenceData,
    schema: Schema,
    labels: np.ndarray,
    n_jobs: int | None,
    client: Any = None,
    sizes: Sequence[int] | None = None,
    weights: np.ndarray | None = None,
    allowed: Sequence[np.ndarray] = (),
) -> StatisticsSource:
    """Count here or on a Dask cluster. Larger `sizes` than the schema's make room for unseen states.

    `labels` holds states [sequence, label], and `weights` how many times each sequence counts [sequence].
    `allowed` has each feature's jumps [from, to]; by default all are.
    """
    sizes = sizes or schema.sizes
    loaders = [
        BlockLoader(part.load, schema, labels[part.positions], sizes, weights_at(weights, part.positions))
        for part in data.parts()
    ]
    if client is not None:
        return StatisticsSource(ClusterCounter(client, loaders), sizes, n_jobs, allowed)
    # Data that is in memory already may take a few times its size.
    extra = 3 * (data.frame.estimated_size() + data.times.nbytes) if isinstance(data, Sequences) else 0
    return StatisticsSource(LocalCounter(loaders, HELD_BYTES + int(extra), n_jobs), sizes, n_jobs, allowed)
