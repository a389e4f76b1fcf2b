"""Write a table as CSV, Parquet or an Excel workbook."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from queue import Full, Queue
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from bayesdial.errors import DataError
from bayesdial.runtime.atomic import atomic_path
from bayesdial.tables.columns.formulas import escaped
from bayesdial.tables.sources import is_parquet
from bayesdial.tables.workbook import import_writer, write_workbook

_NOT_WRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".bz2", ".xz")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write Parquet, Arrow, Excel, TSV or CSV (perhaps gzipped) by the path's suffix, whole or not at all.

    With no path, or "-", print CSV. No text in these files can act as a spreadsheet formula.
    """
    write_pieces([frame], path)


def write_pieces(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Like `write_table`, for one or more frames with the same columns, which need not fit in memory."""
    if path is None or is_printed(path):
        for number, frame in enumerate(frames):
            print_text(_for_text(frame).write_csv(include_header=number == 0))
        return
    check_format(path)
    name = Path(path).name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        if _is_workbook(path):
            write_workbook(frames, stream)
            return
        if keeps_types(path):
            try:
                _write_typed(frames, stream, parquet=is_parquet(path))
            except pl.exceptions.ComputeError as error:
                # The Parquet writer disguises a full disk.
                _, marked, cause = str(error).partition("underlying IO error: ")
                if not marked:
                    raise
                raise OSError(cause) from error
            return
        for number, frame in enumerate(map(_for_text, frames)):
            if name.endswith(".gz"):
                text = frame.write_csv(separator=separator, include_header=number == 0)
                stream.write(gzip.compress(text.encode(), compresslevel=6, mtime=0))
            else:
                frame.write_csv(stream, separator=separator, include_header=number == 0)


def is_printed(path: str | os.PathLike[str] | None) -> bool:
    return path is None or os.fspath(path) == "-"


def keeps_types(path: str | os.PathLike[str] | None) -> bool:
    typed = (".arrow", ".feather", ".xlsx")
    return path is not None and (is_parquet(path) or Path(path).suffix.lower() in typed)


def check_format(path: str | os.PathLike[str]) -> None:
    if Path(path).name.lower().endswith(_NOT_WRITTEN):
        raise DataError(
            f"Cannot write {path} in that format. Name a .csv, .csv.gz, .tsv, .parquet or .xlsx file."
        )
    if _is_workbook(path):
        import_writer()


def _is_workbook(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def _write_typed(frames: Iterable[pl.DataFrame], stream: BinaryIO, parquet: bool) -> None:
    """These formats cannot be appended to, so one writer is handed the frames as they come."""
    pending = iter(frames)
    first, second = next(pending), next(pending, None)
    if second is None:
        write = first.write_parquet if parquet else first.write_ipc
        write(stream)
        return
    handed: Queue[pl.DataFrame | None] = Queue(maxsize=1)

    def received(*_: object) -> Iterator[pl.DataFrame]:
        while (frame := handed.get()) is not None:
            yield frame

    whole = register_io_source(received, schema=first.schema)
    # The writer has its own thread, so that after Ctrl-C or an error here it can be told to end.
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: (whole.sink_parquet if parquet else whole.sink_ipc)(stream))

        def hand_over(frame: pl.DataFrame | None) -> None:
            while not writing.done():
                with suppress(Full):
                    handed.put(frame, timeout=0.1)
                    return
            # Only a failure ends it early, and that may leave its reader waiting.
            with suppress(Full):
                handed.put_nowait(None)
            writing.result()

        try:
            for frame in chain([first, second], pending):
                hand_over(frame)
        finally:
            hand_over(None)
    writing.result()


def print_text(text: str) -> None:
    """Print UTF-8 whatever the locale, as a file would hold it."""
    if sys.stdout is None:
        raise DataError("Standard output is closed, so nothing can be printed. Name a file to write.")
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(text)
        return
    if sys.stdout.isatty():
        controls = {*range(32), *range(127, 160)} - {9, 10}
        text = text.translate({code: f"\\x{code:02x}" for code in controls})
    sys.stdout.flush()
    # An unbuffered stream may take only a part. Offering it the rest shows why.
    rest = memoryview(text.encode())
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _for_text(frame: pl.DataFrame) -> pl.DataFrame:
    names = escaped(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame([_cells(column).alias(name) for column, name in zip(frame, names, strict=True)])


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise DataError(f"The column {column.name!r} holds {column.dtype}, which CSV cannot. Write Parquet.")
    if column.dtype == pl.Duration:
        column = column.dt.to_string("iso")
    return escaped(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column
