"""Rates and stays with their intervals, as frames."""

import numpy as np
import polars as pl

from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.model.uncertainty import CorrelatedRates, RateUncertainty, tails
from bayesdial.sequences.results.frames import distinct_columns, jump_cells, parent_states, rates_frame

_MOST_DRAWS, _FEWEST_DRAWS = 10_000, 200
_CELLS_AT_ONCE = 2**22


def rate_intervals(
    network: SequenceNetwork, node: int, counted: FamilyStatistics, uncertainty: RateUncertainty, level: float
) -> pl.DataFrame:
    """The columns of `rates_frame`, then jumps, time, lower, upper and prior_only."""
    cells = jump_cells(network.rates[node])
    lower, upper = uncertainty.interval(level)
    added = {
        "jumps": counted.jumps[cells],
        "time": counted.time[cells[:2]],
        "lower": lower[cells],
        "upper": upper[cells],
        "prior_only": uncertainty.prior_only[cells],
    }
    return distinct_columns(rates_frame(network, node), after=pl.DataFrame(added).get_columns())


def stays_frame(
    network: SequenceNetwork, node: int, uncertainty: RateUncertainty, level: float
) -> pl.DataFrame:
    """The parents' states, state, mean, lower, upper and prior_only. With no way out, a stay is infinite."""
    exit_rates = network.rates[node].sum(axis=-1)
    if isinstance(uncertainty, CorrelatedRates):
        slowest, fastest = uncertainty.exit_interval(level)
    else:
        slowest, fastest = _drawn_exit_interval(network, node, uncertainty, level)
    rows, states = np.indices(exit_rates.shape).reshape(2, -1)
    with np.errstate(divide="ignore", over="ignore"):
        stays = {"mean": 1 / exit_rates.ravel(), "lower": 1 / fastest.ravel(), "upper": 1 / slowest.ravel()}
    is_unseen = (uncertainty.prior_only == network.allowed[node]).all(axis=-1) & ~network.absorbing_states(
        node
    )
    own = {"state": network.schema.features[node].named(states), **stays, "prior_only": is_unseen.ravel()}
    parents = parent_states(network.schema, network.graph[node], rows)
    return distinct_columns(parents, after=pl.DataFrame(own).get_columns())


def _drawn_exit_interval(
    network: SequenceNetwork, node: int, uncertainty: RateUncertainty, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The ends for each state's total rate of leaving [parent states, from], from seeded draws."""
    rates, rng = network.rates[node], np.random.default_rng(node)
    at_once = int(np.clip(_CELLS_AT_ONCE // rates.size, 1, _MOST_DRAWS))
    drawn = [uncertainty.draws(at_once, rng).sum(axis=-1) for _ in range(0, _FEWEST_DRAWS, at_once)]
    exit_rates = rates.sum(axis=-1)
    slowest, fastest = np.quantile(np.concatenate(drawn), tails(level), axis=0)
    # With one way out, the rate's own interval is exact. With no exit seen, it is the only bound there is.
    lower, upper = uncertainty.interval(level)
    is_direct = (network.allowed[node].sum(axis=-1) == 1) | (fastest <= exit_rates)
    return (
        np.where(is_direct, lower.max(axis=-1), slowest),
        np.where(is_direct, np.maximum(upper.max(axis=-1), exit_rates), fastest),
    )
