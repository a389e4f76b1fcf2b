"""Where the learner gets its statistics. It never sees all the rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np

from bayesdial.directional.model.kernels import Sums, expect_rows
from bayesdial.directional.model.layout import Layout
from bayesdial.directional.model.missing import FITTING, SEARCHING, Completion, Gaps, posterior
from bayesdial.directional.model.network import MixtureNetwork, spans_of
from bayesdial.directional.nodes.projected_normal import WeightedPoints
from bayesdial.runtime.threads import checkpoint, map_threads
from bayesdial.tables.formats.parquet_pieces import sample_positions

Item = TypeVar("Item")
Result = TypeVar("Result")

SAMPLE_ROWS = 20_000
_ROWS_BETWEEN_CHECKPOINTS = 1 << 16
_LEAST_SEARCH_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Expectation:
    """The result of an E-step. Those of two blocks of rows add up to that of both."""

    log_likelihood: float
    sums: Sums

    def __add__(self, other: Self) -> Self:
        sums = Sums(*(mine + theirs for mine, theirs in zip(self.sums, other.sums, strict=True)))
        return type(self)(self.log_likelihood + other.log_likelihood, sums)

    @property
    def counts(self) -> np.ndarray:
        """The expected number of rows in each cluster."""
        return self.sums.moments[:, 0, 0]

    @cached_property
    def means(self) -> np.ndarray:
        """The mean of F Fᵀ in each cluster."""
        return self.sums.moments / self.counts[:, None, None]


class Source(Protocol):
    @property
    def n_rows(self) -> int: ...

    @property
    def sample(self) -> "RowsInMemory":
        """At most `SAMPLE_ROWS` seeded rows, for starting points and for the parents of angles."""

    def expect(self, network: MixtureNetwork) -> Expectation:
        """Run an E-step over all rows."""

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        """Run fits that use this source side by side, in the way that suits it."""


class RowsInMemory:
    """Encoded rows in memory, as a `Source`."""

    def __init__(self, rows: np.ndarray, layout: Layout, seed: int | None = 0, before: int = 0) -> None:
        """A piece of a larger table has no `seed` for a sample, and has incomplete rows `before` it."""
        self.layout, self.n_rows = layout, len(rows)
        incomplete = np.isnan(rows).any(axis=1)
        self.complete = np.ascontiguousarray(rows[~incomplete] if incomplete.any() else rows)
        self._gaps = Gaps.blocks(rows[incomplete], layout, FITTING, before)
        self._sample = None
        if seed is not None and len(rows) > SAMPLE_ROWS:
            self._sample = RowsInMemory(rows[sample_positions(len(rows), SAMPLE_ROWS, seed)], layout)

    def __sizeof__(self) -> int:
        """Dask goes by this, to leave rows where they are and to spill them to disk in time."""
        return self.n_rows * self.layout.width * self.complete.itemsize

    @property
    def sample(self) -> "RowsInMemory":
        return self._sample or self

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        return map_threads(work, items, n_jobs, task)

    def expect(self, network: MixtureNetwork) -> Expectation:
        sums, log_weights = network.structure.empty_sums(network.n_clusters), np.log(network.weights)
        total = 0.0
        for start in range(0, len(self.complete), _ROWS_BETWEEN_CHECKPOINTS):
            checkpoint()
            block = self.complete[start : start + _ROWS_BETWEEN_CHECKPOINTS]
            total += expect_rows(network.nodes, log_weights, block, sums)
        for gaps in self._gaps:
            checkpoint()
            total += Completion(network, gaps, FITTING).add_to(sums)
        return Expectation(total, sums)

    @cached_property
    def mean_filled(self) -> np.ndarray:
        """The rows with column means in the gaps, which is good enough for a starting point."""
        rows = np.vstack([self.complete, *(gaps.with_nans(self.layout) for gaps in self._gaps)])
        missing = np.isnan(rows)
        return np.where(missing, np.nansum(rows, axis=0) / np.maximum((~missing).sum(axis=0), 1), rows)

    def weighted_points(self, network: MixtureNetwork) -> WeightedPoints:
        """Each cluster's rows and their weights, with one fixed draw in every gap."""
        shares = [posterior(network, network.log_densities(self.complete))[1]]
        parts = [np.broadcast_to(self.complete, (network.n_clusters, *self.complete.shape))]
        for gaps in self._gaps:
            completion = Completion(network, gaps, SEARCHING)
            shares.append(completion.posterior[1])
            parts.append(completion.one_point_each())
        weights = np.hstack(shares)
        # A cluster that a sample all but misses still keeps its best row.
        kept = weights >= np.minimum(_LEAST_SEARCH_WEIGHT, weights.max(axis=1, keepdims=True))
        points = [np.vstack([part[k] for part in parts])[keep] for k, keep in enumerate(kept)]
        return WeightedPoints(np.vstack(points), np.maximum(weights[kept], 1e-9), spans_of(kept.sum(axis=1)))
