"""Score a table's rows, whether it is in memory or stays on disk."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model import missing
from bayesdial.directional.model.fitted import CLEAR_MEMBERSHIP
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.runtime.threads import checkpoint
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.formats.parquet_pieces import Piece, TableOnDisk, left_on_disk

_SCORING_ROWS = 1 << 16


@dataclass(frozen=True, slots=True)
class Tally:
    """Sums over scored rows."""

    n_rows: int = 0
    n_incomplete: int = 0
    n_clear: int = 0
    log_likelihood: float = 0.0
    log_scales: float = 0.0

    @classmethod
    def of(cls, network: MixtureNetwork, encoding: TableEncoding, values: np.ndarray) -> Self:
        scores, shares = posterior(network, encoding, values)
        return cls(
            len(values),
            int(np.isnan(values).any(axis=1).sum()),
            int((shares.max(axis=1) >= CLEAR_MEMBERSHIP).sum()),
            float(scores.sum()),
            float(encoding.log_scales(values).sum()),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def posterior(
    network: MixtureNetwork, encoding: TableEncoding, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's log density in the user's units, and its probabilities of membership."""
    scores, shares = np.empty(len(values)), np.empty((len(values), network.n_clusters))
    for start in range(0, len(values), _SCORING_ROWS):
        checkpoint()
        block = slice(start, start + _SCORING_ROWS)
        densities = missing.observed_log_densities(network, encoding.encode(values[block]))
        encoded_scores, block_shares = missing.posterior(network, densities)
        scores[block], shares[block] = encoded_scores - encoding.log_scales(values[block]), block_shares.T
    return scores, shares


def posteriors(
    network: MixtureNetwork, encoding: TableEncoding, data: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield `posterior` for the whole of a table in memory, or for each piece of one on disk."""
    if table := left_on_disk(data):
        blocks = map_parts(partial(_values, encoding), table.pieces, None, "Scoring parts")
    else:
        blocks = iter([inputs.read_values(encoding, inputs.as_table(data))])
    return (posterior(network, encoding, values) for values in blocks)


def tally_on_disk(table: TableOnDisk, client: Any, network: MixtureNetwork, encoding: TableEncoding) -> Tally:
    return sum(map_parts(partial(_tally, network, encoding), table.pieces, client, "Scoring parts"), Tally())


def _tally(network: MixtureNetwork, encoding: TableEncoding, piece: Piece) -> Tally:
    return Tally.of(network, encoding, _values(encoding, piece))


def _values(encoding: TableEncoding, piece: Piece) -> np.ndarray:
    return inputs.read_values(encoding, piece.read(inputs.matching_columns(encoding, piece.header)))
