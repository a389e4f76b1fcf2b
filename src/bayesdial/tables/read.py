"""The one reader of tables, for both model families."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime import progress
from bayesdial.tables.columns.formulas import unescaped
from bayesdial.tables.formats import parquet
from bayesdial.tables.formats.file_format import FileOptions, checked_header, checked_separator, given_layout
from bayesdial.tables.formats.plain_runs import File, read_run, runs_of
from bayesdial.tables.formats.registry import format_of
from bayesdial.tables.frames import IN_MEMORY, to_frame
from bayesdial.tables.limits import check_columns
from bayesdial.tables.partitions import partition_keys, with_keys
from bayesdial.tables.parts import joined
from bayesdial.tables.sources import (
    bare_name,
    display_name,
    is_parquet,
    is_pattern,
    list_parts,
    parts_root,
    read_bytes,
    stream_bytes,
    unpacked,
    without_file,
)
from bayesdial.tables.table import Table, check_names
from bayesdial.tables.text.body import typed
from bayesdial.tables.text.decimal_marks import with_one_decimal_mark

# So much of a folder is held as bytes at once, before it is parsed.
_BATCH_BYTES = 2**24


def read_table(
    source: Any,
    *,
    as_text: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: str | int = "auto",
    without: Any = None,
) -> Table:
    """Read a table as people keep it.

    Args:
        source: A text, Parquet, Arrow or Excel file, perhaps compressed; "-" for standard input; an open
            file; a folder, glob or list of parts; a frame, a 2-D array or a dict of columns.
        as_text: Give the cells of a text file or a sheet as written, in the rows of the typed table.
        sheet: The sheet of a workbook; by default the first.
        encoding: The encoding of text files, such as "cp1250". By default UTF-8, UTF-16 or Windows-1252.
        separator: The character between the cells of text files. By default it is detected.
        header: The line of the column names, from 1; "none", or "auto" to look for it.
        without: A file that is no part of the table, though it may lie in its folder.
    """
    if isinstance(source, Table):
        return source
    options = FileOptions(sheet, encoding, as_text, checked_separator(separator), checked_header(header))
    if _is_path(source):
        table = _read_path(source, options, without)
    elif _is_list_of(source, _is_path):
        paths = [path for item in source for path in list_parts(item)]
        table = _read_parts(paths, "the list of files", options)
    elif _is_list_of(source, _is_frame):
        frames = enumerate(map(to_frame, source))
        tables = [Table(frame, f"frame {i}", parts=((str(i), frame.height),)) for i, frame in frames]
        table = joined(tables, IN_MEMORY)
    elif isinstance(source, io.IOBase):
        table = _read_stream(source, options)
    else:
        table = Table(to_frame(source), IN_MEMORY)
    check_columns(table.frame.width, table.source)
    check_names(table.frame.columns, table.source)
    if table.frame.is_empty():
        raise DataError(f"{table.source} is empty: it has no data rows. Give a table with at least one row.")
    return replace(table, reading=given_layout(separator, header))


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_frame(source: Any) -> bool:
    return hasattr(source, "columns")


def _is_list_of(source: Any, test: Callable[[Any], bool]) -> bool:
    return isinstance(source, list | tuple) and len(source) > 0 and all(map(test, source))


def _read_path(source: str | os.PathLike[str], options: FileOptions, without: Any) -> Table:
    paths = list_parts(source)
    is_folder = Path(os.path.expanduser(source)).is_dir()  # noqa: PTH111
    if not is_folder and not is_pattern(source):
        return _finished(_parse(read_bytes(paths[0]), display_name(paths[0]), options), options)
    return _read_parts(without_file(paths, without), display_name(Path(source)), options, parts_root(source))


def _read_stream(stream: io.IOBase, options: FileOptions) -> Table:
    name = str(getattr(stream, "name", IN_MEMORY))
    if isinstance(stream, io.TextIOBase):
        # Whoever opened it has chosen its encoding, and `stream_bytes` gives its text as UTF-8.
        options = replace(options, encoding=None)
    return _finished(_parse(unpacked(stream_bytes(stream), name), name, options), options)


def _parse(data: bytes, source: str, options: FileOptions) -> Table:
    return format_of(data).read(data, source, options)


def _finished(table: Table, options: FileOptions) -> Table:
    """Type the cells that are still text or, if they are wanted as text, undo their formula escapes."""
    if not table.untyped:
        return table
    if options.as_text:
        return replace(table, frame=pl.DataFrame([unescaped(column) for column in table.frame]))
    return typed(table)


def _read_parts(paths: Sequence[Path], source: str, options: FileOptions, root: Path | None = None) -> Table:
    """Text is typed once it is joined: one part alone may not show what a column holds.

    Folders named key=value count from `root` down, or else from the folder that holds all the parts.
    """
    folders = {os.path.dirname(path) for path in paths}  # noqa: PTH120 - Path.parent is slow for thousands.
    top = Path(os.path.commonpath([Path(folder).absolute() for folder in folders]))
    tables = list(_tables_in(paths, replace(options, as_text=True)))
    all_text = all(table.untyped for table in tables)
    if not all_text:
        tables = [_finished(part, options) for table in tables for part in _each_part(table)]
    starts = list(accumulate((len(table.parts) for table in tables), initial=0))[:-1]
    keys = partition_keys([paths[start] for start in starts], root or top, as_text=all_text)
    names = iter(_part_names(paths, top))
    tables = [
        replace(
            table,
            frame=with_keys(table.frame, own),
            parts=tuple((next(names), height) for _, height in table.parts),
        )
        for table, own in zip(tables, keys, strict=True)
    ]
    table = joined(tables, source)
    if all_text and not options.as_text:
        expected = [own.decimal_comma for own in tables if own.frame.height for _ in own.parts]
        table = with_one_decimal_mark(table, expected)
    return _finished(table, options) if all_text else table


def _tables_in(paths: Sequence[Path], options: FileOptions) -> Iterator[Table]:
    """A table for each file, or for each run of plain CSV files in one folder. Its `parts` are the files."""
    done = 0
    for (_, are_parquet), alike in groupby(paths, lambda path: (path.parts[:-1], is_parquet(path))):
        for run in (run for files in _batches(alike) for run in runs_of(files, options)):
            if run.separator and not are_parquet:
                yield read_run(run)
            else:
                for name, data in run.files:
                    table = (parquet.FORMAT.read if are_parquet else _parse)(data, name, options)
                    yield replace(table, parts=((name, table.frame.height),))
            done += len(run.files)
            progress.report("Reading files", done, len(paths))


def _batches(paths: Iterable[Path]) -> Iterator[list[File]]:
    files, size = [], 0
    for path in paths:
        files.append(File(display_name(path), read_bytes(path)))
        size += len(files[-1].data)
        if size > _BATCH_BYTES:
            yield files
            files, size = [], 0
    yield files


def _each_part(table: Table) -> Iterator[Table]:
    """Take a run of files apart again."""
    if len(table.parts) == 1:
        yield table
        return
    start = 0
    for source, height in table.parts:
        frame, locate = table.frame.slice(start, height), partial(_place_after, table, start)
        yield replace(table, frame=frame, source=source, locate=locate, parts=((source, height),))
        start += height


def _place_after(table: Table, start: int, row: int) -> str:
    return table.place(start + row)


def _part_names(paths: Sequence[Path], top: Path) -> list[str]:
    """The files' bare names or, if those do not tell them apart, their paths below `top`."""
    names = [bare_name(display_name(path.name)) for path in paths]
    if len(set(names)) == len(names):
        return names
    return [Path(display_name(path.absolute().relative_to(top))).as_posix() for path in paths]
