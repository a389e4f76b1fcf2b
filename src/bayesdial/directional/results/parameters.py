"""A fitted network's parameters as a tidy table in the user's units."""

import polars as pl

from bayesdial.directional.model.network import MixtureNetwork

_SCHEMA = {
    "cluster": pl.Int64,
    "column": pl.String,
    "kind": pl.String,
    "parameter": pl.String,
    "term": pl.String,
    "value": pl.Float64,
}


def parameter_table(network: MixtureNetwork) -> pl.DataFrame:
    structure = network.structure
    rows = [
        (cluster, column.name, structure.labels[node], parameter, term, float(value))
        for cluster in range(network.n_clusters)
        for node, column in enumerate(network.layout.columns)
        for parameter, term, value in structure.kinds[node].parameter_rows(network.local(node, cluster))
    ]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")
