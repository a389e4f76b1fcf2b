"""Run work on the parts of a data set, here or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

from bayesdial.errors import DataError
from bayesdial.runtime import progress
from bayesdial.runtime.threads import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")

_FAN_IN = 8  # how many parts' answers one task adds up


def map_parts(
    work: Callable[[Item], Result], parts: Sequence[Item], client: Any, task: str
) -> Iterator[Result]:
    """Yield `work(part)` in order: one part at a time here, or all at once on a Dask client's workers."""
    futures = None if client is None else _submit_each(client, work, parts)
    for done, part in enumerate(parts):
        checkpoint()
        progress.report(task, done, len(parts))
        yield work(part) if futures is None else _result_of(futures[done])
    progress.report(task, len(parts), len(parts))


class HeldParts:
    """Parts of a data set that Dask workers build, one from each recipe, and keep in memory.

    They are freed with this object. If a worker is lost, Dask builds its parts again.
    """

    def __init__(self, client: Any, build: Callable[[Item], Any], recipes: Sequence[Item]) -> None:
        self._client, self.futures = client, _submit_each(client, build, recipes)

    def totals(self, answer: Callable[[Any], list[Result]]) -> list[Result]:
        """Add up each part's answers on the workers, in a fixed order, and fetch only the sums."""
        futures = _submit_each(self._client, answer, self.futures)
        while len(futures) > 1:
            groups = [futures[start : start + _FAN_IN] for start in range(0, len(futures), _FAN_IN)]
            with _lost_cluster_reported():
                futures = [self._client.submit(reduce, add_answers, group, pure=False) for group in groups]
        totals: list[Result] = _result_of(futures[0])
        return totals


def add_answers(first: list[Any], second: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(first, second, strict=True)]


def _submit_each(client: Any, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with _lost_cluster_reported():
        return list(client.map(_OpaqueCall(work), list(items), pure=False))


def _result_of(future: Any) -> Any:
    """Wait for a Dask future, passing a checkpoint now and then."""
    while True:
        try:
            with _lost_cluster_reported():
                return future.result(timeout=0.5)
        except TimeoutError:
            if future.status == "error":
                raise
            checkpoint()


@contextmanager
def _lost_cluster_reported() -> Iterator[None]:
    """Turn Dask's own failures into a message. What the work itself raises passes through."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, CancelledError) and not type(error).__module__.startswith("distributed."):
            raise
        raise DataError(
            f"The Dask scheduler or its workers were lost: {type(error).__name__}. "
            "Check that they are running and have enough memory, and try again."
        ) from error


class _OpaqueCall:
    """Keeps Dask from searching a function's bound arguments, which may be thousands of requests."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __call__(self, item: Any) -> Any:
        return self._work(item)
