"""Run work on the parts of a data set, here or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

from bayesdial import progress
from bayesdial.threads import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")

_FAN_IN = 8


def map_parts(
    work: Callable[[Item], Result], parts: Sequence[Item], client: Any, task: str
) -> Iterator[Result]:
    """Yield `work(part)` in order: one part at a time here, or all at once on a Dask client's workers."""
    futures = None if client is None else submit_each(client, work, parts)
    for done, part in enumerate(parts):
        checkpoint()
        progress.report(task, done, len(parts))
        yield work(part) if futures is None else result_of(futures[done])
    progress.report(task, len(parts), len(parts))


def submit_each(client: Any, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Start `work(item)` on the workers. Dask keeps the results there, and remakes those of a lost worker."""
    return list(client.map(_Sealed(work), list(items), pure=False))


def total_of(client: Any, futures: list[Any], add: Callable[[Result, Result], Result]) -> Result:
    """Add up results on the workers, in a fixed order, and fetch only the sum."""
    while len(futures) > 1:
        groups = [futures[start : start + _FAN_IN] for start in range(0, len(futures), _FAN_IN)]
        futures = [client.submit(reduce, add, group, pure=False) for group in groups]
    return result_of(futures[0])


def result_of(future: Any) -> Any:
    """Wait for a Dask future, passing a checkpoint now and then."""
    while True:
        try:
            return future.result(timeout=0.5)
        except TimeoutError:
            if future.status == "error":
                raise
            checkpoint()


class _Sealed:
    """Keeps Dask from searching a function's bound arguments, which may be thousands of requests."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __call__(self, item: Any) -> Any:
        return self._work(item)
