"""Does being in the new batch matter to one of a node's tables, as one more parent would?

This is the χ² test of that parent, with one change. Real sequences are seldom Markov, so how far the counts
may stray is measured on the batch's own sequences, and the Markov variance is only a floor.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

# Neighbouring sequences are added up into at most so many units.
_MOST_UNITS = 100
# Of a very large table, only the commonest events are compared.
_MOST_EVENTS = 2**14
# Neighbours count as alike when their correlation is this many standard errors above zero.
_CLEARLY_ALIKE = 3.0


class EventCounts(NamedTuple):
    """A batch's events [sequence, (cell, outcome)] and exposure [sequence, cell], beside a model's.

    Exposure is what gives an event its chance: time for a jump, and a sequence for a first state.
    """

    events: sparse.csr_array
    exposure: sparse.csr_array
    model_events: np.ndarray
    model_exposure: np.ndarray

    def merged(self, size: int) -> Self:
        """With each run of `size` cells as one cell, and all outcomes as one."""
        n_events = size * self.model_events.shape[1]
        return type(self)(
            _summed_in_runs(self.events, n_events),
            _summed_in_runs(self.exposure, size),
            self.model_events.reshape(-1, n_events).sum(axis=1, keepdims=True),
            self.model_exposure.reshape(-1, size).sum(axis=1),
        )

    def given_an_event(self) -> Self:
        """With a cell's own events as its exposure, so that only their outcomes are compared."""
        return self._replace(
            exposure=_summed_in_runs(self.events, self.model_events.shape[1]),
            model_exposure=self.model_events.sum(axis=1),
        )


def _summed_in_runs(table: sparse.csr_array, size: int) -> sparse.csr_array:
    """Add up each `size` neighbouring columns."""
    cells, (n_rows, n_columns) = table.tocoo(), table.shape
    return sparse.csr_array((cells.data, (cells.row, cells.col // size)), shape=(n_rows, n_columns // size))


@dataclass(frozen=True, eq=False)
class Residuals:
    """Events less those expected under the rates of old and new data together.

    An event is a jump, or a first state, in one cell of a table.

    Attributes:
        events: Their numbers in the table [event].
        totals: Of the whole batch [event].
        by_unit: [unit, event], scaled so that their scatter is that of the totals.
        variances: Of the totals, if the model were exactly right [event].
        n_sequences: In the batch.
    """

    events: np.ndarray
    totals: np.ndarray
    by_unit: np.ndarray
    variances: np.ndarray
    n_sequences: int

    @classmethod
    def of(
        cls,
        events: sparse.csr_array,
        exposure: sparse.csr_array,
        all_events: np.ndarray,
        all_exposure: np.ndarray,
        units: sparse.csr_array,
    ) -> Self:
        """Compare the batch's `events` [sequence, (cell, outcome)] and `exposure` [sequence, cell] with all.

        `all_events` [cell, outcome] and `all_exposure` [cell] include the batch.
        `units` [unit, sequence] holds the sequences' weights.
        """
        n_outcomes, counts = all_events.shape[1], all_events.ravel()
        events, exposure = units @ events, units @ exposure
        in_batch = exposure.sum(axis=0)
        # Only events that both the old and the new data had a chance to show can tell the two apart.
        comparable = np.flatnonzero(
            np.repeat((in_batch > 0) & (in_batch < all_exposure), n_outcomes) * counts
        )
        kept = comparable[np.argsort(-counts[comparable], kind="stable")[:_MOST_EVENTS]]
        cells = kept // n_outcomes
        new_share = in_batch[cells] / all_exposure[cells]
        residuals = (
            events[:, kept].toarray() - exposure[:, cells].toarray() * counts[kept] / all_exposure[cells]
        )
        variances = counts[kept] * new_share * (1 - new_share)
        return cls(kept, residuals.sum(axis=0), residuals * np.sqrt(1 - new_share), variances, units.shape[1])

    def pooled(self, count: int) -> Self:
        """Add up the events whose numbers are the same modulo `count`, as over the parents' states."""
        order = np.argsort(self.events % count, kind="stable")
        events, starts = np.unique(self.events[order] % count, return_index=True)
        totals, by_unit, variances = (
            np.add.reduceat(own[..., order], starts, axis=-1)
            for own in (self.totals, self.by_unit, self.variances)
        )
        return type(self)(events, totals, by_unit, variances, self.n_sequences)

    def p_value(self, relatedness: float) -> float:
        """`relatedness` is the share of the sequences' scatter that a whole batch may have in common."""
        # The 1 keeps events that are hardly ever expected from deciding alone.
        weights = 1 / (self.variances + 1)
        floor, n_units = weights * self.variances, self.by_unit.shape[0]
        if n_units < 2 or not floor.any():
            return 1.0
        products = _centred((self.by_unit * weights) @ self.by_unit.T)
        mean, squares, cubes = _eigenvalue_sums(products)
        mean, squares = max(mean, floor.sum()), max(squares, floor @ floor)
        inflation = max(_serial_inflation(products), 1 + (self.n_sequences - 1) * relatedness)
        statistic = weights @ self.totals**2 / inflation
        # The statistic is a weighted sum of χ² variables. One shifted χ² has the same first three moments.
        scale = np.clip(cubes / squares, squares / mean, np.sqrt(squares))
        degrees = squares / scale**2
        ratio = 1 + (statistic - mean) / (scale * degrees)
        return float(special.fdtrc(degrees, degrees * (n_units - 1), max(ratio, 0.0)))


def units_of(groups: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Weights [unit, sequence]. A unit is a group [sequence] or, if they are many, a few neighbours."""
    numbers = in_order_of_arrival(groups)
    n_groups = numbers.max() + 1
    unit = numbers * min(n_groups, _MOST_UNITS) // n_groups
    return sparse.csr_array((weights, (unit, np.arange(len(unit)))))


def in_order_of_arrival(groups: np.ndarray) -> np.ndarray:
    """Number the groups [sequence] from 0 as they first appear. One group for all says nothing."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers] if len(firsts) > 1 else np.arange(len(groups))


def _centred(products: np.ndarray) -> np.ndarray:
    """The inner products [unit, unit] of the same vectors less their mean."""
    means = products.mean(axis=0)
    return np.asarray(products - means - means[:, None] + means.mean())


def _eigenvalue_sums(products: np.ndarray) -> tuple[float, float, float]:
    """For the covariance of the units' sum: the sum of its eigenvalues, of their squares and of their cubes.

    A unit's product with itself is left out of the last two, which it would inflate.
    """
    n_units = len(products)
    # Centring makes the products of different units negative on average.
    between = products + np.trace(products) / (n_units * (n_units - 1))
    np.fill_diagonal(between, 0.0)
    unbiased = n_units / (n_units - 1)
    return (
        float(np.trace(products)) * unbiased,
        float((between**2).sum()) * unbiased**3,
        float(np.einsum("ij,ji", between @ between, between)) * unbiased**6,
    )


def _serial_inflation(products: np.ndarray) -> float:
    """How many times more a sum varies because each unit resembles the next; 1 unless they clearly do."""
    with_next = np.diagonal(products, 1)
    if with_next.sum() <= _CLEARLY_ALIKE * np.sqrt(with_next @ with_next):
        return 1.0
    correlation = with_next.sum() / np.trace(products)
    return float((1 + correlation) / (1 - correlation))
