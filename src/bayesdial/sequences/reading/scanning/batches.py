"""Cut a long table in Parquet parts into batches of whole sequences, each read as the whole would be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warnings_held
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Sequences, offsets_of, runs_of
from bayesdial.sequences.reading.options import name_list
from bayesdial.sequences.reading.read import read_sequences
from bayesdial.sequences.reading.scanning.coded_text import CodedText
from bayesdial.sequences.reading.scanning.copies import BatchCopy
from bayesdial.sequences.reading.scanning.whole_table import telling_rows
from bayesdial.tables.columns.binary import spelled_out
from bayesdial.tables.columns.ticks import LARGEST_EXACT_FLOAT, largest_size
from bayesdial.tables.on_disk.parts import ROW_NUMBER, ParquetPart, PartRows, read_rows
from bayesdial.tables.origin import DeferredOrigin
from bayesdial.tables.table import Table
from bayesdial.tables.timing.grouping import group_by_id

# The first rows of the table, which settle its layout and the roles of its columns.
HEAD_ROWS = 2**16
# Small files share a batch: a few rows are too little to tell a state from free text.
FEWEST_ROWS = 2**11


class _Stretch(NamedTuple):
    """Where a batch's rows lie in one file, and whether rows of other sequences lie between them."""

    rows: PartRows
    is_mixed: bool


@dataclass(frozen=True, eq=False)
class SequenceBatch:
    """How to read some whole sequences.

    Attributes:
        header: The table's columns and name, with no rows.
        stretches: One for each file that holds any of the sequences' rows.
        keywords: Those of `read_sequences`, with nothing left to be guessed.
        copy: The sequences as they were read once, if they were kept.
    """

    header: Table
    stretches: tuple[_Stretch, ...]
    ids: pl.Series
    keywords: Mapping[str, Any]
    coded_text: CodedText
    copy: BatchCopy | None = None

    def read(self, chosen: np.ndarray | None = None, **changed: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Read all of these sequences or the `chosen` ones, in that order."""
        ids = self.ids if chosen is None else self.ids.gather(chosen)
        wanted = [
            replace(rows, condition=self._is_among(ids)) if is_mixed or chosen is not None else rows
            for rows, is_mixed in self.stretches
        ]
        table = self._with_plain_numbers(self.coded_text.typed(read_rows(wanted, self.header.source)))
        X, y = read_sequences(table, **{**self.keywords, **changed})
        if X.id_column.equals(ids):
            return X, y
        order = ids.replace_strict(X.id_column, range(len(X)), return_dtype=pl.Int64).to_numpy()
        return X[order], None if y is None else y[order]

    def load(self, chosen: np.ndarray, factor: float, unit: str | None) -> Sequences:
        """The `chosen` sequences, with their times multiplied by `factor` into another `unit`."""
        some = None if np.array_equal(chosen, np.arange(len(self.ids))) else chosen
        if self.copy is None:
            sequences = self._read_again(some)
        else:
            for rows, _ in self.stretches:
                rows.part.check_unchanged()
            # A model may keep some of these sequences, and must not keep the scratch file with them.
            in_files = replace(self, copy=None)
            origin = DeferredOrigin(lambda: in_files._read_again(some).origin)
            sequences = replace(self.copy.load(), origin=origin)
            sequences = sequences if some is None else sequences[some]
        return sequences if unit is None or factor == 1 else sequences.rescaled(factor, unit)

    def _read_again(self, chosen: np.ndarray | None) -> Sequences:
        # The scan has given the warnings already.
        with warnings_held():
            return self.read(chosen, labels=None)[0]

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
    telling = _most_telling([rows for _, rows in surveys])
    rows = [np.union1d(own, more) for own, more in zip(head, telling, strict=True)]
    first = _read_sample(header, parts, rows, {**keywords, **roles})
    resolved = {**keywords, **first.reading, **roles}
    coded_text = CodedText.of(header, parts, resolved, client)
    runs = _runs(parts, [places for places, _ in surveys], cells // (len(first.features) + 16))
    return first, [SequenceBatch(header, stretches, ids, resolved, coded_text) for ids, stretches in runs]


def _read_sample(
    header: Table, parts: Sequence[ParquetPart], rows: Sequence[np.ndarray], keywords: Mapping[str, Any]
) -> Sequences:
    """Read some sorted rows (n,) of each part."""
    wanted = [
        PartRows(part, int(own[0]), int(own[-1]) + 1, _is_row_among(own))
        for part, own in zip(parts, rows, strict=True)
        if len(own)
    ]
    table = read_rows(wanted, header.source)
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


def _survey(header: Table, roles: Mapping[str, str], part: ParquetPart) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From a part's ids and times alone: where each id's rows are, and the rows that tell how times read."""
    id = header.column_name(roles["id"])
    time = header.find_column(roles["time"]) or header.column_name(roles["time"].split(",")[0])
    table = Table(part.collect(lambda rows: rows.select(id, time)), header.source, locate=part.place)
    groups = group_by_id(table, id)
    ends = groups.offsets[:-1], groups.offsets[1:] - 1
    first, last = ends if groups.order is None else (groups.order[end] for end in ends)
    places = pl.DataFrame({"id": groups.ids, "rows": np.diff(groups.offsets), "first": first, "last": last})
    telling = np.unique(np.array(telling_rows(table.frame[time]), np.int64))
    return places, pl.DataFrame({"row": telling, "time": table.frame[time].gather(telling)})


def _most_telling(of_parts: Sequence[pl.DataFrame]) -> list[np.ndarray]:
    """Of each part's telling rows, those (n,) that tell for the whole table. Few parts have any."""
    pooled = pl.concat([own.with_columns(file=pl.lit(number)) for number, own in enumerate(of_parts)])
    kept = pooled[np.array(telling_rows(pooled["time"]), np.int64)]
    rows, files = kept["row"].to_numpy(), kept["file"].to_numpy()
    return [rows[files == number] for number in range(len(of_parts))]


def _runs(
    parts: Sequence[ParquetPart], places: Sequence[pl.DataFrame], most_rows: int
) -> list[tuple[pl.Series, tuple[_Stretch, ...]]]:
    """Each batch's ids and stretches. A sequence goes with the file that it begins in."""
    pieces = pl.concat([own.with_columns(file=number) for number, own in enumerate(places)])
    sequences = pieces.group_by("id", maintain_order=True).agg(pl.sum("rows"), home=pl.first("file"))
    sequences = sequences.with_columns(before=pl.col("rows").cum_sum() - pl.col("rows"))
    rows_before_home = pl.col("before").first().over("home")
    ids = [
        own["id"][start:stop]
        for own in sequences.with_columns(group=rows_before_home // FEWEST_ROWS).partition_by("group")
        for start, stop in runs_of(offsets_of(own["rows"].to_numpy()), most_rows)
    ]
    batch_of = sequences.select("id", batch=np.repeat(np.arange(len(ids)), list(map(len, ids))))
    extents = pieces.join(batch_of, on="id").group_by("batch", "file")
    stretches: list[list[_Stretch]] = [[] for _ in ids]
    for batch, file, first, last, rows in (
        extents.agg(pl.min("first"), pl.max("last"), pl.sum("rows")).sort("file").iter_rows()
    ):
        stretches[batch].append(_Stretch(PartRows(parts[file], first, last + 1), rows <= last - first))
    return list(zip(ids, map(tuple, stretches), strict=True))
