"""Numbers that describe how one feature behaved in one sequence. Most can be too low or too high."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.model.network import Counts, SequenceNetwork, rates_by_labels
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import ROWS_WORTH_THREADS, find_column

# Less than this share of a total is what rounding leaves when all of it is subtracted.
_ROUNDING = 1e-9
# With fewer steps, a value that stands still is too often chance.
_FEWEST_STEPS = 4


class FeatureMeasure(NamedTuple):
    """A measure's name, the words for its two extremes, and the least deviation that can count as unusual.

    One with no words for `too_low` cannot be too low.
    """

    name: str
    too_low: str | None
    too_high: str
    least_spread: float


OF_STATES = (
    FeatureMeasure("unseen", None, "has a state never seen", 0.05),
    FeatureMeasure("rarity", None, "spends long in rare states", 0.5),
    FeatureMeasure("pace", "changes state too seldom", "changes state too often", 1.0),
    FeatureMeasure("surprise", "makes only the likeliest jumps", "makes unlikely jumps", 1.0),
)
OF_MOTION = (
    FeatureMeasure("missing", "is missing too seldom", "is missing", 0.04),
    FeatureMeasure("stillness", "repeats its value too seldom", "is stuck", 0.1),
    FeatureMeasure("step", "moves too little", "moves too much", 1.0),
)
OF_LEVEL = (
    FeatureMeasure("lowest", "falls too low", "stays too high", 0.1),
    FeatureMeasure("highest", "stays too low", "rises too high", 0.1),
)


def measures_of(feature: StateEncoding) -> tuple[FeatureMeasure, ...]:
    if feature.period is not None:
        return OF_STATES + OF_MOTION
    return OF_STATES if feature.cuts is None else OF_STATES + OF_MOTION + OF_LEVEL


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Says that the sequences are in the training counts, so each fold must be measured without its own.

    Attributes:
        folds: Each sequence's fold, numbered from 0 [sequence].
        weights: How many times each was counted [sequence].
    """

    folds: np.ndarray
    weights: np.ndarray


def measure(
    network: SequenceNetwork,
    counts: Counts,
    sequences: Sequences,
    n_jobs: int | None,
    held_out: HeldOut | None = None,
) -> np.ndarray:
    """Values [sequence, column]: the `measures_of` each feature in turn. NaN where one does not apply."""
    schema = network.schema
    cases = Cases(schema.encode(sequences, n_jobs=n_jobs), schema.sizes)

    def of_feature(node: int) -> list[np.ndarray]:
        feature = schema.features[node]
        columns = list(_of_states(network, counts, cases, node, held_out))
        if feature.is_cut:
            numbers = feature.numbers(find_column(sequences.frame, feature.name, "feature"))
            columns += _of_numbers(feature, numbers, sequences.offsets)
        return columns

    threads = n_jobs if len(sequences.times) > ROWS_WORTH_THREADS else 1
    by_feature = map_threads(of_feature, schema.feature_nodes, threads)
    return np.column_stack([column for columns in by_feature for column in columns])


def _of_states(
    network: SequenceNetwork, counts: Counts, cases: Cases, node: int, held_out: HeldOut | None
) -> np.ndarray:
    """The measures `OF_STATES` [measure, sequence]. Labels are unknown, so counts are summed over them."""
    schema, parents, size = network.schema, network.graph[node], network.schema.sizes[node]
    own = cases.statistics(node, network.feature_parents(node))
    states, starts = cases.data.columns[node], cases.origins
    never_seen = np.maximum.reduceat(states, starts) == size

    jumps = rates_by_labels(schema, parents, counts.moves[node].jumps).sum(axis=-1)
    time = counts.moves[node].time.reshape(len(jumps) // size, -1, size).sum(axis=1).ravel()
    firsts = counts.firsts[node].sum(axis=0)
    own_firsts = (states[starts, None] == np.arange(size)).astype(float)
    if held_out is None:
        values = _against_counts(own.jumps, own.time, own_firsts, jumps, time, firsts)
    else:
        values = np.empty((len(OF_STATES), len(cases)))
        for fold in np.unique(held_out.folds):
            held = held_out.folds == fold
            weights = held * held_out.weights
            rest = [
                _less(total, weights @ part)
                for total, part in ((jumps, own.jumps), (time, own.time), (firsts, own_firsts))
            ]
            values[:, held] = _against_counts(own.jumps, own.time, own_firsts, *rest)[:, held]
    values[0, never_seen] = 1.0
    return values


def _less(total: np.ndarray, part: np.ndarray) -> np.ndarray:
    rest = total - part.reshape(total.shape)
    return np.where(rest > _ROUNDING * total, rest, 0.0)


def _against_counts(
    own_jumps: sparse.csr_array,
    own_time: sparse.csr_array,
    own_firsts: np.ndarray,
    jumps: np.ndarray,
    time: np.ndarray,
    firsts: np.ndarray,
) -> np.ndarray:
    """Compare each sequence's statistics with training's, and return [measure, sequence].

    A cell is a state of the feature and of its feature parents. Training gives `jumps` [cell, to],
    `time` [cell] and `firsts` [state]. The sequences' own are [sequence, those axes in one].
    """
    size = len(firsts)
    state_of_cell = np.arange(len(time)) % size
    is_new = (firsts + jumps.sum(axis=0) == 0).astype(float)
    # Time goes in units of training's total, so that no measure depends on the user's unit.
    unit = time.sum() or 1.0
    shares = np.bincount(state_of_cell, time / unit) + 1 / (firsts.sum() + size)

    rates = _smoothed_rates(jumps, time / unit)
    exit_rates = rates.sum(axis=1)
    # A jump's surprise is −log of its chance among the cell's jumps, less the mean of that in the cell.
    chances = rates / np.where(exit_rates > 0, exit_rates, 1.0)[:, None]
    surprises = -np.log(np.where(chances > 0, chances, 1.0))
    surprises -= (chances * surprises).sum(axis=1, keepdims=True)

    by_cell = np.column_stack([np.ones(len(time)), -np.log(shares)[state_of_cell], exit_rates / unit])
    duration, rarity, expected = (own_time @ by_cell).T
    by_jump = np.column_stack([np.ones(jumps.size), surprises.ravel(), np.tile(is_new, len(time))])
    made, surprise, into_new = (own_jumps @ by_jump).T
    return np.array(
        [
            into_new + own_firsts @ is_new > 0,
            _ratio(rarity, duration),
            # Twice the root of a Poisson count has a spread of about 1, whatever its mean.
            2 * (np.sqrt(made + 0.375) - np.sqrt(expected + 0.375)),
            surprise / np.sqrt(made + 1),
        ]
    )


def _smoothed_rates(jumps: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Rates [cell, to] from `jumps` [cell, to] and shares of `time` [cell], none of them zero.

    A cell gets one more jump, spread as in its state under all parents; a state, one more spread evenly.
    """
    size = jumps.shape[1]
    if size == 1:
        return np.zeros_like(jumps)
    jumps, time = jumps.reshape(-1, size, size), time.reshape(-1, size, 1)
    state_jumps = jumps.sum(axis=0) + (1 - np.eye(size)) / (size - 1)
    state_time = time.sum(axis=0) + 1 / (jumps.sum() + 1)
    exits = state_jumps.sum(axis=1, keepdims=True)
    rates: np.ndarray = (jumps + state_jumps / exits) / (time + state_time / exits)
    return rates.reshape(-1, size)


def _of_numbers(feature: StateEncoding, numbers: np.ndarray, offsets: np.ndarray) -> Sequence[np.ndarray]:
    """The measures `OF_MOTION` and, unless the feature is an angle, `OF_LEVEL`; each [sequence]."""
    typical = [value for value in feature.values if value is not None]
    scale = feature.period or np.ptp(typical) or abs(typical[0]) or 1.0
    # The limit keeps an infinite value, and its steps, very large but comparable.
    values, starts = np.clip(numbers / scale, -1e15, 1e15), offsets[:-1]
    steps = np.diff(values, prepend=np.nan)
    steps[starts] = np.nan
    steps = np.abs(steps if feature.period is None else steps - np.round(steps))

    def mean(by_row: np.ndarray, counted: np.ndarray) -> np.ndarray:
        totals = np.add.reduceat(np.where(counted, by_row, 0.0), starts)
        return _ratio(totals, np.add.reduceat(counted.astype(float), starts))

    has_step = ~np.isnan(steps)
    has_step &= np.repeat(np.add.reduceat(has_step.astype(int), starts) >= _FEWEST_STEPS, np.diff(offsets))
    motion = [
        mean(np.isnan(values), np.ones(len(values), bool)),
        mean(steps == 0, has_step),
        np.log(mean(steps, has_step) + 1e-6),
    ]
    if feature.period is not None:
        return motion
    return [*motion, np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]


def _ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    ratios: np.ndarray = np.divide(totals, counts, out=np.full(len(totals), np.nan), where=counts > 0)
    return ratios
