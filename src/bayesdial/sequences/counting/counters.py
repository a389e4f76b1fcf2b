"""Answer requests from blocks of sequences, holding as many in memory as a budget allows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from bayesdial.runtime import progress
from bayesdial.runtime.threads import checkpoint, map_threads
from bayesdial.sequences.counting.changes import ChangeLists, change_lists
from bayesdial.sequences.counting.requests import Family, FamilyTally, Request
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.states.schema import Schema

_FAMILIES_A_CALL = 64


class Counter(Protocol):
    @property
    def in_rounds(self) -> bool:
        """Is a call so costly that requests should be gathered into few calls?"""

    def count(self, requests: Sequence[Request[Any]]) -> list[Any]: ...


@dataclass(frozen=True, eq=False)
class BlockLoader:
    """How to make the change lists of one part of the data, here or on another machine."""

    load: Callable[[], Sequences]
    schema: Schema
    labels: np.ndarray
    sizes: Sequence[int]
    weights: np.ndarray | None = None

    def blocks(self, n_jobs: int | None = None) -> Iterator[ChangeLists]:
        data = self.schema.encode(self.load(), self.labels, n_jobs=n_jobs, weights=self.weights)
        return change_lists(data, self.sizes, n_jobs)


def count_blocks(
    blocks: Iterable[ChangeLists], requests: Sequence[Request[Any]], n_jobs: int | None = 1
) -> list[Any]:
    """Add up the answers of the blocks, in order."""
    families = [request for request in requests if isinstance(request, Family)]
    tallies: list[FamilyTally] = []
    totals: dict[Request[Any], Any] = {}
    for block in blocks:
        tallies = tallies or [
            FamilyTally(families[start : start + _FAMILIES_A_CALL], block.sizes.tolist())
            for start in range(0, len(families), _FAMILIES_A_CALL)
        ]
        map_threads(partial(FamilyTally.add, block=block), tallies, n_jobs)
        for request in {request for request in requests if not isinstance(request, Family)}:
            answer = request.answer(block)
            totals[request] = totals[request] + answer if request in totals else answer
    totals.update(zip(families, (found for tally in tallies for found in tally.statistics()), strict=True))
    return [totals[request] for request in requests]


class LocalCounter:
    """Keeps the first parts' lists within `budget` bytes, and rebuilds the others for each call."""

    def __init__(self, recipes: Sequence[BlockLoader], budget: int, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._held: list[ChangeLists] = []
        self._streamed = list(recipes)
        while self._streamed and (blocks := self._within(self._streamed[0], budget)):
            self._held += blocks
            budget -= sum(block.nbytes for block in blocks)
            del self._streamed[0]

    @property
    def in_rounds(self) -> bool:
        return bool(self._streamed)

    def count(self, requests: Sequence[Request[Any]]) -> list[Any]:
        return count_blocks(self._blocks(), requests, self._n_jobs if self._streamed else 1)

    def _blocks(self) -> Iterator[ChangeLists]:
        yield from self._held
        for done, recipe in enumerate(self._streamed, 1):
            yield from recipe.blocks(self._n_jobs)
            progress.report("Counting parts", done, len(self._streamed))

    def _within(self, recipe: BlockLoader, budget: int) -> list[ChangeLists]:
        blocks = []
        for block in recipe.blocks(self._n_jobs):
            checkpoint()
            budget -= block.nbytes
            if budget < 0:
                return []
            blocks.append(block)
        return blocks
