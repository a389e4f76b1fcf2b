"""The table that `cluster` and `predict` write for a mixture."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from bayesdial.cli.io.terminal import progress_bars
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.results.fitted import FittedMixture
from bayesdial.errors import DataError, warn
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.missing_codes import check_code_columns, declared_codes, without_codes
from bayesdial.tables.on_disk.pieces import Piece, TableOnDisk, left_on_disk
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table
from bayesdial.tables.write import is_printed, keeps_types, write_pieces


def open_table(
    source: str,
    opening: dict[str, Any],
    client: Any = None,
    na: Any = None,
    model: FittedMixture | None = None,
) -> Table | TableOnDisk:
    """Read the table to be clustered, unless it is large Parquet parts, which stay on disk.

    `opening` holds the keywords of `read_table` that say how to open the file. `na` declares codes for a
    missing value beside those that a `model` remembers, with its header and separator.
    """
    codes = declared_codes(na)
    parts = left_on_disk(source, client)
    if parts and codes:
        raise DataError(f"{source} stays on disk, where only the model's own codes apply. Fit it with --na.")
    if parts:
        return parts
    table = read_table(source, **opening) if model is None else new_table(model.encoding, source, **opening)
    check_code_columns(codes, table)
    return without_codes(table, codes)


def write_clusters(
    model: FittedMixture,
    source: str,
    opening: dict[str, Any],
    table: Table | TableOnDisk,
    output: Path | None,
) -> None:
    """Write the user's rows and columns, with each row's cluster and its probability."""
    cells_of = partial(cells_as_written, source=source, opening=opening, output=output)
    # Bars would overwrite rows that go to the same terminal.
    with nullcontext() if is_printed(output) and sys.stdout.isatty() else progress_bars():
        write_pieces(_clustered(model, table, cells_of), output)


def cells_as_written(table: Table, source: str, opening: dict[str, Any], output: Path | None) -> pl.DataFrame:
    """The user's table, to be written again. If the `output` is text, cells stay exactly as they were."""
    if keeps_types(output) or table.text_of is None:
        return table.frame
    text = read_table(source, as_text=True, **{**opening, **table.reading}).frame
    if not table.decimal_comma:
        return text
    # The output has decimal points, and must not mix them with decimal commas.
    return text.with_columns(column for column in table.frame if column.dtype.is_float())


def nearest_in_words(spines: pl.DataFrame) -> str:
    """List the result of `nearest_spines`."""
    by_cluster = spines.group_by("cluster", maintain_order=True).agg(pl.col("file").str.join(", "))
    lines = (f"  cluster {cluster}: {files}" for cluster, files in by_cluster.rows())
    return "\n".join(["", "The real spines nearest to each cluster's centre:", *lines])


def _clustered(
    model: FittedMixture, table: Table | TableOnDisk, cells_of: Callable[[Table], pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    if isinstance(table, TableOnDisk):
        header, pieces = table.header, map_parts(Piece.read, table.pieces, None, "Writing clusters")
    else:
        header, pieces = table, iter([table])
    cluster, probability = _free_names(header.frame.columns)
    for piece in pieces:
        shares = model.predict_proba(piece)
        yield cells_of(piece).with_columns(
            pl.Series(cluster, shares.argmax(axis=1)), pl.Series(probability, shares.max(axis=1))
        )


def _free_names(taken: list[str]) -> tuple[str, str]:
    """Names for the two new columns that the table does not have already."""
    names, numbers = ("cluster", "probability"), count(2)
    while set(names) & set(taken):
        number = next(numbers)
        names = f"cluster_{number}", f"probability_{number}"
    if names[0] != "cluster":
        warn(f"The table has a column cluster or probability, so the new ones are {names[0]} and {names[1]}.")
    return names
