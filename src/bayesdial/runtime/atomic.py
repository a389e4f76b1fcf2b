"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesdial.errors import DataError
from bayesdial.runtime.signals import on_termination

_LONGEST_SUFFIX = 16


def check_writable(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse an output path that cannot work, so that a command can fail before its long part."""
    target = Path(path)
    with _failure_named(target):
        with suppress(FileNotFoundError, NotADirectoryError):
            target.stat()  # fails for a name that is too long, a closed folder or a loop of links
        if target.is_file() and any(Path(given).is_file() and target.samefile(given) for given in inputs):
            raise DataError(f"{target} is also an input, and would be overwritten. Choose another output.")
        if target.is_dir():
            raise DataError(f"{target} is a folder. Give the name of a file to write.")
        if not target.parent.is_dir():
            raise DataError(
                f"Cannot write {target}: the folder {target.parent} does not exist. Create it first."
            )
        if not is_stream(target) and not os.access(target.resolve().parent, os.W_OK):
            raise PermissionError("its folder does not allow writing")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    check_writable(path)
    given = Path(path)
    streamed = is_stream(given)
    target = given if streamed else given.resolve()
    folder = Path(tempfile.gettempdir()) if streamed else target.parent
    scratch = folder / f".{secrets.token_hex(6)}.part{given.suffix[:_LONGEST_SUFFIX]}"

    def remove_scratch() -> None:
        with suppress(OSError):
            scratch.unlink()

    def end_process(number: int) -> None:
        remove_scratch()
        signal.raise_signal(number)

    with on_termination(end_process), _failure_named(given):
        try:
            yield scratch
            if streamed:
                with scratch.open("rb") as source, target.open("wb") as stream:
                    shutil.copyfileobj(source, stream)
                return
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            remove_scratch()


def is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/null is written to, never replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def _failure_named(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"Cannot write {path}: {error.strerror or error}. Check its name, permissions and free space."
        ) from error
