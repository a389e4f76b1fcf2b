"""Cut a long table in Parquet parts into batches of whole sequences, each read as the whole would be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warnings_held
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Sequences, offsets_of, runs_of
from bayesdial.sequences.reading.options import name_list
from bayesdial.sequences.reading.read import read_sequences
from bayesdial.sequences.reading.scanning.coded_text import CodedText
from bayesdial.sequences.reading.scanning.whole_table import telling_rows
from bayesdial.tables.columns.binary import spelled_out
from bayesdial.tables.columns.ticks import LARGEST_EXACT_FLOAT, largest_size
from bayesdial.tables.on_disk.parts import ROW_NUMBER, ParquetPart, read_rows
from bayesdial.tables.table import Table
from bayesdial.tables.timing.grouping import group_by_id

# The first rows of the table, which settle its layout and the roles of its columns.
HEAD_ROWS = 2**16
# Small files share a batch: a few rows are too little to tell a state from free text.
FEWEST_ROWS = 2**11


@dataclass(frozen=True, eq=False)
class SequenceBatch:
    """How to read some whole sequences.

    Attributes:
        header: The table's columns and name, with no rows.
        parts: The files that hold any of the sequences' rows.
        keywords: Those of `read_sequences`, with nothing left to be guessed.
    """

    header: Table
    parts: tuple[ParquetPart, ...]
    ids: pl.Series
    keywords: Mapping[str, Any]
    coded_text: CodedText

    def read(self, chosen: np.ndarray | None = None, **changed: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Read all of these sequences or the `chosen` ones, in that order."""
        ids = self.ids if chosen is None else self.ids.gather(chosen)
        table = read_rows(self.parts, [self._is_among(ids)] * len(self.parts), self.header.source)
        table = self._with_plain_numbers(self.coded_text.typed(table))
        X, y = read_sequences(table, **{**self.keywords, **changed})
        if X.id_column.equals(ids):
            return X, y
        order = ids.replace_strict(X.id_column, range(len(X)), return_dtype=pl.Int64).to_numpy()
        return X[order], None if y is None else y[order]

    def load(self, chosen: np.ndarray, factor: float, unit: str | None) -> Sequences:
        # The scan has given the warnings already.
        with warnings_held():
            sequences = self.read(chosen, labels=None)[0]
        return sequences if unit is None or factor == 1 else sequences.rescaled(factor, unit)

    def _is_among(self, ids: pl.Series) -> pl.Expr:
        name = self.header.column_name(self.keywords["id"])
        stored = spelled_out(pl.col(name)) if self.header.frame.schema[name] == pl.Binary else pl.col(name)
        wanted = stored.is_in(ids.implode())
        if ids.dtype.is_integer():
            # A plain range lets the reader skip row groups unseen.
            wanted &= stored.is_between(ids.min(), ids.max())
        return wanted

    def _with_plain_numbers(self, table: Table) -> Table:
        """A few whole numbers may all look like 20240131 by chance, though the table's times are no dates."""
        name = table.find_column(self.keywords["time"])
        if name is None or self.keywords.get("serial_dates") or not table.frame.schema[name].is_integer():
            return table
        if self.keywords["time_unit"] == "plain" or largest_size(table.frame[name]) > LARGEST_EXACT_FLOAT:
            return table
        return replace(table, frame=table.frame.cast({name: pl.Float64}))


def plan_batches(
    header: Table, parts: Sequence[ParquetPart], keywords: Mapping[str, Any], cells: int, client: Any
) -> tuple[Sequences, list[SequenceBatch]] | None:
    """Return a sample that shows how the table is read, and batches of about so many cells at most.

    None if the layout is not long.
    """
    starts = offsets_of(np.array([part.n_rows for part in parts]))[:-1]
    head = [
        np.arange(np.clip(HEAD_ROWS - start, 0, part.n_rows))
        for part, start in zip(parts, starts, strict=True)
    ]
    # Whether the day comes first may show only further down.
    either_order = {**keywords, "day_first": keywords.get("day_first") is not False}
    try:
        with warnings_held():
            first = _read_sample(header, parts, head, either_order)
    except DataError:
        if keywords.get("id") is None and keywords.get("layout", "auto") in ("auto", "folder"):
            return None
        raise
    if first.reading["layout"] != "long":
        return None
    roles = {role: first.reading[role] for role in ("layout", "id", "time")}
    roles["id"] = keywords.get("id") or roles["id"]
    surveys = list(map_parts(partial(_survey, header, roles), parts, client, "Finding sequences"))
    rows = [np.union1d(own, telling) for own, (_, telling) in zip(head, surveys, strict=True)]
    first = _read_sample(header, parts, rows, {**keywords, **roles})
    resolved = {**keywords, **first.reading, **roles}
    coded_text = CodedText.of(header, parts, resolved, client)
    runs = _runs([lengths for lengths, _ in surveys], cells // (len(first.features) + 16))
    return first, [
        SequenceBatch(header, tuple(parts[number] for number in numbers), ids, resolved, coded_text)
        for ids, numbers in runs
    ]


def _read_sample(
    header: Table, parts: Sequence[ParquetPart], rows: Sequence[np.ndarray], keywords: Mapping[str, Any]
) -> Sequences:
    """Read some sorted rows (n,) of each part."""
    used = [(part, own) for part, own in zip(parts, rows, strict=True) if len(own)]
    table = read_rows([part for part, _ in used], [_is_row_among(own) for _, own in used], header.source)
    try:
        return read_sequences(table, **keywords)[0]
    except DataError:
        if table.frame.height == sum(part.n_rows for part in parts):
            raise
    # A sequence that is cut off may not have shown its labels yet, and here they need only be set aside.
    labels = set(map(table.find_column, name_list(keywords.get("labels"), "labels") or []))
    roles = {table.find_column(keywords[role]) for role in ("id", "time") if keywords.get(role)}
    filled = table.frame.with_columns(pl.lit(0).alias(name) for name in labels - roles if name is not None)
    return read_sequences(replace(table, frame=filled), **keywords)[0]


def _is_row_among(rows: np.ndarray) -> pl.Expr:
    return pl.col(ROW_NUMBER).is_in(pl.Series(rows).cast(pl.get_index_type()).implode())


def _survey(header: Table, roles: Mapping[str, str], part: ParquetPart) -> tuple[pl.DataFrame, np.ndarray]:
    """A part's ids with the number of rows of each, and the rows (n,) that tell how its times are read."""
    id = header.column_name(roles["id"])
    time = header.find_column(roles["time"]) or header.column_name(roles["time"].split(",")[0])
    table = Table(part.collect(lambda rows: rows.select(id, time)), header.source, locate=part.place)
    groups = group_by_id(table, id)
    lengths = pl.DataFrame({"id": groups.ids, "rows": np.diff(groups.offsets)})
    return lengths, np.array(telling_rows(table.frame[time]), np.int64)


def _runs(lengths: Sequence[pl.DataFrame], most_rows: int) -> list[tuple[pl.Series, list[int]]]:
    """Each batch's ids and files. A sequence goes with the file that it begins in."""
    pieces = pl.concat([own.with_columns(file=number) for number, own in enumerate(lengths)])
    sequences = pieces.group_by("id", maintain_order=True).agg(pl.sum("rows"), "file", home=pl.first("file"))
    sequences = sequences.with_columns(before=pl.col("rows").cum_sum() - pl.col("rows"))
    rows_before_home = pl.col("before").first().over("home")
    runs = []
    for own in sequences.with_columns(group=rows_before_home // FEWEST_ROWS).partition_by("group"):
        for start, stop in runs_of(offsets_of(own["rows"].to_numpy()), most_rows):
            run = own[start:stop]
            runs.append(
                (run["id"], sorted({number for listed in run["file"].to_list() for number in listed}))
            )
    return runs
