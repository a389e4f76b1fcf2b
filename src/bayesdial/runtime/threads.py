"""Run independent work on threads, with progress and a prompt stop."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import TypeVar

from bayesdial.errors import DataError
from bayesdial.runtime import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_stop_signals: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signals", default=())


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as scikit-learn does: -1 is every core, -2 all but one, None is one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise DataError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for every core.")
    if n_jobs > 0:
        return int(n_jobs)
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + int(n_jobs))


def checkpoint() -> None:
    """Call this in long loops: it ends the thread's work after Ctrl-C or another thread's error."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise CancelledError


def wait_for(future: Future[Result]) -> Result:
    """Return a future's result, passing a checkpoint now and then while it is not ready."""
    while not wait([future], timeout=0.1).done:
        checkpoint()
    return future.result()


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, task: str | None = None
) -> list[Result]:
    """Return `work(item)` for each item, in order. With a `task` name, report progress."""
    pending = list(items)

    def advance(done: int) -> None:
        if task is not None:
            progress.report(task, done, len(pending))

    advance(0)
    threads = min(thread_count(n_jobs), len(pending))
    if threads <= 1:
        results = []
        for item in pending:
            checkpoint()
            results.append(work(item))
            advance(len(results))
        return results

    stop = threading.Event()

    def run(item: Item) -> Result:
        _stop_signals.set((*_stop_signals.get(), stop))
        checkpoint()
        return work(item)

    # The pool lives inside the call, because one that outlives a fork stalls in the child.
    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(copy_context().run, run, item) for item in pending]
            finished: SimpleQueue[Future[Result]] = SimpleQueue()
            for future in futures:
                future.add_done_callback(finished.put)
            for done in range(1, len(futures) + 1):
                _next_of(finished).result()
                advance(done)
        except BaseException:
            stop.set()
            raise
    return [future.result() for future in futures]


def _next_of(finished: "SimpleQueue[Result]") -> Result:
    # Importing polars makes an endless wait go on after Ctrl-C, so wait in short steps.
    while True:
        with suppress(Empty):
            return finished.get(timeout=0.1)
