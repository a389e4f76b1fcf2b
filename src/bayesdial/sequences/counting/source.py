"""The learners' one way to the data: cached statistics, gathered into rounds when counting is costly.

A round is one pass over data that is on disk or on a cluster. It serves the waiting requests of all nodes.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from bayesdial.runtime.rounds import Rounds
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.counters import StatisticsCounter
from bayesdial.sequences.counting.requests import BlockRequest, Family, FamilyStatistics, Request

Answer = TypeVar("Answer")
Result = TypeVar("Result")

CACHE_CELLS = 2**24
_BATCH_CELLS = 2**20
# Stands for the bookkeeping of one cached answer, so that tiny tables are bounded too.
_OVERHEAD_CELLS = 100


class StatisticsSource:
    """Answers requests from a bounded cache, least recently used out first, or else from a counter.

    `allowed` has each feature's jumps [from, to], which the statistics of its families then carry.
    """

    def __init__(
        self,
        counter: StatisticsCounter,
        sizes: Sequence[int],
        n_jobs: int | None,
        allowed: Sequence[np.ndarray] = (),
    ) -> None:
        self.allowed = allowed
        self._counter, self._sizes, self._n_jobs = counter, sizes, n_jobs
        self._cache: OrderedDict[Request, Any] = OrderedDict()
        self._cached_cells = 0
        self._lock = threading.Lock()
        self._rounds: Rounds | None = None
        self._families: set[Family] = set()

    @property
    def families(self) -> int:
        """How many different families have been asked for."""
        return len(self._families)

    @property
    def in_rounds(self) -> bool:
        return self._counter.in_rounds

    @overload
    def get(self, request: Family) -> FamilyStatistics: ...
    @overload
    def get(self, request: BlockRequest[Answer]) -> Answer: ...
    def get(self, request: Request) -> Any:
        if isinstance(request, Family):
            self._families.add(request)
        return self._answers([request])[0]

    @overload
    def each(self, requests: Iterable[Family]) -> Iterator[FamilyStatistics]: ...
    @overload
    def each(self, requests: Iterable[BlockRequest[Answer]]) -> Iterator[Answer]: ...
    def each(self, requests: Iterable[Request]) -> Iterator[Any]:
        """Yield the answers in order, with only a bounded batch of them in memory."""
        for batch in self._batches(requests):
            self._families.update(request for request in batch if isinstance(request, Family))
            yield from self._answers(batch)

    def anticipate(self, requests: Iterable[Request]) -> None:
        """Fetch the first batch of these ahead of need."""
        self._answers(next(self._batches(requests), []))

    def map_nodes(self, work: Callable[[int], Result], nodes: Sequence[int], title: str) -> list[Result]:
        """Run `work` for each node in parallel. In rounds, all nodes advance together and share each pass."""
        if not self._counter.in_rounds:
            return map_threads(work, nodes, self._n_jobs, title)
        self._rounds = Rounds(self._counter.count)
        try:
            return self._rounds.map(work, nodes, title)
        finally:
            self._rounds = None

    def _cells(self, request: Request) -> int:
        return request.cells(self._sizes) + _OVERHEAD_CELLS

    def _batch_cells(self) -> int:
        """In rounds a batch is as large as the cache allows, shared among the nodes that take part."""
        if not self.in_rounds:
            return _BATCH_CELLS
        return CACHE_CELLS // self._rounds.members if self._rounds else CACHE_CELLS

    def _batches(self, requests: Iterable[Request]) -> Iterator[list[Request]]:
        room = self._batch_cells()
        batch: list[Request] = []
        cells = 0
        for request in requests:
            if batch and cells + self._cells(request) > room:
                yield batch
                batch, cells = [], 0
            batch.append(request)
            cells += self._cells(request)
        if batch:
            yield batch

    def _answers(self, batch: list[Request]) -> list[Any]:
        with self._lock:
            found = {request: self._cache[request] for request in batch if request in self._cache}
            for request in found:
                self._cache.move_to_end(request)
        missing = [request for request in batch if request not in found]
        if missing:
            count = self._rounds.ask if self._rounds else self._counter.count
            counted = dict(zip(missing, count(missing), strict=True))
            for request in missing:
                if self.allowed and isinstance(request, Family):
                    counted[request] = counted[request].only(self.allowed[request.node])
            self._remember(counted)
            found |= counted
        return [found[request] for request in batch]

    def _remember(self, answers: dict[Request, Any]) -> None:
        with self._lock:
            self._cached_cells += sum(
                self._cells(request) for request in answers if request not in self._cache
            )
            self._cache.update(answers)
            while self._cached_cells > CACHE_CELLS:
                oldest, _ = self._cache.popitem(last=False)
                self._cached_cells -= self._cells(oldest)
