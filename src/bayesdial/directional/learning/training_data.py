"""Prepare a table for a fit, so that the learner need not know whether it is in memory or on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from bayesdial.directional.data import checks, columns
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.row_weights import counted_rows, weighted_sample, weights_of_piece
from bayesdial.directional.data.survey import survey
from bayesdial.directional.learning.on_disk import PieceLoader, RowsOnDisk
from bayesdial.directional.learning.source import SAMPLE_ROWS, RowsInMemory, RowSource
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.results.scoring import ScoreTotals, score_values
from bayesdial.errors import warn
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.on_disk.pieces import TableOnDisk
from bayesdial.tables.table import Table
from bayesdial.tables.weights import checked_weights


@dataclass(frozen=True, eq=False)
class TrainingData:
    encoding: TableEncoding
    source: RowSource
    score_totals: Callable[[MixtureNetwork], ScoreTotals]  # scores every row
    input_columns: tuple[str, ...]  # all the table's columns, those left out too
    clusters: Callable[[MixtureNetwork], np.ndarray] | None = None  # of each row, if the table is in memory


def in_memory(
    table: Table, sample_weight: Any, options: columns.ColumnOptions, seed: int, groups: str | None = None
) -> TrainingData:
    """The column `groups` is clustered only if the options name it."""
    given_weights = checked_weights(sample_weight, table.frame.height, "row")
    checks.check_enough_rows(table.source, table.frame.height, given_weights)
    counted = np.ones(table.frame.height, bool) if given_weights is None else given_weights > 0
    table, weights = counted_rows(table, given_weights)
    if groups is not None:
        options = options._replace(set_aside=(table.column_name(groups),))
    encoding, values = encoding_and_values(table, options, weights)
    row_weights = None if given_weights is None else weights
    rows = RowsInMemory(encoding.encode(values), encoding.layout, row_weights, seed=seed)

    def clusters(network: MixtureNetwork) -> np.ndarray:
        found = np.full(len(counted), -1)
        found[counted] = score_values(network, encoding, values).memberships.argmax(axis=1)
        return found

    score_totals = partial(ScoreTotals.of, encoding=encoding, values=values, weights=weights)
    return TrainingData(encoding, rows, score_totals, tuple(table.frame.columns), clusters)


def encoding_and_values(
    table: Table, options: columns.ColumnOptions, weights: np.ndarray
) -> tuple[TableEncoding, np.ndarray]:
    """Choose and describe the columns of a table with (rows,) weights. Its values are (rows, columns)."""
    chosen = columns.choose(table, options)
    chosen = chosen.with_levels([chosen.levels_in(table)], table.source)
    values = chosen.values(table)
    return columns.describe(table, chosen, values, weights), values


def on_disk(
    table: TableOnDisk,
    sample_weight: Any,
    options: columns.ColumnOptions,
    seed: int,
    client: Any,
    n_jobs: int | None,
) -> TrainingData:
    weights = checked_weights(sample_weight, table.n_rows, "row")
    checks.check_enough_rows(table.header.source, table.n_rows, weights)
    # Only the values can tell which columns hold measurements.
    needs_values = options.columns is None or pl.String in table.header.frame.dtypes
    seen = table.sample(SAMPLE_ROWS, seed, client) if needs_values else table.header
    positions, sample_weights = weighted_sample(table.n_rows, weights, SAMPLE_ROWS, seed)
    found = survey(table, columns.choose(seen, options), weights, positions, sample_weights, client)
    encoding, names = found.encoding, tuple(table.header.frame.columns)
    incomplete_before = accumulate(found.n_incomplete, initial=0)
    loaders = [
        PieceLoader(piece, encoding, weights_of_piece(piece, weights), before)
        for piece, before in zip(table.pieces, incomplete_before, strict=False)
    ]
    score_totals = partial(_score_totals, loaders, client)
    sample = RowsInMemory(encoding.encode(found.sample), encoding.layout, sample_weights)
    n_counted = table.n_rows if weights is None else int((weights > 0).sum())
    if len(positions) == n_counted:
        return TrainingData(encoding, sample, score_totals, names)
    warn(
        f"{table.header.source} stays on disk. The starting points, the rounding steps, the kinds and "
        f"the parents of angles come from a seeded sample of {len(positions):,} of its {table.n_rows:,} rows."
    )
    return TrainingData(encoding, RowsOnDisk(loaders, sample, client, n_jobs), score_totals, names)


def _score_totals(loaders: list[PieceLoader], client: Any, network: MixtureNetwork) -> ScoreTotals:
    return sum(map_parts(partial(_score_piece, network), loaders, client, "Scoring parts"), ScoreTotals())


def _score_piece(network: MixtureNetwork, loader: PieceLoader) -> ScoreTotals:
    return ScoreTotals.of(network, loader.encoding, *loader.values_and_weights())
