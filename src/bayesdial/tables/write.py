"""Write a table as CSV or Parquet."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import polars as pl

from bayesdial.atomic import atomic_path
from bayesdial.errors import DataError
from bayesdial.tables.formulas import escaped

_PARQUET = (".parquet", ".pq")
_GROUP_ROWS = 2**16
_NOT_WRITTEN = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".bz2", ".xz")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write Parquet, Arrow, TSV or CSV (perhaps gzipped) by the path's suffix, whole or not at all.

    With no path, or "-", print CSV. No text in a CSV or TSV file can act as a spreadsheet formula.
    """
    write_pieces([frame], path)


def write_pieces(frames: Iterable[pl.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """Like `write_table`, for one or more frames with the same columns, which need not fit in memory."""
    if path is None or is_printed(path):
        for number, frame in enumerate(frames):
            _print(_for_text(frame).write_csv(include_header=not number))
        return
    check_format(path)
    name = Path(path).name.lower()
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with atomic_path(path) as scratch:
        if keeps_types(path):
            _write_typed(frames, scratch, parquet=name.endswith(_PARQUET))
            return
        with scratch.open("wb") as stream:
            for number, frame in enumerate(map(_for_text, frames)):
                if name.endswith(".gz"):
                    text = frame.write_csv(separator=separator, include_header=not number)
                    stream.write(gzip.compress(text.encode(), compresslevel=6, mtime=0))
                else:
                    frame.write_csv(stream, separator=separator, include_header=not number)


def is_printed(path: str | os.PathLike[str] | None) -> bool:
    return path is None or os.fspath(path) == "-"


def keeps_types(path: str | os.PathLike[str] | None) -> bool:
    return path is not None and Path(path).name.lower().endswith((*_PARQUET, ".arrow", ".feather"))


def check_format(path: str | os.PathLike[str]) -> None:
    if Path(path).name.lower().endswith(_NOT_WRITTEN):
        raise DataError(f"Cannot write {path} in that format. Name a .csv, .csv.gz, .tsv or .parquet file.")


def _write_typed(frames: Iterable[pl.DataFrame], target: Path, parquet: bool) -> None:
    """These formats cannot be appended to, so several frames wait in files of their own."""
    pending = iter(frames)
    first, second = next(pending), next(pending, None)
    if second is None:
        with target.open("wb") as stream:
            (first.write_parquet if parquet else first.write_ipc)(stream)
        return
    with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=target.parent) as folder:
        files = []
        for number, frame in enumerate(chain([first, second], pending)):
            files.append(Path(folder, f"{number}.spool"))
            frame.write_parquet(files[-1], compression="lz4", statistics=False, row_group_size=_GROUP_ROWS)
        whole = pl.scan_parquet(files, glob=False, hive_partitioning=False)
        with target.open("wb") as stream:
            (whole.sink_parquet if parquet else whole.sink_ipc)(stream)


def _print(text: str) -> None:
    """Print UTF-8 whatever the locale, as a file would hold it."""
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(text)
        return
    if sys.stdout.isatty():
        controls = {*range(32), *range(127, 160)} - {9, 10}
        text = text.translate({code: f"\\x{code:02x}" for code in controls})
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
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
