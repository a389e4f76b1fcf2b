"""Answer requests from blocks of sequences, holding as many in memory as a budget allows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from bayesdial.runtime import progress
from bayesdial.runtime.scratch import PutAside, ScratchFile
from bayesdial.runtime.threads import checkpoint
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


def count_blocks(blocks: Iterable[ChangeLists], requests: Sequence[Request]) -> list[Any]:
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
        for tally in tallies:
            checkpoint()
            tally.add(block)
        for request in others:
            answer = request.answer(block)
            totals[request] = totals[request] + answer if request in totals else answer
    of_families = [statistics for tally in tallies for statistics in tally.statistics()]
    totals.update(zip(families, of_families, strict=True))
    return [totals[request] for request in requests]


class LocalCounter:
    """Keeps the first blocks in memory, within `budget` bytes, and the others in a scratch file."""

    def __init__(self, loaders: Sequence[BlockLoader], budget: int, n_jobs: int | None) -> None:
        self._held: list[ChangeLists] = []
        self._aside: list[PutAside[ChangeLists]] = []
        scratch = ScratchFile()
        for done, loader in enumerate(loaders, 1):
            for block in loader.blocks(n_jobs):
                checkpoint()
                budget -= block.nbytes
                if budget >= 0:
                    self._held.append(block)
                else:
                    self._aside.append(scratch.put(block))
            if len(loaders) > 1:
                progress.report("Encoding parts", done, len(loaders))

    @property
    def in_rounds(self) -> bool:
        return bool(self._aside)

    def count(self, requests: Sequence[Request]) -> list[Any]:
        return count_blocks(chain(self._held, (block.get() for block in self._aside)), requests)
