"""Small streams whose changes are known."""

import numpy as np
import polars as pl

import bayesdial as bd

PARENTS = {"X1": ["C1"], "X2": ["X1"], "X3": [], "C1": []}


def jumping(count, seed, **changed):
    """Sequences and labels of a fixed model. A keyword gives a feature new parents, and so new rates."""
    size = {"features": 3, "states": 3, "labels": 1}
    old = bd.random_model(**size, structure=PARENTS, random_state=1).network_
    new = bd.random_model(**size, structure=PARENTS | changed, random_state=2).network_
    rates = tuple(
        (new if name in changed else old).rates[node] for node, name in enumerate(["X1", "X2", "X3"])
    )
    tables = (*new.tables[:3], np.full((1, 2), 0.5))
    network = type(old)(old.schema, new.graph, rates, tables)
    return bd.CTBNClassifier().adopt(network).sample(count, 10, seed)


def sensors(count, seed, offset=0.0):
    """A table in which three sensors follow a load. The first also shows the label, and has the `offset`."""
    rng, rows = np.random.default_rng(seed), 8
    load, worn = rng.normal(size=(count, 1)), rng.integers(2, size=(count, 1))
    levels = {"flow": 0.1 * load + worn + offset, "heat": load, "power": 2 * load}
    return pl.DataFrame(
        {
            "id": np.repeat(np.arange(count), rows),
            "t": np.tile(np.arange(rows, dtype=float), count),
            **{name: (own + 0.2 * rng.normal(size=(count, rows))).ravel() for name, own in levels.items()},
            "worn": np.repeat(worn, rows),
        }
    )
