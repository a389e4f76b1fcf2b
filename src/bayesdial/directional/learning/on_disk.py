"""Statistics from a table that stays on disk, read here a piece at a time or kept by Dask workers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import read_values
from bayesdial.directional.learning.source import Expectation, Item, Result, RowsInMemory
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.runtime import progress
from bayesdial.runtime.rounds import Rounds
from bayesdial.runtime.threads import map_threads, thread_count
from bayesdial.runtime.workers import HeldParts, add_answers
from bayesdial.tables.formats.parquet_pieces import Piece

HELD_BYTES = 2**28
_MOST_PIECES_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class PieceLoader:
    """How to make one piece's encoded rows, here or on another machine."""

    piece: Piece
    encoding: TableEncoding
    incomplete_before: int

    def rows(self) -> RowsInMemory:
        values = read_values(self.encoding, self.piece.read(self.encoding.names))
        return RowsInMemory(self.encoding.encode(values), self.encoding.layout, None, self.incomplete_before)


class RowsOnDisk:
    """A `Source` whose fits advance together, so that one pass is an E-step for them all."""

    def __init__(
        self, recipes: Sequence[PieceLoader], sample: RowsInMemory, client: Any, n_jobs: int | None
    ) -> None:
        self.sample, self.n_rows = sample, sum(recipe.piece.n_rows for recipe in recipes)
        if client is None:
            self._rounds = Rounds(LocalPasses(recipes, n_jobs).expect)
        else:
            held = HeldParts(client, PieceLoader.rows, recipes)
            self._rounds = Rounds(lambda networks: held.totals(partial(_expect_each, networks)))

    def expect(self, network: MixtureNetwork) -> Expectation:
        return self._rounds.ask([network])[0]

    def map_fits(
        self, work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str
    ) -> list[Result]:
        return self._rounds.map(work, items, task)


class LocalPasses:
    """Keeps the first pieces, within `HELD_BYTES`, and reads the others again for each pass."""

    def __init__(self, recipes: Sequence[PieceLoader], n_jobs: int | None) -> None:
        self._recipes, self._threads = recipes, min(thread_count(n_jobs), _MOST_PIECES_AT_ONCE)
        self._room = HELD_BYTES // (8 * recipes[0].encoding.layout.width)
        self._held: dict[PieceLoader, RowsInMemory] = {}

    def expect(self, networks: Sequence[MixtureNetwork]) -> list[Expectation]:
        def answer(recipe: PieceLoader) -> list[Expectation]:
            rows = self._held.get(recipe) or recipe.rows()
            if recipe.piece.first + recipe.piece.n_rows <= self._room:
                self._held[recipe] = rows
            return _expect_each(networks, rows)

        total: list[list[Expectation]] = []
        for start in range(0, len(self._recipes), self._threads):
            progress.report("Passing over the parts", start, len(self._recipes))
            answers = map_threads(answer, self._recipes[start : start + self._threads], self._threads)
            total = [reduce(add_answers, total + answers)]
        progress.report("Passing over the parts", len(self._recipes), len(self._recipes))
        return total[0]


def _expect_each(networks: Sequence[MixtureNetwork], rows: RowsInMemory) -> list[Expectation]:
    return [rows.expect(network) for network in networks]
