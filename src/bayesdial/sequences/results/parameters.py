"""All of a network's parameters in one tidy table."""

import numpy as np
import polars as pl

from bayesdial.graphs.dag import Parents
from bayesdial.sequences.model.network import SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import Schema


def parameter_table(network: SequenceNetwork) -> pl.DataFrame:
    schema, parts = network.schema, []

    def add(node: int, parameter: str, parents: Parents, table: np.ndarray, wanted: np.ndarray) -> None:
        rows, *moves = cells = np.nonzero(np.broadcast_to(wanted, table.shape))
        own = pl.Series(schema.variables[node].states)
        columns: dict[str, pl.Expr | pl.Series] = {
            "variable": pl.lit(schema.names[node]),
            "parameter": pl.lit(parameter),
            "given": _conditions(schema, parents, rows),
            "state": own.gather(moves[0]),
            "to": own.gather(moves[1]) if len(moves) > 1 else pl.lit(None, pl.String),
        }
        parts.append(pl.DataFrame({"value": table[cells]}).with_columns(**columns).select(*columns, "value"))

    for node, parents in enumerate(network.graph):
        is_feature = node in schema.feature_nodes
        name = "initial_probability" if is_feature else "probability"
        add(node, name, label_parents(schema, parents), network.tables[node], np.array(True))
        if is_feature:
            add(node, "rate", parents, network.rates[node], ~np.eye(schema.sizes[node], dtype=bool))
    return pl.concat(parts)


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
