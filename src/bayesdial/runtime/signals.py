"""Tidy up when the process is told to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def on_termination(handle: Callable[[int], None]) -> Iterator[None]:
    """Within the block, call `handle` with the number of a signal that would end the process at once.

    A signal that the program handles or ignores is left to it. Only the main thread can do this.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDINGS if is_main and signal.getsignal(number) == signal.SIG_DFL]

    def handle_once(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        handle(number)

    for number in taken:
        signal.signal(number, handle_once)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Let the block run to its end before Ctrl-C or a signal to end has its effect."""
    is_main = threading.current_thread() is threading.main_thread()
    caught: list[int] = []
    numbers = [signal.SIGINT, *_ENDINGS] if is_main else []
    handlers = {number: signal.signal(number, lambda own, _: caught.append(own)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
