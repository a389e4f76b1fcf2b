"""A fit's data, in memory or on disk, behind one face."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.survey import survey
from bayesdial.directional.learning.on_disk import PieceLoader, RowsOnDisk
from bayesdial.directional.learning.source import SAMPLE_ROWS, RowsInMemory, Source
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.results.scoring import Tally, tally_on_disk
from bayesdial.errors import warn
from bayesdial.tables.formats.parquet_pieces import TableOnDisk, sample_positions
from bayesdial.tables.table import Table


@dataclass(frozen=True, eq=False)
class TrainingData:
    encoding: TableEncoding
    source: Source
    tally: Callable[[MixtureNetwork, TableEncoding], Tally]


def in_memory(table: Table, wishes: inputs.ColumnOptions, seed: int) -> TrainingData:
    encoding, values = inputs.learn_encoding(table, wishes)
    rows = RowsInMemory(encoding.encode(values), encoding.layout, seed)
    return TrainingData(encoding, rows, partial(Tally.of, values=values))


def on_disk(
    table: TableOnDisk, wishes: inputs.ColumnOptions, seed: int, client: Any, n_jobs: int | None
) -> TrainingData:
    inputs.check_enough_rows(table.header.source, table.n_rows)
    # Only the values can tell which columns hold measurements.
    seen = table.sample(SAMPLE_ROWS, seed, client) if wishes.columns is None else table.header
    choice = inputs.choose(seen, wishes)
    found = survey(table, choice, sample_positions(table.n_rows, SAMPLE_ROWS, seed), client)
    encoding, tally = found.encoding, partial(tally_on_disk, table, client)
    sample = RowsInMemory(encoding.encode(found.sample), encoding.layout)
    if sample.n_rows == table.n_rows:
        return TrainingData(encoding, sample, tally)
    warn(
        f"{table.header.source} stays on disk. The starting points, the rounding steps and the parents of "
        f"angles come from a seeded sample of {sample.n_rows:,} of its {table.n_rows:,} rows."
    )
    before = accumulate(found.n_incomplete, initial=0)
    recipes = [
        PieceLoader(piece, encoding, count) for piece, count in zip(table.pieces, before, strict=False)
    ]
    return TrainingData(encoding, RowsOnDisk(recipes, sample, client, n_jobs), tally)
