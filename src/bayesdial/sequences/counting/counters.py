"""Answer requests from blocks of sequences, holding as many in memory as a budget allows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from bayesdial import progress
from bayesdial.sequences.container import Sequences
from bayesdial.sequences.counting.changes import ChangeLists, change_lists
from bayesdial.sequences.counting.requests import Request
from bayesdial.sequences.schema import Schema
from bayesdial.threads import checkpoint, map_threads


class Counter(Protocol):
    @property
    def in_rounds(self) -> bool:
        """Is a call so costly that requests should be gathered into few calls?"""

    def count(self, requests: Sequence[Request[Any]]) -> list[Any]: ...


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to make the change lists of one part of the data, here or on another machine."""

    load: Callable[[], Sequences]
    schema: Schema
    labels: np.ndarray
    sizes: Sequence[int]

    def blocks(self, n_jobs: int | None = None) -> Iterator[ChangeLists]:
        return change_lists(self.schema.encode(self.load(), self.labels, n_jobs=n_jobs), self.sizes, n_jobs)


def count_blocks(
    blocks: Iterable[ChangeLists], requests: Sequence[Request[Any]], n_jobs: int | None = 1
) -> list[Any]:
    """Add up the answers of the blocks, in order."""
    totals: list[Any] = [None] * len(requests)

    def add(block: ChangeLists, number: int) -> None:
        answer = requests[number].answer(block)
        totals[number] = answer if totals[number] is None else totals[number] + answer

    for block in blocks:
        map_threads(partial(add, block), range(len(requests)), n_jobs)
    return totals


class LocalCounter:
    """Keeps the first parts' lists within `budget` bytes, and rebuilds the others for each call."""

    def __init__(self, recipes: Sequence[Recipe], budget: int, n_jobs: int | None) -> None:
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

    def _within(self, recipe: Recipe, budget: int) -> list[ChangeLists]:
        blocks = []
        for block in recipe.blocks(self._n_jobs):
            checkpoint()
            budget -= block.nbytes
            if budget < 0:
                return []
            blocks.append(block)
        return blocks
