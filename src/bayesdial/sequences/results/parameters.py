"""All of a network's parameters in one tidy table."""

import numpy as np
import polars as pl

from bayesdial.graphs.dag import Parents
from bayesdial.sequences.model.network import SequenceNetwork, label_parents
from bayesdial.sequences.results.frames import jump_cells
from bayesdial.sequences.results.ratios import ratios_frame
from bayesdial.sequences.states.schema import Schema


def parameter_table(network: SequenceNetwork) -> pl.DataFrame:
    """The columns variable, parameter, given, state, to and value."""
    parts = []
    for node in range(len(network.graph)):
        parts.append(_probabilities(network, node))
        if node in network.schema.feature_nodes:
            parts.append(_rates(network, node))
            if network.schema.covariates:
                parts.append(_ratios(network, node))
    return pl.concat(parts).select("variable", "parameter", "given", "state", "to", "value")


def _probabilities(network: SequenceNetwork, node: int) -> pl.DataFrame:
    schema, table = network.schema, network.tables[node]
    rows, states = np.indices(table.shape).reshape(2, -1)
    return pl.DataFrame({"value": table.ravel()}).with_columns(
        variable=pl.lit(schema.names[node]),
        parameter=pl.lit("initial_probability" if node in schema.feature_nodes else "probability"),
        given=_conditions(schema, label_parents(schema, network.graph[node]), rows),
        state=pl.Series(schema.variables[node].states).gather(states),
        to=pl.lit(None, pl.String),
    )


def _rates(network: SequenceNetwork, node: int) -> pl.DataFrame:
    schema, rates = network.schema, network.rates[node]
    rows, sources, targets = jump_cells(rates)
    states = pl.Series(schema.variables[node].states)
    return pl.DataFrame({"value": rates[rows, sources, targets]}).with_columns(
        variable=pl.lit(schema.names[node]),
        parameter=pl.lit("rate"),
        given=_conditions(schema, network.graph[node], rows),
        state=states.gather(sources),
        to=states.gather(targets),
    )


def _ratios(network: SequenceNetwork, node: int) -> pl.DataFrame:
    return ratios_frame(network, node, level=0.95).select(
        value="ratio",
        variable=pl.lit(network.schema.names[node]),
        parameter=pl.lit("rate_ratio"),
        given=pl.concat_str("covariate", "value", separator="=", ignore_nulls=True),
        state=pl.col("from").cast(pl.String),
        to=pl.col("to").cast(pl.String),
    )


def _conditions(schema: Schema, parents: Parents, rows: np.ndarray) -> pl.Expr:
    """The parents' states in these rows of a table, as "a=1; b=2"."""
    if not parents:
        return pl.lit(None, pl.String)
    variables = [schema.variables[parent] for parent in sorted(parents)]
    parts = [
        pl.lit(pl.Series([f"{variable.name}={state}" for state in variable.states]).gather(codes))
        for variable, codes in zip(variables, np.unravel_index(rows, schema.shape(parents)), strict=True)
    ]
    return pl.concat_str(parts, separator="; ")
