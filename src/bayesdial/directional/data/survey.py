"""Learn the encoding of a table on disk, from each piece's sums and extremes and a seeded sample."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.directional.data.columns import ChosenColumns, describe
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.row_weights import counted_rows, weights_of_piece
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.on_disk.pieces import Piece, TableOnDisk


@dataclass(frozen=True, eq=False)
class TableSurvey:
    encoding: TableEncoding
    sample: np.ndarray  # (rows, columns) values
    n_incomplete: list[int]  # in each piece


class _PieceToSurvey(NamedTuple):
    piece: Piece
    weights: np.ndarray | None  # (rows,)
    sampled: np.ndarray  # the rows to keep, counted from the piece's start


@dataclass(frozen=True, eq=False)
class _PieceSummary:
    """What one piece holds. The sums are weighted, and on the scale on which a column is standardised."""

    counts: np.ndarray  # (columns,)
    means: np.ndarray  # (columns,)
    squares: np.ndarray  # (columns,) summed, about the means
    extremes: np.ndarray  # (2, columns) the lowest value and minus the highest; infinite with no values
    extreme_rows: np.ndarray  # (2, columns) their rows in the whole table
    sample: np.ndarray  # (rows, columns)
    n_incomplete: int


def survey(
    table: TableOnDisk,
    chosen: ChosenColumns,
    weights: np.ndarray | None,
    positions: np.ndarray,
    sample_weights: np.ndarray,
    client: Any,
) -> TableSurvey:
    """Check every value, and keep the rows at `positions`.

    `weights` has an entry for each row of the table, and `sample_weights` one for each position.
    """
    wanted = [
        _PieceToSurvey(piece, weights_of_piece(piece, weights), piece.own(positions))
        for piece in table.pieces
    ]
    if chosen.categories:
        found = map_parts(partial(_levels_of_piece, chosen), wanted, client, "Finding levels")
        chosen = chosen.with_levels(list(found), table.header.source)
    summaries = list(map_parts(partial(_summarise, chosen), wanted, client, "Checking parts"))
    sample = np.vstack([own.sample for own in summaries])

    # With each column's extremes beside the sample, a rare or wild value cannot escape the checks.
    extremes, extreme_positions = _extreme_rows(summaries, positions)
    places = np.concatenate([positions, extreme_positions])
    located = replace(table.header, locate=lambda row: table.place(int(places[row])))
    seen_weights = np.concatenate([sample_weights, np.full(len(extremes), min(sample_weights.min(), 1))])
    rough = describe(located, chosen, np.vstack([sample, extremes]), seen_weights)

    settled = replace(chosen, columns=rough.columns)
    if settled.kinds != chosen.kinds:
        # A kind that was inferred is standardised on its own scale.
        summaries = list(map_parts(partial(_summarise, settled), wanted, client, "Scaling parts"))
    means, deviations = _means_and_deviations(summaries)
    described = zip(settled.kinds, rough.columns, means.tolist(), deviations.tolist(), strict=True)
    columns = tuple(kind.scaled(column, mean, deviation) for kind, column, mean, deviation in described)
    return TableSurvey(TableEncoding(columns), sample, [own.n_incomplete for own in summaries])


def _extreme_rows(summaries: list[_PieceSummary], sampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each column's lowest value and one for its highest, and their rows in the table.

    The rows are (2 × columns, columns), and NaN but for that one value. One in the sample is all NaN.
    """
    by_piece = np.array([own.extremes for own in summaries])
    rows_by_piece = np.array([own.extreme_rows for own in summaries])
    positions = np.take_along_axis(rows_by_piece, by_piece.argmin(axis=0)[None], axis=0)[0]
    values = by_piece.min(axis=0) * [[1], [-1]]
    values[np.isinf(values) | np.isin(positions, sampled)] = np.nan
    on_diagonal = np.eye(values.shape[1], dtype=bool)
    return np.vstack([np.where(on_diagonal, end, np.nan) for end in values]), positions.ravel()


def _means_and_deviations(summaries: list[_PieceSummary]) -> tuple[np.ndarray, np.ndarray]:
    """Pool the pieces into the whole table's (columns,) means and standard deviations."""
    counts, means = np.array([own.counts for own in summaries]), np.array([own.means for own in summaries])
    totals = np.maximum(counts.sum(axis=0), 1e-300)  # a column may hold nothing but masses
    shares = counts / totals
    centres = (shares * means).sum(axis=0)
    within = sum(own.squares for own in summaries) / totals
    between = (shares * (means - centres) ** 2).sum(axis=0)
    deviations = np.sqrt(within + between)
    return centres, np.where(deviations > 1e-15 * np.abs(centres), deviations, 1)


def _levels_of_piece(chosen: ChosenColumns, wanted: _PieceToSurvey) -> dict[str, pl.Series]:
    table, _ = counted_rows(wanted.piece.read(chosen.categories), wanted.weights)
    return chosen.levels_in(table)


def _summarise(chosen: ChosenColumns, wanted: _PieceToSurvey) -> _PieceSummary:
    piece = wanted.piece
    table, weights = counted_rows(piece.read(chosen.names), wanted.weights)
    counted = slice(None) if wanted.weights is None else wanted.weights > 0
    # Rows of weight 0 stay as gaps, so that every row keeps its position.
    values = np.full((piece.n_rows, len(chosen.names)), np.nan, order="F")
    values[counted] = chosen.values(table)
    missing = np.isnan(values)

    described = zip(chosen.kinds, chosen.columns, values[counted].T, strict=True)
    transformed = np.array([kind.transform(column, own) for kind, column, own in described])
    counts = ~np.isnan(transformed) @ weights
    means = np.nansum(transformed * weights, axis=1) / np.where(counts > 0, counts, 1)
    ends = [np.where(missing, np.inf, sign * values) for sign in (1, -1)]
    return _PieceSummary(
        counts,
        means,
        squares=np.nansum((transformed - means[:, None]) ** 2 * weights, axis=1),
        extremes=np.array([end.min(axis=0) for end in ends]),
        extreme_rows=np.array([end.argmin(axis=0) for end in ends]) + piece.first,
        sample=values[wanted.sampled],
        n_incomplete=int(missing[counted].any(axis=1).sum()),
    )
