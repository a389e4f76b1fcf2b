"""Read chosen rows and columns of Parquet parts, without the rest."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from bayesdial.errors import DataError, cause_of
from bayesdial.tables.parts import joined
from bayesdial.tables.sources import display_name, is_parquet, list_parts
from bayesdial.tables.table import POLARS_ERRORS, Table

CELLS_READ_AT_ONCE = 2**25
_ROW = "\0row"


def parquet_parts(source: str | os.PathLike[str]) -> list[Path]:
    """The absolute paths of a folder's or a glob's files, which must all be Parquet."""
    files = list_parts(source)
    others = [file for file in files if not is_parquet(file)]
    if others:
        raise DataError(
            f"{display_name(others[0])} is not a Parquet file. Only Parquet can stay on disk: convert it."
        )
    if _is_partitioned(files):
        raise DataError(
            f"{source} keeps a column in folder names such as key=value, which cannot stay on disk. "
            "Write that column into the files, or give the files of one such folder."
        )
    return [file.absolute() for file in files]


def parts_to_leave_on_disk(source: str, any_size: bool = False) -> list[Path]:
    """The files of a folder or glob of Parquet parts that is too large to read at once; else none."""
    files = list_parts(source)
    if not all(map(is_parquet, files)) or _is_partitioned(files):
        return []
    is_one_named_file = files == [Path(source)]
    if any_size or (not is_one_named_file and _count_cells(files) > CELLS_READ_AT_ONCE):
        return files
    return []


def _is_partitioned(files: Sequence[Path]) -> bool:
    top = os.path.commonpath([file.absolute().parent for file in files])
    return any("=" in str(file.absolute().parent.relative_to(top)) for file in files)


def _count_cells(files: Sequence[Path]) -> int:
    """Rows times columns, from the files' footers."""
    cells = 0
    for file in files:
        with damage_named(file):
            scan = scan_part(file)
            cells += scan.select(pl.len()).collect().item() * len(scan.collect_schema())
    return cells


def read_rows(
    files: Sequence[Path],
    wanted: pl.Expr | None = None,
    columns: Sequence[str] | None = None,
    first: int | None = None,
) -> Table:
    """Stack the rows that are `wanted`; with `first`, only so many of the first file that has any."""
    tables = []
    for file in files:
        tables.append(_read(file, wanted, columns, first))
        if first is not None and tables[-1].frame.height:
            return tables[-1]
    names = [table.source for table in tables]
    return tables[0] if len(tables) == 1 else joined(tables, names, f"{names[0]} and the parts after it")


def _read(file: Path, wanted: pl.Expr | None, columns: Sequence[str] | None, first: int | None) -> Table:
    name = display_name(file)
    with damage_named(file):
        scan = scan_part(file)
        if columns is not None:
            header = Table(pl.DataFrame(schema=scan.collect_schema()), name)
            scan = scan.select(map(header.column_name, columns))
        rows = scan if wanted is None else scan.filter(wanted)
        frame = (rows if first is None else rows.head(first)).collect()

    def locate(row: int) -> str:
        # Only an error needs a row's place in its file, so only then is it looked up.
        numbers = scan.with_row_index(_ROW).filter(True if wanted is None else wanted).select(_ROW).collect()
        return f"{name}, data row {numbers.item(row, 0) + 1}"

    return Table(frame, name, locate=locate)


def scan_part(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


@contextmanager
def damage_named(file: Path) -> Iterator[None]:
    """Turn a failure to read this file into a `DataError` that names it."""
    try:
        yield
    except (OSError, *POLARS_ERRORS) as error:
        raise DataError(
            f"Cannot read {display_name(file)} as a Parquet part: {cause_of(error)}. "
            "Check it, or write it again."
        ) from error
