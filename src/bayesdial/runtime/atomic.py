"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesdial.errors import DataError


def check_writable(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse an output path that cannot work, so that a command can fail before its long part."""
    target = Path(path)
    if target.is_file() and any(Path(given).is_file() and target.samefile(given) for given in inputs):
        raise DataError(f"{target} is also an input, and would be overwritten. Choose another output.")
    if target.is_dir():
        raise DataError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise DataError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    check_writable(path)
    given = Path(path)
    # A pipe or a device such as /dev/null is written to, never replaced.
    is_stream = given.exists() and not given.is_file()
    target = given if is_stream else given.resolve()
    folder = Path(tempfile.gettempdir()) if is_stream else target.parent
    scratch = folder / f".{secrets.token_hex(6)}.part{given.suffix}"
    try:
        yield scratch
        if is_stream:
            with scratch.open("rb") as source, target.open("wb") as stream:
                shutil.copyfileobj(source, stream)
            return
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise DataError(
            f"Cannot write {given}: {error.strerror or error}. Check the permissions and the free space."
        ) from error
    finally:
        scratch.unlink(missing_ok=True)
