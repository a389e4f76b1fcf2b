"""`forecast`: the probability of each state of each feature at later times."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.sequences.forecasting import paths
from bayesdial.sequences.forecasting.exact import (
    FEWEST_DRAWS,
    MOST_STATES_WITH_BANDS,
    ExactForecast,
    Uncertainty,
)
from bayesdial.sequences.forecasting.joint import ancestors, is_small
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.uncertainty import tails
from bayesdial.sequences.states.schema import Schema

# For each feature, one or more arrays [start, time, state] under the names of their columns.
Columns = dict[int, dict[str, np.ndarray]]


def forecast(
    starts: Starts,
    features: Sequence[int],
    times: np.ndarray,
    level: float | None,
    uncertainty: Uncertainty,
    seed: int,
) -> pl.DataFrame:
    """id, time, feature, state, probability; lower and upper with a `level`; standard_error if sampled."""
    network, by_ancestors = starts.network, defaultdict(list)
    for node in features:
        by_ancestors[ancestors(network, [node])].append(node)
    columns: Columns = {}
    for members, asked in by_ancestors.items():
        if is_small(starts, members):
            exact = ExactForecast.of(starts, members, asked, times)
            found = {"probability": exact.probabilities()}
            if level is not None and exact.size <= MOST_STATES_WITH_BANDS:
                found["lower"], found["upper"] = exact.band(uncertainty, level, seed)
            columns |= _by_feature(network.schema, asked, found)
    names = ["probability"] if level is None else ["probability", "lower", "upper"]
    large = [node for node in features if node not in columns]
    if large:
        names.append("standard_error")
        rng, members = np.random.default_rng(seed), ancestors(network, large)
        drawn = [
            paths.state_shares(network, members, first, times, rng)
            for first in paths.first_states(starts, rng)
        ]
        for node in large:
            shares = np.array([of_start[node] for of_start in drawn])
            columns[node] = {"probability": shares, "standard_error": paths.standard_error(shares)}
    if level is not None:
        _report_missing_bands(network.schema, columns)
    return _frame(starts, features, times, columns, names)


def mean_forecast(
    starts: Starts, node: int, times: np.ndarray, level: float | None, uncertainty: Uncertainty, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """A feature's probabilities [time, state] over all starts, and their band [2, time, state] if any."""
    members, rng = ancestors(starts.network, [node]), np.random.default_rng(seed)
    total, drawn = np.zeros((len(times), starts.network.schema.sizes[node])), None
    for group in starts.by_design():
        share = len(group) / len(starts)
        if not is_small(group, members):
            first = group.take(rng.integers(len(group), size=int(share * paths.PATHS) + 1)).draw(rng)
            total += share * paths.state_shares(group.network, members, first, times, rng)[node]
            continue
        exact = ExactForecast.of(group, members, [node], times).summed()
        total += exact.probabilities()[0] / len(starts)
        if level is not None and exact.size <= MOST_STATES_WITH_BANDS:
            # One seed gives all groups the same draws of the parameters.
            own = next(exact.drawn(uncertainty, 2 * FEWEST_DRAWS, seed))[0] / len(starts)
            drawn = own if drawn is None else drawn + own
    return total, None if level is None or drawn is None else np.quantile(drawn, tails(level), axis=-1)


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
        frame[name] = pl.Series(np.concatenate(parts, axis=-1).ravel().clip(0.0, 1.0), nan_to_null=True)
    return pl.DataFrame(frame)
