"""The E-step for rows that form tracks. Only its middle part differs from a mixture's."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

import numpy as np

from bayesdial.chains.hidden import HiddenChain, Timeline
from bayesdial.directional.learning.source import SAMPLE_ROWS, CompleteRows, Expectation, RowsInMemory
from bayesdial.directional.model.missing import FITTING, Completion
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.layout import Layout
from bayesdial.runtime.threads import map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
# The positions of a block's rows, and what makes the block.
PendingBlock = tuple[np.ndarray | slice, Callable[[], CompleteRows | Completion]]

_STARTING_MEMORY = 5  # typical steps
_STRETCHES_IN_A_SAMPLE = 100
_KEPT_COMPLETIONS = 8  # Further blocks with gaps are filled twice, which saves memory.


class RowsInTracks(RowsInMemory):
    """Encoded rows in the order of a timeline. The expectations of different tracks add up."""

    def __init__(
        self,
        rows: np.ndarray,
        layout: Layout,
        timeline: Timeline,
        *,
        seed: int = 0,
        before: int = 0,
        borrowed_rows: float = 0.0,
        n_jobs: int | None = 1,
    ) -> None:
        """Threads share the rows of a table that is larger than a sample. Otherwise they share the fits."""
        super().__init__(rows, layout, seed=None, before=before, borrowed_rows=borrowed_rows)
        self.timeline, self._n_jobs = timeline, 1 if len(rows) <= SAMPLE_ROWS else n_jobs
        if len(rows) > SAMPLE_ROWS:
            kept = _sampled_stretches(len(rows), seed)
            self._sample = RowsInTracks(rows[kept], layout, timeline.of_rows(kept))

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        shares_rows = self._n_jobs != 1 and len(self.timeline.batches) > 1
        return map_threads(work, items, 1 if shares_rows else n_jobs, task)

    def chain_of(self, network: MixtureNetwork) -> HiddenChain:
        """A network that has no chain yet starts with one whose regimes last a few rows."""
        memory = _STARTING_MEMORY * self.timeline.typical_step
        return network.chain or HiddenChain.with_shares(network.weights, memory)

    def chain_for_new_tracks(self, network: MixtureNetwork) -> HiddenChain:
        """Count one more track, which starts as the regimes' shares say.

        Otherwise a model of one track would be sure that every track starts as that one did.
        """
        chain, n_tracks = self.chain_of(network), self.timeline.n_tracks
        return replace(chain, initial=(n_tracks * chain.initial + network.weights) / (n_tracks + 1))

    def posterior(self, network: MixtureNetwork, log_densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.chain_for_new_tracks(network).smoothed(self.timeline, log_densities, self._n_jobs)[0]

    def expect(self, network: MixtureNetwork) -> Expectation:
        blocks, densities = self._pending_blocks(network), np.empty((network.n_clusters, len(self.weights)))

        def score(block: PendingBlock) -> None:
            positions, make = block
            densities[:, positions] = make().log_densities

        map_threads(score, blocks, self._n_jobs)
        (logs, memberships), counts = self.chain_of(network).smoothed(self.timeline, densities, self._n_jobs)
        borrowed_share, log_prior = self._borrowed_share(network), 0.0
        if borrowed_share:
            memberships, log_prior = memberships + borrowed_share, borrowed_share * float(densities.sum())

        def add_up(block: PendingBlock) -> WeightedSums:
            (positions, make), sums = block, WeightedSums.zeros(network.structure, network.n_clusters)
            make().add_to(sums, memberships[:, positions])
            return sums

        first, *others = map_threads(add_up, blocks, self._n_jobs)
        borrowed = borrowed_share * self.total_weight
        return Expectation(float(logs.sum()), sum(others, first), borrowed, log_prior, counts)

    def _pending_blocks(self, network: MixtureNetwork) -> list[PendingBlock]:
        blocks: list[PendingBlock] = []
        for run in self._complete_runs():
            positions = self._complete_positions[run] if self._gaps else run
            blocks.append((positions, cache(partial(CompleteRows, network, self._complete[run]))))
        for number, gaps in enumerate(self._gaps):
            make = partial(Completion, network, gaps, FITTING)
            blocks.append((gaps.positions, cache(make) if number < _KEPT_COMPLETIONS else make))
        return blocks

    def _part(
        self, rows: np.ndarray, layout: Layout, kept: np.ndarray | slice, borrowed_rows: float
    ) -> "RowsInTracks":
        timeline = self.timeline.of_rows(kept)
        return RowsInTracks(rows, layout, timeline, borrowed_rows=borrowed_rows, n_jobs=self._n_jobs)


def _sampled_stretches(n_rows: int, seed: int) -> np.ndarray:
    """Return a (rows,) mask of runs of neighbours, one in each equal part of the table."""
    length, part = SAMPLE_ROWS // _STRETCHES_IN_A_SAMPLE, n_rows // _STRETCHES_IN_A_SAMPLE
    leads = np.random.default_rng(seed).integers(part - length + 1, size=_STRETCHES_IN_A_SAMPLE)
    starts = part * np.arange(_STRETCHES_IN_A_SAMPLE) + leads
    kept = np.zeros(n_rows, bool)
    kept[starts[:, None] + np.arange(length)] = True
    return kept
