"""Put values aside on disk, so that they take no memory until they are needed again."""

import mmap
import pickle
import shutil
import tempfile
import threading
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Generic, TypeVar

from bayesdial.errors import DataError

Value = TypeVar("Value")

# Each array begins on a cache line.
_ALIGNMENT = 64


def scratch_folder() -> str:
    return tempfile.gettempdir()


def free_scratch_bytes() -> int:
    return shutil.disk_usage(scratch_folder()).free


class ScratchFile:
    """A file in the folder for temporary files, made when the first value is put in it.

    It has no name there, so no other program can open it, and the system frees its space however this
    process ends. Otherwise it goes with the last of its values.
    """

    def __init__(self) -> None:
        self._lock, self.size = threading.Lock(), 0

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(prefix="bayesdial-", buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def put(self, value: Value) -> "PutAside[Value]":
        """Write a value whose bulk is in NumPy arrays. The rest of it stays in memory."""
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        with self._lock:
            start = self.size = _rounded_up(self.size, mmap.ALLOCATIONGRANULARITY)
            spans = [self._append(array.raw()) for array in arrays]
            within = [slice(span.start - start, span.stop - start) for span in spans]
            return PutAside(self, outline, slice(start, self.size), within)

    def mapped(self, span: slice) -> memoryview:
        """Some of the file's bytes. Only those that are looked at are read."""
        length = span.stop - span.start
        if not length:
            return memoryview(bytearray())
        # A private copy counts as writable, so kernels are not compiled again for read-only arrays.
        return memoryview(mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_COPY, offset=span.start))

    def _append(self, data: memoryview) -> slice:
        if not data:
            return slice(self.size, self.size)
        start = _rounded_up(self.size, _ALIGNMENT)
        self.size = start + len(data)
        try:
            self._file.seek(start)
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise DataError(
                f"Cannot keep working data in {scratch_folder()}: {error.strerror or error}, at "
                f"{self.size / 1e6:,.0f} MB. Free some space there, or set TMPDIR to a folder with more."
            ) from error
        return slice(start, self.size)


@dataclass(frozen=True, eq=False)
class PutAside(Generic[Value]):
    """A value in a scratch file: its `outline` without the arrays, and where those are within its `span`."""

    file: ScratchFile
    outline: bytes
    span: slice
    arrays: list[slice]

    def get(self) -> Value:
        """The value. Its arrays take memory, and one open file, only as long as they are in use."""
        data = self.file.mapped(self.span)
        value: Value = pickle.loads(self.outline, buffers=[data[array] for array in self.arrays])
        return value


def _rounded_up(number: int, step: int) -> int:
    return number + -number % step
