"""Learn the encoding of a table on disk, from each piece's sums and extremes and a seeded sample."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import Choice, describe
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.formats.parquet_pieces import Piece, TableOnDisk


@dataclass(frozen=True, eq=False)
class Survey:
    encoding: TableEncoding
    sample: np.ndarray  # (rows, columns) values
    n_incomplete: list[int]  # in each piece


@dataclass(frozen=True, eq=False)
class _PieceSummary:
    """What one piece holds, for each column."""

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # summed, about the means
    extremes: np.ndarray  # (2, columns) the lowest value and minus the highest; infinite with no values
    extreme_rows: np.ndarray  # their rows in the whole table
    sample: np.ndarray
    n_incomplete: int


def survey(table: TableOnDisk, choice: Choice, positions: np.ndarray, client: Any) -> Survey:
    """Check every value in one pass, and keep the rows at `positions`."""
    wanted = [(piece, piece.own(positions)) for piece in table.pieces]
    found = list(map_parts(partial(_look, choice), wanted, client, "Checking parts"))
    sample = np.vstack([own.sample for own in found])

    # With each column's extremes beside the sample, a rare or wild value cannot escape the checks.
    extremes, nodes = np.array([own.extremes for own in found]), np.arange(len(choice.names))
    holders = extremes.argmin(axis=0)[None]
    rows = np.take_along_axis(np.array([own.extreme_rows for own in found]), holders, axis=0)[0]
    values = extremes.min(axis=0) * [[1], [-1]]
    added = np.full((2, len(nodes), len(nodes)), np.nan)
    added[:, nodes, nodes] = np.where(np.isinf(values) | np.isin(rows, positions), np.nan, values)
    places = np.concatenate([positions, rows.ravel()])
    located = replace(table.header, locate=lambda row: table.place(int(places[row])))
    rough = describe(located, choice, np.vstack([sample, *added]))

    counts, means = np.array([own.counts for own in found]), np.array([own.means for own in found])
    shares = counts / counts.sum(axis=0)
    centres = (shares * means).sum(axis=0)
    within = sum(own.squares for own in found) / counts.sum(axis=0)
    scales = np.sqrt(within + (shares * (means - centres) ** 2).sum(axis=0))
    columns = [
        column if column.period else replace(column, centre=centre, scale=scale)
        for column, centre, scale in zip(rough.columns, centres.tolist(), scales.tolist(), strict=True)
    ]
    return Survey(TableEncoding(tuple(columns)), sample, [own.n_incomplete for own in found])


def _look(choice: Choice, wanted: tuple[Piece, np.ndarray]) -> _PieceSummary:
    piece, sampled = wanted
    values = choice.values(piece.read(choice.names))
    missing = np.isnan(values)
    counts = len(values) - missing.sum(axis=0)
    means = np.nansum(values, axis=0) / np.maximum(counts, 1)
    ends = [np.where(missing, np.inf, sign * values) for sign in (1, -1)]
    return _PieceSummary(
        counts,
        means,
        np.nansum((values - means) ** 2, axis=0),
        np.array([end.min(axis=0) for end in ends]),
        np.array([end.argmin(axis=0) for end in ends]) + piece.first,
        values[sampled],
        int(missing.any(axis=1).sum()),
    )
