"""Long work reports its progress here; whoever wants to show it listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_on_compiling: ContextVar[Callable[[], None] | None] = ContextVar("on_compiling", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Within the block, call `listener(task, done, total)` whenever work advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(task: str, done: int, total: int) -> None:
    """Tell the listener, if any, how far a task has come."""
    listener = _listener.get()
    if listener is not None:
        listener(task, done, total)


@contextmanager
def on_compiling(tell: Callable[[], None] | None) -> Iterator[None]:
    """Within the block, call `tell()` whenever a kernel is not in the cache and must be compiled."""
    token = _on_compiling.set(tell)
    try:
        yield
    finally:
        _on_compiling.reset(token)


def report_compiling() -> None:
    tell = _on_compiling.get()
    if tell is not None:
        tell()
