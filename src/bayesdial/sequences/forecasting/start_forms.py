"""The two forms of a user's `start`: values by name, and sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.inference import unseen
from bayesdial.sequences.model.jumps import states_named
from bayesdial.sequences.model.network import SequenceNetwork, label_factor, start_factor
from bayesdial.sequences.states.covariates import Covariate
from bayesdial.sequences.states.schema import UNKNOWN, Schema, find_column
from bayesdial.tables.table import match_name

# A covariate so many standard deviations from its mean is probably a mistake.
_FAR = 10


def from_values(network: SequenceNetwork, given: Sequence[Mapping[str, Any]], as_evidence: bool) -> Starts:
    """A start for each mapping. If `as_evidence`, its features bear on the labels, as first states do."""
    schema = network.schema
    named = [_spelled_as_in_model(schema, values) for values in given]
    states = np.full((len(named), len(schema.names)), UNKNOWN)
    for row, values in enumerate(named):
        for node, variable in enumerate(schema.variables):
            if variable.name in values:
                (states[row, node],) = states_named(variable, [values[variable.name]], "start")
    covariates = pl.DataFrame([_covariate_column(covariate, named) for covariate in schema.covariates])
    of_features, belief = states[:, : len(schema.features)], _belief(network, states, as_evidence)
    ids, designs = pl.Series("id", range(len(named))), _designs(schema, covariates, len(named))
    lags = np.zeros(of_features.shape)
    return _in_real_states(Starts(network, ids, of_features, lags, belief, covariates, designs))


def from_sequences(network: SequenceNetwork, sequences: Sequences, belief: Product) -> Starts:
    """A start at the last row of each sequence."""
    schema, ends = network.schema, rows_alone(sequences, sequences.offsets[1:] - 1)
    encoded = schema.encode(ends)
    unseen.report(
        unseen.states_in(schema, ends, encoded),
        "A sequence that ends in one goes on from the model's distribution of first states instead",
    )
    states = np.column_stack([encoded.columns[node] for node in schema.feature_nodes]).astype(np.int64)
    states[states == np.array(schema.sizes[: len(schema.features)])] = UNKNOWN
    lags = np.zeros(states.shape)
    if network.visits is not None:
        for node, filled in schema.encode(sequences).filled.items():
            seen = np.where(filled.to_numpy(), 0, np.arange(len(filled)))
            last_seen = np.maximum(np.maximum.reduceat(seen, sequences.offsets[:-1]), sequences.offsets[:-1])
            lags[:, node] = ends.times - sequences.times[last_seen]
    covariates = pl.DataFrame(
        {c.name: find_column(ends.frame, c.name, "covariate") for c in schema.covariates}
    )
    designs = _designs(schema, covariates, len(ends))
    ids = sequences.id_column.alias("id")
    return _in_real_states(Starts(network, ids, states, lags, belief, covariates, designs))


def rows_alone(sequences: Sequences, rows: np.ndarray) -> Sequences:
    """Each sequence cut down to one of its `rows` [sequence]."""
    offsets = np.arange(len(sequences) + 1)
    return Sequences(
        sequences.frame[rows], sequences.times[rows], offsets, sequences.id_column, sequences.time_unit
    )


def _in_real_states(starts: Starts) -> Starts:
    """A feature that no visit observed was in some state all the same: one of the model's first states."""
    network, states, tables = starts.network, starts.states.copy(), list(starts.network.tables)
    for node in network.schema.feature_nodes:
        is_placeholder = network.placeholders(node)
        if is_placeholder.any():
            states[np.isin(states[:, node], np.flatnonzero(is_placeholder)), node] = UNKNOWN
            # The trace spreads a class evenly if the feature was never observed in it.
            real = (tables[node] + 1e-300) * ~is_placeholder
            tables[node] = real / real.sum(axis=1, keepdims=True)
    return replace(starts, network=replace(network, tables=tuple(tables)), states=states)


def _spelled_as_in_model(schema: Schema, values: Mapping[str, Any]) -> dict[str, Any]:
    names, spelled = schema.names + [covariate.name for covariate in schema.covariates], {}
    for wanted, value in values.items():
        name = match_name(names, wanted, "the model")
        if name is None:
            raise DataError(f"start names {wanted!r}, which is not in the model. Use: {', '.join(names)}.")
        spelled[name] = value
    return spelled


def _covariate_column(covariate: Covariate, named: Sequence[Mapping[str, Any]]) -> pl.Series:
    """Each start's value. A covariate has no distribution, so one that is left out is at its baseline."""
    if not all(covariate.name in values for values in named):
        taken = (
            f"its mean, {covariate.mean:.4g}" if covariate.categories is None else repr(covariate.baseline)
        )
        warn(f"start leaves out the covariate {covariate.name!r}, so it is taken as {taken}.")
    values = [values.get(covariate.name, covariate.baseline) for values in named]
    if covariate.categories is not None:
        return covariate.categories.decode(np.array(states_named(covariate.categories, values, "start")))
    try:
        numbers = [float(value) for value in values]
    except (TypeError, ValueError):
        raise DataError(f"start needs a number for the covariate {covariate.name!r}. Give one.") from None
    farthest = max(numbers, key=lambda number: abs(number - covariate.mean))
    if abs(farthest - covariate.mean) > _FAR * covariate.scale:
        warn(
            f"start gives the covariate {covariate.name!r} as {farthest:g}, far from the training data (mean "
            f"{covariate.mean:.4g}, standard deviation {covariate.scale:.4g}). Check its unit."
        )
    return pl.Series(covariate.name, numbers)


def _designs(schema: Schema, covariates: pl.DataFrame, count: int) -> np.ndarray:
    return schema.encode_covariates(covariates) if schema.covariates else np.zeros((count, 0))


def _belief(network: SequenceNetwork, states: np.ndarray, as_evidence: bool) -> Product:
    """The distribution of the labels, given those `states` [start, variable] that are not UNKNOWN."""
    schema, factors = network.schema, []
    for node in schema.label_nodes:
        possible = (states[:, node] == UNKNOWN) | (np.arange(schema.sizes[node])[:, None] == states[:, node])
        factors.append(Factor(schema.label_scope([node]), np.where(possible, 0.0, IMPOSSIBLE)))
        factors.append(label_factor(schema, node, network.graph[node], network.tables[node]))
    for node in schema.feature_nodes:
        if as_evidence and network.scope(node):
            codes = np.where(states[:, node] == UNKNOWN, schema.sizes[node], states[:, node])
            factors.append(start_factor(schema, network.graph[node], network.tables[node], codes))
    return Product(factors, schema.label_sizes, len(states))
