"""`forecast`: the probability of each state of each feature at later times."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from bayesdial.chains.transient import expected, expected_of_many, generator_of
from bayesdial.errors import DataError, warn
from bayesdial.sequences.forecasting import paths
from bayesdial.sequences.forecasting.joint import JointChain, ancestors, is_small
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.jumps import as_list
from bayesdial.sequences.model.uncertainty import RateUncertainty, tails
from bayesdial.sequences.states.schema import Schema

# Bands take a forecast for each draw of the rates, so they have a lower limit, which counts the labels too.
MOST_STATES_WITH_BANDS = 1_024
_MOST_DRAWS, _FEWEST_DRAWS = 2_000, 200
_CELLS_AT_ONCE = 2**22

# For each feature, one or more arrays [start, time, state] under the names of their columns.
Columns = dict[int, dict[str, np.ndarray]]


def checked_times(times: Any, what: str = "times") -> np.ndarray:
    listed = as_list(times)
    if not listed or not all(isinstance(time, Real) and 0 <= float(time) < np.inf for time in listed):
        raise DataError(f"{what} is {times!r}. Give the time ahead as a number from 0, in the model's unit.")
    return np.array(listed, float)


def forecast(
    starts: Starts,
    features: Sequence[int],
    times: np.ndarray,
    level: float | None,
    uncertainty: Callable[[int], RateUncertainty],
    seed: int,
) -> pl.DataFrame:
    """id, time, feature, state, probability; lower and upper with a `level`; standard_error if sampled."""
    by_ancestors = defaultdict(list)
    for node in features:
        by_ancestors[ancestors(starts.network, [node])].append(node)
    columns: Columns = {}
    for members, asked in by_ancestors.items():
        if is_small(starts, members):
            chains = JointChain.each(starts, members)
            found = {"probability": _exact(starts, chains, asked, times)}
            if level is not None and _size(starts, members) <= MOST_STATES_WITH_BANDS:
                draws = int(np.clip(100_000 // _size(starts, members), _FEWEST_DRAWS, _MOST_DRAWS))
                tables = {n: uncertainty(n).draws(draws, np.random.default_rng([seed, n])) for n in members}
                found["lower"], found["upper"] = _bands(starts, chains, asked, times, tables, level)
            columns |= _by_feature(starts.network.schema, asked, found)
    large = [node for node in features if node not in columns]
    if large:
        shares = paths.state_shares(
            starts, ancestors(starts.network, large), times, np.random.default_rng(seed)
        )
        for node in large:
            columns[node] = {
                "probability": shares[node],
                "standard_error": paths.standard_error(shares[node]),
            }
    names = ["probability"]
    if level is not None:
        tails(level)
        names += ["lower", "upper"]
        _report_missing_bands(starts.network.schema, columns)
    if large:
        names.append("standard_error")
    return _frame(starts, features, times, columns, names)


def state_column(schema: Schema, features: Sequence[int]) -> pl.Series:
    """All states of these features, end to end: the user's values, or names if the features' types differ."""
    variables = [schema.features[node] for node in features]
    values = [variable.named(np.arange(variable.size)) for variable in variables]
    if len({own.dtype for own in values}) == 1:
        return pl.concat(values)
    return pl.Series([state for variable in variables for state in variable.states])


def feature_column(schema: Schema, features: Sequence[int]) -> pl.Series:
    """The feature that each entry of `state_column` belongs to."""
    return pl.Series("feature", [schema.names[node] for node in features for _ in range(schema.sizes[node])])


def _size(starts: Starts, members: Sequence[int]) -> int:
    return starts.network.schema.configurations([*members, *starts.labels_of(members)])


def _indicators(schema: Schema, chain: JointChain, asked: Sequence[int]) -> np.ndarray:
    """1 where a joint state has a feature in a state [joint state, the states of `asked` end to end]."""
    return np.hstack([np.eye(schema.sizes[node])[chain.states[:, node]] for node in asked])


def _exact(
    starts: Starts, chains: Sequence[JointChain], asked: Sequence[int], times: np.ndarray
) -> np.ndarray:
    """Probabilities [start, time, the states of `asked` end to end]."""
    network = starts.network
    indicators = _indicators(network.schema, chains[0], asked)
    total = np.zeros((len(starts), len(times) * indicators.shape[1]))
    for chain in chains:
        later = expected(generator_of(chain.rates(network.rates)), indicators, times)
        total += chain.starts @ later.swapaxes(0, 1).reshape(len(indicators), -1)
    return total.reshape(len(starts), len(times), -1).clip(0.0, 1.0)


def _bands(
    starts: Starts,
    chains: Sequence[JointChain],
    asked: Sequence[int],
    times: np.ndarray,
    tables: Mapping[int, np.ndarray],
    level: float,
) -> np.ndarray:
    """Quantiles [2, start, time, state] of `_exact` over the members' `tables` [draw, ...]."""
    indicators = _indicators(starts.network.schema, chains[0], asked)
    size, draws = len(indicators), len(tables[asked[0]])
    later = np.empty((len(chains), size, len(times), indicators.shape[1], draws))
    step = max(1, _CELLS_AT_ONCE // size**2)
    for place, chain in enumerate(chains):
        for first in range(0, draws, step):
            some = slice(first, first + step)
            rates = chain.drawn_rates({node: table[some] for node, table in tables.items()})
            later[place, ..., some] = expected_of_many(rates, indicators, times).transpose(2, 1, 3, 0)
    weights = sparse.hstack([chain.starts for chain in chains], format="csr")
    by_state = later.reshape(len(chains) * size, -1)
    step = max(1, _CELLS_AT_ONCE // by_state.shape[1])
    ends = [
        np.quantile((weights[first : first + step] @ by_state).reshape(-1, draws), tails(level), axis=1)
        for first in range(0, len(starts), step)
    ]
    return np.hstack(ends).reshape(2, len(starts), len(times), -1).clip(0.0, 1.0)


def _by_feature(schema: Schema, asked: Sequence[int], found: Mapping[str, np.ndarray]) -> Columns:
    """Split arrays [start, time, the states of `asked` end to end]."""
    columns, first = {}, 0
    for node in asked:
        own = slice(first, first + schema.sizes[node])
        columns[node], first = {name: values[..., own] for name, values in found.items()}, own.stop
    return columns


def _report_missing_bands(schema: Schema, columns: Columns) -> None:
    without = [repr(schema.names[node]) for node, own in columns.items() if "lower" not in own]
    if without:
        warn(
            f"There are no bands for {', '.join(without)}: their ancestors have more than "
            f"{MOST_STATES_WITH_BANDS:,} joint states. For bands, fit with a lower max_parents or fewer bins."
        )


def _frame(
    starts: Starts, features: Sequence[int], times: np.ndarray, columns: Columns, names: Sequence[str]
) -> pl.DataFrame:
    schema = starts.network.schema
    states = state_column(schema, features)
    start, time, state = np.indices((len(starts), len(times), len(states))).reshape(3, -1)
    frame = {
        "id": starts.ids.gather(start),
        "time": pl.Series(times[time]),
        "feature": feature_column(schema, features).gather(state),
        "state": states.gather(state),
    }
    for name in names:
        absent = 0.0 if name == "standard_error" else np.nan
        parts = [columns[n].get(name, np.full_like(columns[n]["probability"], absent)) for n in features]
        frame[name] = pl.Series(np.concatenate(parts, axis=-1).ravel(), nan_to_null=True)
    return pl.DataFrame(frame)
