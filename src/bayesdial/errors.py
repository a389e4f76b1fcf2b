"""What bayesdial raises and warns about."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from types import ModuleType


class DataError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


class DataWarning(UserWarning):
    """Input that was usable, but not exactly as given."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install command."""


_held: ContextVar[dict[str, str] | None] = ContextVar("held_warnings", default=None)


@contextmanager
def warnings_held() -> Iterator[dict[str, str]]:
    """Gather this thread's warnings instead of issuing them: for each topic, the first message."""
    messages: dict[str, str] = {}
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def warn(message: str, topic: str | None = None) -> None:
    """Issue a `DataWarning` that points at the caller's own code.

    A `topic` marks messages that say the same of different rows. By default each message is its own topic.
    """
    import inspect

    held = _held.get()
    if held is not None:
        held.setdefault(topic or message, message)
        return
    package, level, frame = str(Path(__file__).parent), 1, inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def warn_of(held: dict[str, str]) -> None:
    """Issue the warnings that `warnings_held` gathered."""
    for topic, message in held.items():
        warn(message, topic)


def cause_of(error: BaseException) -> str:
    """The first line of a library's error. The rest is usually a query plan or a backtrace."""
    return str(error).partition("\n")[0]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the package {module}, which comes with the extra '{extra}'. "
            f'In your copy of bayesdial, run: pip install ".[{extra}]"'
        ) from error
