"""The learners' one way to the data: cached statistics, gathered into rounds when counting is costly.

A round is one pass over data that is on disk or on a cluster. It serves a whole batch of requests.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from bayesdial.runtime.threads import map_threads, thread_count
from bayesdial.sequences.counting.counters import StatisticsCounter
from bayesdial.sequences.counting.requests import BlockRequest, Family, FamilyStatistics, Request

Answer = TypeVar("Answer")
Result = TypeVar("Result")

CACHE_CELLS = 2**24
_BATCH_CELLS = 2**20
# Stands for the bookkeeping of one cached answer, so that tiny tables are bounded too.
_OVERHEAD_CELLS = 100
_MOST_RECENT_FAMILIES = 2**16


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
        self._counter, self._sizes, self._threads = counter, sizes, thread_count(n_jobs)
        self._cache: OrderedDict[Request, Any] = OrderedDict()
        self._cached_cells = 0
        self._lock = threading.Lock()
        self._families = _FamilyCount()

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
            self._families.update([request])
        return self._answers([request])[0]

    @overload
    def each(self, requests: Iterable[Family]) -> Iterator[FamilyStatistics]: ...
    @overload
    def each(self, requests: Iterable[BlockRequest[Answer]]) -> Iterator[Answer]: ...
    def each(self, requests: Iterable[Request]) -> Iterator[Any]:
        """Yield the answers in order, with only a bounded batch of them in memory."""
        for batch in self._batches(requests):
            self._families.update([request for request in batch if isinstance(request, Family)])
            yield from self._answers(batch)

    def anticipate(self, requests: Iterable[Request]) -> None:
        """Fetch the first batch of these ahead of need."""
        self._answers(next(self._batches(requests), []))

    def anticipate_for_all(self, requests: Iterable[Request]) -> None:
        """Before `map_nodes`, fetch what every node is sure to ask for, if that saves rounds."""
        if self.in_rounds:
            batch = next(self._batches(requests), [])
            shares = [batch[thread :: self._threads] for thread in range(self._threads)]
            map_threads(self._answers, shares, self._threads)

    def map_nodes(self, work: Callable[[int], Result], nodes: Sequence[int], title: str) -> list[Result]:
        """Run `work` for each node, on as many threads as `n_jobs` allows."""
        return map_threads(work, nodes, self._threads, title)

    def _cells(self, request: Request) -> int:
        return request.cells(self._sizes) + _OVERHEAD_CELLS

    def _batch_cells(self) -> int:
        """In rounds a batch is as large as the cache allows, shared among the threads."""
        return CACHE_CELLS // self._threads if self.in_rounds else _BATCH_CELLS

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
            counted = dict(zip(missing, self._counter.count(missing), strict=True))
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


class _FamilyCount:
    """Counts different families. Wide data has millions, so each is remembered by its 64-bit hash alone."""

    def __init__(self) -> None:
        self._earlier = np.zeros(0, np.int64)
        self._recent: set[int] = set()
        self._lock = threading.Lock()

    def update(self, families: Sequence[Family]) -> None:
        with self._lock:
            self._recent.update(map(hash, families))
            if len(self._recent) > _MOST_RECENT_FAMILIES:
                self._earlier, self._recent = self._all(), set()

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> np.ndarray:
        return np.union1d(self._earlier, np.fromiter(self._recent, np.int64))
