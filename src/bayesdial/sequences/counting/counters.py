"""Answer requests from blocks of sequences, holding as many in memory as a budget allows."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from bayesdial.runtime.scratch import PutAside, ScratchFile
from bayesdial.runtime.threads import checkpoint, thread_count
from bayesdial.runtime.workers import map_parts, parts_at_once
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
    """Keeps blocks in memory, within `budget` bytes, and the others in a scratch file."""

    def __init__(self, loaders: Sequence[BlockLoader], budget: int, n_jobs: int | None) -> None:
        self._room, self._scratch, self._lock = budget, ScratchFile(), threading.Lock()
        at_once = max(1, min(parts_at_once(n_jobs), len(loaders)))

        def build(loader: BlockLoader) -> list[ChangeLists | PutAside[ChangeLists]]:
            return list(map(self._kept, loader.blocks(thread_count(n_jobs) // at_once)))

        self._blocks = list(chain.from_iterable(map_parts(build, loaders, None, "Encoding parts", at_once)))

    @property
    def in_rounds(self) -> bool:
        return self._room < 0

    def count(self, requests: Sequence[Request]) -> list[Any]:
        return count_blocks(
            (own.get() if isinstance(own, PutAside) else own for own in self._blocks), requests
        )

    def _kept(self, block: ChangeLists) -> ChangeLists | PutAside[ChangeLists]:
        checkpoint()
        with self._lock:
            self._room -= block.nbytes
            fits = self._room >= 0
        return block if fits else self._scratch.put(block)
