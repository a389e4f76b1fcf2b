"""Statistics from a table that stays on disk, read here a piece at a time or kept by Dask workers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import read_values
from bayesdial.directional.data.row_weights import counted_rows
from bayesdial.directional.learning.source import Expectation, Item, Result, RowsInMemory, bytes_per_row
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.runtime import progress
from bayesdial.runtime.rounds import Rounds
from bayesdial.runtime.threads import map_threads, thread_count
from bayesdial.runtime.workers import HeldParts, add_answers
from bayesdial.tables.on_disk.pieces import Piece

HELD_BYTES = 2**28
_MOST_PIECES_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class PieceLoader:
    """How to make one piece's encoded rows, here or on another machine."""

    piece: Piece
    encoding: TableEncoding
    weights: np.ndarray | None  # (rows,)
    incomplete_before: int  # rows with a gap in the earlier pieces

    @property
    def total_weight(self) -> float:
        return self.piece.n_rows if self.weights is None else float(self.weights.sum())

    def values_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Read the (rows, columns) values of the rows that count, and their (rows,) weights."""
        table, weights = counted_rows(self.piece.read(self.encoding.names), self.weights)
        return read_values(self.encoding, table), weights

    def rows(self) -> RowsInMemory:
        values, weights = self.values_and_weights()
        rows, layout = self.encoding.encode(values), self.encoding.layout
        return RowsInMemory(rows, layout, weights, seed=None, before=self.incomplete_before)


class RowsOnDisk:
    """A `RowSource` whose fits advance together, so that one pass is an E-step for them all."""

    def __init__(
        self, loaders: Sequence[PieceLoader], sample: RowsInMemory, client: Any, n_jobs: int | None
    ) -> None:
        self.sample = sample
        self.total_weight = sum(loader.total_weight for loader in loaders)
        if client is None:
            self._rounds = Rounds(LocalPasses(loaders, n_jobs).expect)
        else:
            held = HeldParts(client, PieceLoader.rows, loaders)
            self._rounds = Rounds(lambda networks: held.totals(partial(_expect_each, networks)))

    def expect(self, network: MixtureNetwork) -> Expectation:
        expectation: Expectation = self._rounds.ask([network])[0]
        return expectation

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        return self._rounds.map(work, items, task)


class LocalPasses:
    """Keeps the first pieces, within `HELD_BYTES`, and reads the others again for each pass."""

    def __init__(self, loaders: Sequence[PieceLoader], n_jobs: int | None) -> None:
        self._loaders, self._threads = loaders, min(thread_count(n_jobs), _MOST_PIECES_AT_ONCE)
        self._rows_to_hold = HELD_BYTES // bytes_per_row(loaders[0].encoding.layout)
        self._held: dict[PieceLoader, RowsInMemory] = {}

    def expect(self, networks: Sequence[MixtureNetwork]) -> list[Expectation]:
        def answer(loader: PieceLoader) -> list[Expectation]:
            rows = self._held[loader] if loader in self._held else loader.rows()
            if loader.piece.first + loader.piece.n_rows <= self._rows_to_hold:
                self._held[loader] = rows
            return _expect_each(networks, rows)

        total: list[list[Expectation]] = []
        for start in range(0, len(self._loaders), self._threads):
            progress.report("Passing over the parts", start, len(self._loaders))
            answers = map_threads(answer, self._loaders[start : start + self._threads], self._threads)
            total = [reduce(add_answers, total + answers)]
        progress.report("Passing over the parts", len(self._loaders), len(self._loaders))
        return total[0]


def _expect_each(networks: Sequence[MixtureNetwork], rows: RowsInMemory) -> list[Expectation]:
    return [rows.expect(network) for network in networks]
