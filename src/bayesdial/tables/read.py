"""The one reader of tables, for both model families."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from bayesdial.errors import DataError, cause_of
from bayesdial.runtime import progress
from bayesdial.tables.columns.formulas import unescaped
from bayesdial.tables.formats.body import typed
from bayesdial.tables.formats.delimited import POLARS_ERRORS, read_delimited
from bayesdial.tables.formats.excel import WORKBOOK_MARKS, read_sheet
from bayesdial.tables.formats.frames import IN_MEMORY, to_frame
from bayesdial.tables.limits import check_columns
from bayesdial.tables.parts import joined
from bayesdial.tables.sources import (
    bare_name,
    display_name,
    is_pattern,
    list_parts,
    read_bytes,
    stream_bytes,
    unpacked,
)
from bayesdial.tables.table import Table, check_names

__all__ = ["list_parts", "read_table"]


def read_table(source: Any, *, as_text: bool = False, sheet: str | None = None, without: Any = None) -> Table:
    """Read a table as people keep it.

    Args:
        source: A text, Parquet, Arrow or Excel file, perhaps compressed; "-" for standard input; an open
            file; a folder, glob or list of parts; a frame, a 2-D array or a dict of columns.
        as_text: Give the cells of a text file or a sheet as written, in the rows of the typed table.
        sheet: The sheet of a workbook; by default the first.
        without: A file that is no part of the table, though it may lie in its folder.
    """
    if isinstance(source, Table):
        return source
    if _is_path(source):
        paths = list_parts(source)
        if is_pattern(source) or Path(os.path.expanduser(source)).is_dir():  # noqa: PTH111
            others = [path for path in paths if not _is_path(without) or not _same_file(path, without)]
            table = _read_parts(others or paths, display_name(Path(source)), as_text, sheet)
        else:
            table = _parse(read_bytes(paths[0]), display_name(paths[0]), as_text, sheet)
            table = _unescaped(table) if as_text else table
    elif isinstance(source, list | tuple) and source and all(map(_is_path, source)):
        paths = [path for item in source for path in list_parts(item)]
        table = _read_parts(paths, "the list of files", as_text, sheet)
    elif isinstance(source, list | tuple) and source and all(hasattr(item, "columns") for item in source):
        tables = [Table(to_frame(item), f"frame {i}") for i, item in enumerate(source)]
        table = joined(tables, [str(i) for i in range(len(tables))], IN_MEMORY)
    elif isinstance(source, io.IOBase):
        name = str(getattr(source, "name", IN_MEMORY))
        table = _parse(unpacked(stream_bytes(source), name), name, as_text, sheet)
        table = _unescaped(table) if as_text else table
    else:
        table = Table(to_frame(source), IN_MEMORY)
    check_columns(table.frame.width, table.source)
    check_names(table.frame.columns, table.source)
    if table.frame.is_empty():
        raise DataError(f"{table.source} is empty: it has no data rows. Give a table with at least one row.")
    return table


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _same_file(path: Path, other: str | os.PathLike[str]) -> bool:
    return path.resolve() == Path(other).resolve()


def _is_text(table: Table) -> bool:
    """Only text files and sheets number their rows in a way of their own."""
    return table.locate is not None


def _unescaped(table: Table) -> Table:
    return replace(table, frame=pl.DataFrame(list(map(unescaped, table.frame)))) if _is_text(table) else table


def _parse(data: bytes, source: str, as_text: bool, sheet: str | None) -> Table:
    """Tell the format by the content, since suffixes lie."""
    if data.startswith(WORKBOOK_MARKS):
        table = read_sheet(data, source, sheet)
        return table if as_text else typed(table)
    is_parquet = data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1"))
    if not is_parquet and not data.startswith(b"ARROW1\0"):
        return read_delimited(data, source, as_text)
    try:
        frame = pl.read_parquet(data) if is_parquet else pl.read_ipc(io.BytesIO(data))
    except (*POLARS_ERRORS, OSError) as error:
        raise DataError(
            f"{source} is damaged or cut short ({cause_of(error)}). Copy or export it again."
        ) from error
    return Table(frame, source, notes=("Parquet" if is_parquet else "Arrow",))


def _read_parts(paths: Sequence[Path], source: str, as_text: bool, sheet: str | None) -> Table:
    """Text is typed once it is joined: one part alone may not show what a column holds."""
    top = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    relative = [Path(display_name(path.absolute().relative_to(top))) for path in paths]
    tables = []
    for done, (path, below) in enumerate(zip(paths, relative, strict=True), start=1):
        table = _parse(read_bytes(path), display_name(path), True, sheet)
        # Folders named key=value hold a column that partitioned writers leave out of the files.
        keys = dict(part.split("=", 1) for part in below.parent.parts if "=" in part[1:])
        columns = {key: pl.lit(unquote(value)) for key, value in keys.items() if key not in table.frame}
        tables.append(replace(table, frame=table.frame.with_columns(**columns)) if columns else table)
        progress.report("Reading files", done, len(paths))
    names = [bare_name(path.name) for path in relative]
    if len(set(names)) < len(names):
        names = [path.as_posix() for path in relative]
    if not as_text and all(map(_is_text, tables)):
        return typed(joined(tables, names, source))
    finish = _unescaped if as_text else typed
    return joined([finish(table) if _is_text(table) else table for table in tables], names, source)
