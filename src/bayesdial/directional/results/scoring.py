"""Score a table's rows, whether it is in memory or stays on disk."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.model.missing import observed_log_densities
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP, independent_posterior
from bayesdial.errors import warn, warnings_held
from bayesdial.runtime.threads import checkpoint
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.on_disk.pieces import Piece, left_on_disk

_SCORING_ROWS = 1 << 16
_FEWEST_TO_COMPARE = 10


class ScoredRows(NamedTuple):
    log_densities: np.ndarray  # (rows,) in the user's units
    memberships: np.ndarray  # (rows, clusters) probabilities


@dataclass(frozen=True, slots=True)
class ScoreTotals:
    """Weighted sums over scored rows."""

    n_rows: float = 0.0
    n_incomplete: float = 0.0
    n_clear: float = 0.0
    log_likelihood: float = 0.0

    @classmethod
    def of(
        cls, network: MixtureNetwork, encoding: TableEncoding, values: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Score (rows, columns) values that have (rows,) weights."""
        return cls.of_scored(score_values(network, encoding, values), values, weights)

    @classmethod
    def of_scored(cls, scored: ScoredRows, values: np.ndarray, weights: np.ndarray) -> Self:
        log_densities, memberships = scored
        return cls(
            float(weights.sum()),
            float(weights[np.isnan(values).any(axis=1)].sum()),
            float(weights[memberships.max(axis=1) >= CLEAR_MEMBERSHIP].sum()),
            float((weights * log_densities).sum()),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


def score_values(network: MixtureNetwork, encoding: TableEncoding, values: np.ndarray) -> ScoredRows:
    """Score (rows, columns) values in the user's units."""
    scored = ScoredRows(np.empty(len(values)), np.empty((len(values), network.n_clusters)))
    for start in range(0, len(values), _SCORING_ROWS):
        checkpoint()
        block = slice(start, start + _SCORING_ROWS)
        by_cluster = observed_log_densities(network, encoding.encode(values[block]))
        log_densities, memberships = independent_posterior(network.weights, by_cluster)
        scored.log_densities[block] = log_densities - encoding.log_jacobians(values[block])
        scored.memberships[block] = memberships.T
    return scored


def score_table(network: MixtureNetwork, encoding: TableEncoding, data: Any) -> Iterator[ScoredRows]:
    """Yield the scores of a whole table in memory, or of each piece of one on disk."""
    if table := left_on_disk(data):
        blocks = map_parts(partial(_values, encoding, set()), table.pieces, None, "Scoring parts")
    else:
        blocks = iter([inputs.read_new_values(encoding, new_table(encoding, data))])
    return (score_values(network, encoding, values) for values in blocks)


def total_log_density(blocks: Iterable[np.ndarray]) -> tuple[float, int]:
    """The sum of log densities that come in blocks (rows,), and their number.

    It warns if one row decides their mean, as a wild value can.
    """
    totals, n_rows, worst_block, worst_start = [], 0, np.zeros(0), 0
    for block in blocks:
        if block.min(initial=np.inf) < worst_block.min(initial=np.inf):
            worst_block, worst_start = block, n_rows
        totals.append(block.sum())
        n_rows += len(block)
    if len(worst_block) >= _FEWEST_TO_COMPARE:
        lowest, low, median, high = np.quantile(worst_block, [0, 0.25, 0.5, 0.75], method="nearest")
        if (median - lowest) / n_rows > max(1, high - low):
            warn(
                f"Row {worst_start + worst_block.argmin():,} (counted from 0) has a log density of "
                f"{lowest:.3g}, where {median:.3g} is usual, so it alone decides this figure. "
                "Look for a wrong value in it, and for other such rows in score_samples."
            )
    return math.fsum(totals), n_rows


def _values(encoding: TableEncoding, warned: set[str], piece: Piece) -> np.ndarray:
    """Read a piece. `warned` gathers the topics of warnings, so that later pieces do not repeat them."""
    with warnings_held() as doubts:
        values = inputs.read_new_values(encoding, piece.read(inputs.matching_columns(encoding, piece.header)))
    for topic, message in doubts.items():
        if topic not in warned:
            warn(message, topic)
    warned.update(doubts)
    return values
