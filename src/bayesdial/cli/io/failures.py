"""End a failed command with a message and a status, and no traceback."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import NoReturn, TextIO

from bayesdial.cli.io.terminal import note
from bayesdial.errors import DataError, MissingExtraError
from bayesdial.runtime.signals import on_termination


@contextmanager
def failures_reported() -> Iterator[None]:
    with on_termination(_stop), redirect_stdout(_checked_output()):
        try:
            try:
                yield
            finally:
                # A full disk may show only now.
                if sys.stdout is not None:
                    sys.stdout.flush()
        except (DataError, MissingExtraError) as error:
            _fail(str(error))
        except MemoryError:
            _fail("There is not enough memory. Use fewer rows, columns or states.")
        except BrokenPipeError:
            # The reader has left, as `head` does.
            _drop_output()
            sys.exit(1)
        except OSError as error:
            _drop_output()
            action = f"use {error.filename}" if error.filename else "finish reading or writing"
            _fail(f"Cannot {action}: {error.strerror or error}. Check the permissions and the free space.")


def _checked_output() -> TextIO:
    """Standard output, made to notice a short write and to show any name."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if isinstance(stream.buffer, io.FileIO):
        # With PYTHONUNBUFFERED, Python drops whatever the system does not take at once.
        stream = open(stream.fileno(), "w", 1, stream.encoding, closefd=False)  # noqa: SIM115
    stream.reconfigure(errors="backslashreplace")
    return stream


def _drop_output() -> None:
    """If printing has failed, keep Python's last flush from failing again."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int = 2) -> NoReturn:
    with suppress(OSError):
        note(f"Error: {message}")
    sys.exit(status)


def _stop(number: int) -> NoReturn:
    """Leave as after Ctrl-C, so that threads end and unfinished files are removed."""
    _fail(f"Stopped by {signal.Signals(number).name}. No unfinished file is left.", 128 + number)
