"""Run work on the parts of a data set, here or on a Dask cluster."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial, reduce
from operator import itemgetter
from typing import Any, TypeVar

from bayesdial.errors import DataError, import_extra, warn_of, warnings_held
from bayesdial.runtime import progress
from bayesdial.runtime.threads import checkpoint, map_threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_FAN_IN = 8  # how many shares' answers one task adds up
_MOST_PARTS_AT_ONCE = 4  # each is in memory while its thread works on it


def map_parts(
    work: Callable[[Item], Result], parts: Sequence[Item], client: Any, task: str, n_jobs: int | None = 1
) -> Iterator[Result]:
    """Yield `work(part)` in order: a few parts at a time here, or all at once on a Dask client's workers."""
    if client is None:
        results = _on_threads(work, parts, parts_at_once(n_jobs))
    else:
        check_versions(client)
        futures = _submit_each(client, partial(_with_warnings, work), parts)
        results = (_after_warning(*_result_of(future)) for future in futures)
    for done in range(len(parts)):
        checkpoint()
        progress.report(task, done, len(parts))
        yield next(results)
    progress.report(task, len(parts), len(parts))


def parts_at_once(n_jobs: int | None) -> int:
    return min(thread_count(n_jobs), _MOST_PARTS_AT_ONCE)


def _on_threads(work: Callable[[Item], Result], parts: Sequence[Item], threads: int) -> Iterator[Result]:
    for start in range(0, len(parts), threads):
        yield from map_threads(work, parts[start : start + threads], threads)


def _with_warnings(work: Callable[[Item], Result], item: Item) -> tuple[Result, dict[str, str]]:
    """Do work on a worker, where nobody would see its warnings, and keep them for the caller."""
    with warnings_held() as held:
        return work(item), held


def _after_warning(result: Result, held: dict[str, str]) -> Result:
    warn_of(held)
    return result


class HeldParts:
    """Parts of a data set that Dask workers build, one from each recipe, and keep in memory.

    They are held in shares, one for each thread of a worker, so the tasks of a round do not grow with the
    parts. They are freed with this object. If a worker is lost, Dask builds its shares again.
    """

    def __init__(self, client: Any, build: Callable[[Item], Any], recipes: Sequence[Item]) -> None:
        count = min(len(recipes), _worker_threads(client))
        check_versions(client)
        shares = [_Share(recipes[first::count]) for first in range(count)]
        building = partial(_with_warnings, partial(_build_share, build))
        self._client, self.futures = client, _submit_each(client, building, shares)
        for future in _submit_each(client, itemgetter(1), self.futures):
            warn_of(_result_of(future))

    def totals(self, answer: Callable[[Any], list[Result]]) -> list[Result]:
        """Add up each part's answers on the workers, in a fixed order, and fetch only the sums."""
        futures = _submit_each(self._client, partial(_share_totals, answer), self.futures)
        while len(futures) > 1:
            groups = [futures[start : start + _FAN_IN] for start in range(0, len(futures), _FAN_IN)]
            with _lost_cluster_reported():
                futures = [self._client.submit(reduce, add_answers, group, pure=False) for group in groups]
        totals: list[Result] = _result_of(futures[0])
        return totals


class _Share:
    """Some recipes. Dask would search a plain list for tasks."""

    def __init__(self, recipes: Sequence[Any]) -> None:
        self.recipes = recipes


def _build_share(build: Callable[[Any], Any], share: _Share) -> list[Any]:
    return [build(recipe) for recipe in share.recipes]


def _share_totals(answer: Callable[[Any], list[Result]], built: tuple[list[Any], Any]) -> list[Result]:
    parts, _ = built
    return reduce(add_answers, map(answer, parts))


def _worker_threads(client: Any) -> int:
    """How many tasks the workers can run at once. Waits for the first worker."""
    while True:
        with _lost_cluster_reported():
            if threads := sum(_connected(client).nthreads().values()):
                return int(threads)
        checkpoint()
        time.sleep(0.1)


def check_versions(client: Any) -> None:
    """Refuse a cluster in which any worker has another version of bayesdial, or none."""

    # Dask sends an inner function's code, so this runs whatever the worker has installed.
    def name_and_version(dask_worker: Any) -> tuple[str, str | None]:
        try:
            return str(dask_worker.name), __import__("bayesdial").__version__
        except ImportError:
            return str(dask_worker.name), None

    with _lost_cluster_reported():
        found = _connected(client).run(name_and_version, on_error="ignore")
    for address, (name, version) in sorted(found.items()):
        _check_version(name, address, version, _version_here())


def _version_here() -> str:
    from bayesdial import __version__

    return __version__


def _connected(client: Any) -> Any:
    """A client that has lost its scheduler would fail with an error that says nothing."""
    if client.scheduler is None:
        raise CancelledError
    return client


def _check_version(name: str, address: str, version: str | None, wanted: str) -> None:
    if version != wanted:
        worker = address if name == address else f"{name!r} at {address}"
        has = "no bayesdial" if version is None else f"bayesdial {version}"
        raise DataError(
            f"The Dask worker {worker} has {has}, and this machine has {wanted}. "
            "Install the same version everywhere, and start that worker again."
        )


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
        self._work, self._version = work, _version_here()

    def __call__(self, item: Any) -> Any:
        # A worker may have joined since `check_versions`.
        worker = import_extra("distributed", "dask").get_worker()
        _check_version(str(worker.name), worker.address, _version_here(), self._version)
        return self._work(item)
