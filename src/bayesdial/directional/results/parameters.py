"""A fitted network's parameters as a tidy table in the user's units."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.kernels import GAUSSIAN, VON_MISES
from bayesdial.directional.model.network import MixtureNetwork, Structure

_SCHEMA = {
    "cluster": pl.Int64,
    "column": pl.String,
    "kind": pl.String,
    "parameter": pl.String,
    "term": pl.String,
    "value": pl.Float64,
}


def kind_names(structure: Structure) -> list[str]:
    has_angle_parent = structure.arcs @ structure.layout.circular
    names = ["gaussian", "von-mises", "projected-normal"]
    return [
        "mardia-sutton" if kind == GAUSSIAN and cylindrical else names[kind]
        for kind, cylindrical in zip(structure.kinds, has_angle_parent, strict=True)
    ]


def parameter_table(network: MixtureNetwork, encoding: TableEncoding) -> pl.DataFrame:
    kinds = kind_names(network.structure)
    rows = [
        (k, name, kinds[node], parameter, term, float(value))
        for k in range(network.n_clusters)
        for node, name in enumerate(encoding.names)
        for parameter, term, value in _of_node(network, encoding, k, node)
    ]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _of_node(
    network: MixtureNetwork, encoding: TableEncoding, k: int, node: int
) -> Iterator[tuple[str, str | None, float]]:
    column, kind, precision = (
        encoding.columns[node],
        network.structure.kinds[node],
        network.precisions[k, node],
    )
    own, parents = network.coefficients[k, network.layout.slots_of[node]], network.structure.graph[node]
    if kind == VON_MISES:
        yield "mean_direction", None, encoding.decode(network.coefficients[[k], :, 0])[0, node]
        yield "concentration", None, precision
    elif kind == GAUSSIAN:
        scaled = column.scale * own[0]
        scaled[0] += column.centre
        yield from (("mean", term, value) for term, value in _terms(scaled, sorted(parents), encoding))
        yield "sd", None, column.scale / np.sqrt(precision)
    else:
        for parameter, row in zip(("mean_cos", "mean_sin"), own, strict=True):
            yield from ((parameter, term, value) for term, value in _terms(row, sorted(parents), encoding))


def _terms(coefficients: np.ndarray, parents: list[int], encoding: TableEncoding) -> list[tuple[str, float]]:
    """Restate a regression on standardised parents as one on their own values."""
    intercept, slopes = coefficients[0], []
    for parent in parents:
        column, slot = encoding.columns[parent], encoding.layout.slots[parent]
        if column.period is None:
            slopes.append((column.name, coefficients[slot] / column.scale))
            intercept -= coefficients[slot] * column.centre / column.scale
        else:
            slopes += [
                (f"cos({column.name})", coefficients[slot]),
                (f"sin({column.name})", coefficients[slot + 1]),
            ]
    return [("intercept", intercept), *slopes]
