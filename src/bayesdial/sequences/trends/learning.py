"""Choose the grid, the cuts and the usual bands from training sequences."""

import numpy as np

from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import owners
from bayesdial.sequences.states.schema import EncodedSequences, Schema
from bayesdial.sequences.trends import kernels
from bayesdial.sequences.trends.states import BAND_QUANTILES, CUT_QUANTILES, Grid, TrendStates, signals_of

# The usual length is this quantile of the lengths, and the step is this one of the steps between rows.
_USUAL_LENGTH, _USUAL_STEP = 0.95, 0.25
# Bursts of rows would otherwise make the grid very fine.
_MOST_POINTS_A_ROW = 4
# Cuts and bands come from a seeded choice of sequences with about so many points in all.
_POINTS_FOR_CUTS, _POINTS_FOR_BANDS = 2**15, 2**21
_FEWEST_FOR_CUTS = 16
# A cut often is a value that a view takes again and again. This share of the feature's range keeps all such
# values below the cut, however they were rounded.
_SLACK = 1e-7


def learn_trend_states(schema: Schema, cases: Cases, seed: int, n_jobs: int | None) -> dict[int, TrendStates]:
    """The trend states of each number and angle. There are none if the usual sequence takes no time."""
    nodes = [node for node in schema.feature_nodes if schema.features[node].is_cut]
    grid = _usual_grid(cases.data) if nodes else None
    if grid is None:
        return {}
    room = max(_FEWEST_FOR_CUTS, _POINTS_FOR_BANDS // grid.points)
    chosen = np.random.default_rng(seed).permutation(len(cases.data))[:room]

    def learn(node: int) -> TrendStates | None:
        feature = schema.features[node]
        signals = signals_of(feature, grid, cases, chosen)
        has_readings = ~np.isnan(signals[:, 0])
        if not has_readings.any():
            return None
        signals, sequences = signals[has_readings], chosen[has_readings]
        weights, period = cases.data.weights_or_ones[sequences], float(feature.period or 0)
        classes = cases.data.labels[sequences]
        bands = [
            _band(signals[:, grid.band_points], weights * (classes[:, label] == state), period)
            for label, size in enumerate(schema.label_sizes)
            for state in range(size)
        ]
        return TrendStates(node, feature, grid, _cuts(signals, weights, grid, period), np.array(bands))

    return {states.node: states for states in map_threads(learn, nodes, n_jobs) if states is not None}


def usual_rows(data: EncodedSequences) -> int:
    """The number of rows of the longer training sequences."""
    return int(_quantiles(np.diff(data.offsets), _USUAL_LENGTH, data.weights_or_ones))


def _usual_grid(data: EncodedSequences) -> Grid | None:
    weights, owner = data.weights_or_ones, owners(data.offsets)
    durations = data.times[data.offsets[1:] - 1] - data.times[data.offsets[:-1]]
    length = float(_quantiles(durations, _USUAL_LENGTH, weights))
    if length == 0:
        return None
    steps = np.diff(data.times)
    is_step = (steps > 0) & (owner[1:] == owner[:-1])
    step = float(_quantiles(steps[is_step], _USUAL_STEP, weights[owner[1:][is_step]]))
    return Grid.spanning(length, min(length, max(step, length / (_MOST_POINTS_A_ROW * usual_rows(data)))))


def _cuts(signals: np.ndarray, weights: np.ndarray, grid: Grid, period: float) -> np.ndarray:
    """Cuts [view, cut], from signals [sequence, point] in random order and their weights [sequence]."""
    count = max(_FEWEST_FOR_CUTS, _POINTS_FOR_CUTS // grid.points)
    views = np.hstack([kernels.views_of(signal, grid.n_views, period) for signal in signals[:count]])
    by_point = np.repeat(weights[:count], grid.points)
    cuts = np.array([_quantiles(view, CUT_QUANTILES, by_point) for view in views])
    slack = _SLACK * (period or np.ptp(cuts[0]) or np.ptp(signals))
    # Cuts that differ only by rounding become one.
    cuts[np.diff(cuts, prepend=-np.inf) < slack / 2] = -np.inf
    return np.asarray(np.maximum.accumulate(cuts, axis=1) + slack)


def _band(signals: np.ndarray, weights: np.ndarray, period: float) -> np.ndarray:
    """Quantiles [quantile, point] of the signals [sequence, point] that have weight; of all, if none has."""
    if weights.any():
        signals, weights = signals[weights > 0], weights[weights > 0]
    else:
        weights = np.ones(len(signals))
    if period:
        # Directions are measured around their mean, so a band may reach below zero or past a full turn.
        centre = np.angle(weights @ np.exp(2j * np.pi * signals / period)) / (2 * np.pi) * period % period
        signals = centre + (signals - centre + period / 2) % period - period / 2
    return _quantiles(signals, BAND_QUANTILES, weights)


def _quantiles(values: np.ndarray, shares: np.ndarray | float, weights: np.ndarray) -> np.ndarray:
    """Along the first axis, the least values with over these shares of the weight at or below them."""
    # A share that falls exactly between two values must not be left to rounding.
    shares = np.add(shares, 1e-9)
    if np.ptp(weights) == 0:
        return np.asarray(np.sort(values, axis=0)[(shares * len(values)).astype(int)])
    order = np.argsort(values, axis=0)
    below = np.cumsum(weights[order], axis=0) / weights.sum()
    places = np.array([(below <= share).sum(axis=0) for share in np.atleast_1d(shares)])
    found = np.take_along_axis(values, np.take_along_axis(order, places, axis=0), axis=0)
    return found.reshape(np.shape(shares) + values.shape[1:])
