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


class StatisticsCounter(Protocol):
    """Whatever answers requests. The searches never see rows, so it may give expected counts."""

    @property
    def in_rounds(self) -> bool:
        """Is a call so costly that requests should be gathered into few calls?"""

    def count(self, requests: Sequence[Request]) -> list[Any]:
        """The answer to each request, over all the data."""


@dataclass(frozen=True, eq=False)
class BlockLoader:
    """How to make the change lists of one part of the data, here or on another machine.

    Attributes:
        labels: The part's label states [sequence, label].
        sizes: The number of states that each variable's tables have room for.
        weights: How many times each of the part's sequences counts [sequence]; None is once each.
    """

    load: Callable[[], Sequences]
    schema: Schema
    labels: np.ndarray
    sizes: Sequence[int]
    weights: np.ndarray | None = None

    def blocks(self, n_jobs: int | None = None) -> Iterator[ChangeLists]:
        data = self.schema.encode(self.load(), self.labels, n_jobs=n_jobs, weights=self.weights)
        return change_lists(data, self.sizes, n_jobs)


def count_blocks(
    blocks: Iterable[ChangeLists], requests: Sequence[Request], n_jobs: int | None = 1
) -> list[Any]:
    """Add up the answers of the blocks, in order."""
    families = [request for request in requests if isinstance(request, Family)]
    others = {request for request in requests if not isinstance(request, Family)}
    tallies: list[FamilyTally] = []
    totals: dict[Request, Any] = {}
    for block in blocks:
        if not tallies:
            tallies = [
                FamilyTally(families[start : start + _FAMILIES_A_CALL], block.sizes.tolist())
                for start in range(0, len(families), _FAMILIES_A_CALL)
            ]
        map_threads(partial(FamilyTally.add, block=block), tallies, n_jobs)
        for request in others:
            answer = request.answer(block)
            totals[request] = totals[request] + answer if request in totals else answer
    of_families = [statistics for tally in tallies for statistics in tally.statistics()]
    totals.update(zip(families, of_families, strict=True))
    return [totals[request] for request in requests]


class LocalCounter:
    """Keeps the first parts' lists within `budget` bytes, and rebuilds the others for each call."""

    def __init__(self, loaders: Sequence[BlockLoader], budget: int, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._held: list[ChangeLists] = []
        self._streamed = list(loaders)
        while self._streamed:
            blocks = self._blocks_within(self._streamed[0], budget)
            if not blocks:
                break
            self._held += blocks
            budget -= sum(block.nbytes for block in blocks)
            del self._streamed[0]

    @property
    def in_rounds(self) -> bool:
        return bool(self._streamed)

    def count(self, requests: Sequence[Request]) -> list[Any]:
        # With all parts in memory, the threads are busy with a node each already.
        return count_blocks(self._blocks(), requests, self._n_jobs if self._streamed else 1)

    def _blocks(self) -> Iterator[ChangeLists]:
        yield from self._held
        for done, loader in enumerate(self._streamed, 1):
            yield from loader.blocks(self._n_jobs)
            progress.report("Counting parts", done, len(self._streamed))

    def _blocks_within(self, loader: BlockLoader, budget: int) -> list[ChangeLists]:
        """All blocks of a part, or none if they take more than `budget` bytes."""
        blocks = []
        for block in loader.blocks(self._n_jobs):
            checkpoint()
            budget -= block.nbytes
            if budget < 0:
                return []
            blocks.append(block)
        return blocks
