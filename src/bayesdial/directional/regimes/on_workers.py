"""The E-step for tracks on a Dask cluster. Each worker keeps some whole tracks, and only sums travel."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesdial.chains.hidden import Timeline
from bayesdial.directional.learning.source import Expectation, Item, Result
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.nodes.layout import Layout
from bayesdial.directional.regimes.source import RowsInTracks
from bayesdial.runtime.threads import map_threads
from bayesdial.runtime.workers import HeldParts


class TracksOnWorkers(RowsInTracks):
    """Tracks in memory, whose E-steps run on a client's workers. Those of the sample still run here."""

    def __init__(
        self, client: Any, rows: np.ndarray, layout: Layout, timeline: Timeline, **options: Any
    ) -> None:
        super().__init__(rows, layout, timeline, **options)
        incomplete_before = np.append(0, np.isnan(rows).any(axis=1).cumsum())
        recipes = [
            partial(
                RowsInTracks,
                rows[own],
                layout,
                timeline.of_rows(own),
                borrowed_rows=self.borrowed_rows * (own.stop - own.start) / len(rows),
                before=int(incomplete_before[own.start]),
            )
            for own in (batch.rows for batch in timeline.batches)
        ]
        self._client, self._held = client, HeldParts(client, _build, recipes)

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        return map_threads(work, items, n_jobs, task)

    def expect(self, network: MixtureNetwork) -> Expectation:
        # The first chain depends on the steps of all tracks, so it is chosen here.
        (total,) = self._held.totals(partial(_expect, replace(network, chain=self.chain_of(network))))
        return total

    def _part(
        self, rows: np.ndarray, layout: Layout, kept: np.ndarray | slice, borrowed_rows: float
    ) -> RowsInTracks:
        timeline = self.timeline.of_rows(kept)
        return TracksOnWorkers(self._client, rows, layout, timeline, borrowed_rows=borrowed_rows)


def _build(recipe: Callable[[], RowsInTracks]) -> RowsInTracks:
    return recipe()


def _expect(network: MixtureNetwork, tracks: RowsInTracks) -> list[Expectation]:
    return [tracks.expect(network)]
