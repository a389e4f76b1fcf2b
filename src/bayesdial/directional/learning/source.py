"""The E-step, run by whatever holds the rows. The learner sees only sums and a sample.

An E-step has three parts: each row's log density in each cluster, the posterior that turns those into
memberships, and the sums over rows that the memberships weigh.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np

from bayesdial.chains.hidden import ChainCounts, HiddenChain
from bayesdial.directional.data.row_weights import weighted_sample
from bayesdial.directional.model.missing import FITTING, SEARCHING, Completion, IncompleteRows
from bayesdial.directional.model.network import MixtureNetwork, spans_of
from bayesdial.directional.model.posterior import independent_posterior
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.layout import Layout
from bayesdial.directional.nodes.scorer import WeightedPoints
from bayesdial.runtime.threads import checkpoint, map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

SAMPLE_ROWS = 20_000
_ROWS_BETWEEN_CHECKPOINTS = 1 << 16
_LEAST_SEARCH_MEMBERSHIP = 1e-3
_FEW_COLUMNS, _ENOUGH_ROWS_A_COLUMN = 10, 5
_BORROWED_OF_LACKING, _MOST_BORROWED = 0.02, 0.05


@dataclass(frozen=True, eq=False)
class Expectation:
    """The result of an E-step. Those of two blocks of rows add up to that of both."""

    log_likelihood: float
    sums: WeightedSums
    borrowed_rows: float = (
        0.0  # that each cluster's sums hold beside its own; see `RowsInMemory.borrowed_rows`
    )
    log_prior: float = 0.0  # the log-likelihood of those rows
    chain_counts: ChainCounts | None = None  # if the rows form tracks

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.log_likelihood + other.log_likelihood,
            self.sums + other.sums,
            self.borrowed_rows + other.borrowed_rows,
            self.log_prior + other.log_prior,
            self.chain_counts + other.chain_counts if self.chain_counts and other.chain_counts else None,
        )

    @property
    def best_chain(self) -> HiddenChain | None:
        """The chain's part of the M-step."""
        return HiddenChain.estimate(self.chain_counts) if self.chain_counts else None

    @property
    def objective(self) -> float:
        """What EM raises."""
        return self.log_likelihood + self.log_prior

    @property
    def counts(self) -> np.ndarray:
        """(clusters,) the expected number of rows in each."""
        return self.sums.moments[:, 0, 0]

    @property
    def shares(self) -> np.ndarray:
        """(clusters,) the expected share of the rows in each."""
        shares: np.ndarray = self.counts / self.counts.sum()
        return shares

    @cached_property
    def mean_moments(self) -> np.ndarray:
        """(clusters, width, width) the mean of F Fᵀ over encoded rows F."""
        means: np.ndarray = self.sums.moments / self.counts[:, None, None]
        return means


class RowSource(Protocol):
    """Rows in memory, on disk or on workers, as the learner sees them."""

    @property
    def total_weight(self) -> float:
        """The number of rows, each counted by its weight."""

    @property
    def sample(self) -> "RowsInMemory":
        """At most `SAMPLE_ROWS` seeded rows, for starting points and for the parents of angles."""

    def expect(self, network: MixtureNetwork) -> Expectation:
        """Run an E-step over all rows."""

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        """Run fits that use this source side by side, in the way that suits it."""


class CompleteRows:
    """A block of (rows, width) encoded rows with no gaps. It answers as a `Completion` does."""

    def __init__(self, network: MixtureNetwork, rows: np.ndarray) -> None:
        self._network, self._rows = network, rows

    @property
    def log_densities(self) -> np.ndarray:
        return self._network.log_densities(self._rows)

    def add_to(self, sums: WeightedSums, weights: np.ndarray) -> None:
        self._network.add_rows(self._rows, weights, sums)


class RowsInMemory:
    """Encoded rows in memory, as a `RowSource`. Every array with an axis of rows has them in their order."""

    def __init__(
        self,
        rows: np.ndarray,
        layout: Layout,
        weights: np.ndarray | None = None,
        *,
        seed: int | None = 0,
        before: int = 0,
        borrowed_rows: float = 0.0,
    ) -> None:
        """Hold (rows, width) encoded rows, with their (rows,) weights.

        A piece of a larger table has no `seed` for a sample, and has incomplete rows `before` it.
        To shrink the clusters towards the whole table, each also counts every row a little: as so many
        `borrowed_rows` in all.
        """
        self.layout, self.borrowed_rows = layout, borrowed_rows
        self.weights = np.ones(len(rows)) if weights is None else weights
        self.total_weight = float(self.weights.sum())
        # Complete rows are stored together, for the kernels. Their positions say where they belong.
        self._complete_positions = np.flatnonzero(~np.isnan(rows).any(axis=1))
        self._gaps = IncompleteRows.blocks(rows, layout, FITTING, before)
        self._complete = np.ascontiguousarray(rows[self._complete_positions] if self._gaps else rows)
        self._complete_weights = self.weights[self._complete_positions] if self._gaps else self.weights
        self._sample = None
        if seed is not None and len(rows) > SAMPLE_ROWS:
            positions, sample_weights = weighted_sample(len(rows), weights, SAMPLE_ROWS, seed)
            self._sample = RowsInMemory(rows[positions], layout, sample_weights)

    def __sizeof__(self) -> int:
        """Dask goes by this, to leave rows where they are and to spill them to disk in time."""
        return len(self.weights) * bytes_per_row(self.layout)

    @property
    def sample(self) -> "RowsInMemory":
        return self._sample or self

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        return map_threads(work, items, n_jobs, task)

    def of_rows(self, kept: np.ndarray) -> "RowsInMemory":
        """The rows where the (rows,) mask is true."""
        return self._part(self._rows()[kept], self.layout, kept, self.borrowed_rows)

    def of_nodes(self, nodes: Sequence[int]) -> "RowsInMemory":
        """The same rows with only these columns."""
        whole = self.layout
        layout = Layout(
            tuple(whole.columns[node] for node in nodes),
            tuple(whole.kinds[node] for node in nodes),
            tuple(whole.wider_kinds[node] for node in nodes),
        )
        return self._part(self._rows()[:, whole.design(nodes)], layout, slice(None), self.borrowed_rows)

    def borrowing(self, borrowed_rows: float) -> "RowsInMemory":
        return self._part(self._rows(), self.layout, slice(None), borrowed_rows)

    @property
    def most_missing(self) -> float:
        """The greatest share of its values that any column lacks."""
        lacking = sum(self.weights[gaps.positions] @ gaps.missing[gaps.patterns] for gaps in self._gaps)
        return float(np.max(lacking)) / self.total_weight

    def filled(self, network: MixtureNetwork) -> "RowsInMemory":
        """The same rows with a fixed draw in every gap, from the network given the rest of the row."""
        rows, rng = self._rows(), np.random.default_rng(1)
        for gaps in self._gaps:
            completion = Completion(network, gaps, SEARCHING)
            _, memberships = independent_posterior(network.weights, completion.log_densities)
            clusters = (memberships.cumsum(axis=0)[:-1] < rng.random(len(gaps.rows))).sum(axis=0)
            rows[gaps.positions] = completion.one_point_each()[clusters, np.arange(len(clusters))]
        return self._part(rows, self.layout, slice(None), self.borrowed_rows)

    def log_densities(self, network: MixtureNetwork) -> np.ndarray:
        """The first part of an E-step: return (clusters, rows), each row's log density in each cluster."""
        densities = np.empty((network.n_clusters, len(self.weights)))
        for positions, block in self._blocks(network):
            densities[:, positions] = block.log_densities
        return densities

    def posterior(self, network: MixtureNetwork, log_densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The second part: return (rows,) log-likelihoods and (clusters, rows) memberships."""
        return independent_posterior(network.weights, log_densities)

    def weighted_sums(self, network: MixtureNetwork, memberships: np.ndarray) -> WeightedSums:
        """The third part of an E-step: sum over the rows, given any (clusters, rows) memberships."""
        sums = WeightedSums.zeros(network.structure, network.n_clusters)
        for positions, block in self._blocks(network):
            block.add_to(sums, memberships[:, positions] * self.weights[positions])
        return sums

    def expect(self, network: MixtureNetwork) -> Expectation:
        """Run all three parts for independent rows. It goes block by block, so that gaps are filled once."""
        sums, total = WeightedSums.zeros(network.structure, network.n_clusters), 0.0
        borrowed_share, log_prior = self._borrowed_share(network), 0.0
        if network.structure.compiled.all() and not borrowed_share:
            total += self._fused_pass(network, sums)
            blocks = self._incomplete_blocks(network)
        else:
            blocks = self._blocks(network)
        for positions, block in blocks:
            weights, densities = self.weights[positions], block.log_densities
            log_likelihoods, memberships = independent_posterior(network.weights, densities)
            if borrowed_share:
                memberships = memberships + borrowed_share
                log_prior += borrowed_share * float(
                    (densities.T + np.log(network.weights)).sum(axis=1) @ weights
                )
            block.add_to(sums, memberships * weights)
            total += float((weights * log_likelihoods).sum())
        return Expectation(total, sums, borrowed_share * self.total_weight, log_prior)

    @cached_property
    def mean_filled(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows with column means in the gaps, which is good enough for a start, and their weights.

        Here alone the complete rows come first.
        """
        rows = np.vstack([self._complete, *(gaps.with_nans(self.layout) for gaps in self._gaps)])
        weights, missing = self._stored_weights(), np.isnan(rows)
        totals = np.nansum(rows * weights[:, None], axis=0)
        counts = weights @ ~missing
        means = np.divide(totals, counts, out=np.zeros(len(totals)), where=counts > 0)
        return np.where(missing, means, rows), weights

    def weighted_points(self, network: MixtureNetwork) -> WeightedPoints:
        """Each cluster's rows and their weights, with one fixed draw in every gap."""
        densities = [network.log_densities(self._complete)]
        parts = [np.broadcast_to(self._complete, (network.n_clusters, *self._complete.shape))]
        for gaps in self._gaps:
            completion = Completion(network, gaps, SEARCHING)
            densities.append(completion.log_densities)
            parts.append(completion.one_point_each())
        stored = np.concatenate([self._complete_positions, *(gaps.positions for gaps in self._gaps)])
        _, memberships = self.posterior(network, np.hstack(densities).take(np.argsort(stored), axis=1))
        memberships = memberships.take(stored, axis=1) + self._borrowed_share(network)
        # A cluster that a sample all but misses still keeps its best row.
        kept = memberships >= np.minimum(_LEAST_SEARCH_MEMBERSHIP, memberships.max(axis=1, keepdims=True))
        points = [np.vstack([part[k] for part in parts])[keep] for k, keep in enumerate(kept)]
        weights = np.maximum(memberships, 1e-9) * self._stored_weights()
        return WeightedPoints(np.vstack(points), weights[kept], spans_of(kept.sum(axis=1)))

    def _part(
        self, rows: np.ndarray, layout: Layout, kept: np.ndarray | slice, borrowed_rows: float
    ) -> "RowsInMemory":
        """A source of the same sort for other (rows, width) `rows`, which stand for the `kept` ones."""
        return RowsInMemory(rows, layout, self.weights[kept], borrowed_rows=borrowed_rows)

    def _borrowed_share(self, network: MixtureNetwork) -> float:
        """What is added to every membership."""
        is_shrunk = self.borrowed_rows > 0 and network.n_clusters > 1
        return self.borrowed_rows / self.total_weight if is_shrunk else 0.0

    def _rows(self) -> np.ndarray:
        """(rows, width) as they were given."""
        rows = np.empty((len(self.weights), self.layout.width))
        rows[self._complete_positions] = self._complete
        for gaps in self._gaps:
            rows[gaps.positions] = gaps.with_nans(self.layout)
        return rows

    def _fused_pass(self, network: MixtureNetwork, sums: WeightedSums) -> float:
        """The fast path for the complete rows: add them to `sums`, and return their log-likelihood."""
        rows, weights = self._complete, self._complete_weights
        return sum(network.expect_rows(rows[run], weights[run], sums) for run in self._complete_runs())

    def _blocks(self, network: MixtureNetwork) -> Iterator[tuple[np.ndarray, CompleteRows | Completion]]:
        """Yield every block of rows, after the positions of its rows."""
        for run in self._complete_runs():
            yield self._complete_positions[run], CompleteRows(network, self._complete[run])
        yield from self._incomplete_blocks(network)

    def _incomplete_blocks(
        self, network: MixtureNetwork
    ) -> Iterator[tuple[np.ndarray, CompleteRows | Completion]]:
        for gaps in self._gaps:
            checkpoint()
            yield gaps.positions, Completion(network, gaps, FITTING)

    def _complete_runs(self) -> Iterator[slice]:
        for start in range(0, len(self._complete), _ROWS_BETWEEN_CHECKPOINTS):
            checkpoint()
            yield slice(start, start + _ROWS_BETWEEN_CHECKPOINTS)

    def _stored_weights(self) -> np.ndarray:
        """The weights of the complete rows, and then of the others."""
        return np.concatenate(
            [self._complete_weights, *(self.weights[gaps.positions] for gaps in self._gaps)]
        )


def shrunk_if_few(source: RowSource, n_columns: int) -> RowSource:
    """With many columns and few rows for each, let every cluster borrow rows from the whole table.

    Otherwise a cluster fits the noise of its own rows, and BIC takes that for a gain.
    """
    lacking = _ENOUGH_ROWS_A_COLUMN * n_columns - source.total_weight
    if n_columns <= _FEW_COLUMNS or lacking <= 0 or not isinstance(source, RowsInMemory):
        return source
    return source.borrowing(min(_BORROWED_OF_LACKING * lacking, _MOST_BORROWED * source.total_weight))


def bytes_per_row(layout: Layout) -> int:
    """What `RowsInMemory` takes for a row's slots, its weight and its position."""
    return 8 * (layout.width + 2)
