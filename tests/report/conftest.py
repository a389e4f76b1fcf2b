from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

GRAPH = {"X1": ["X2", "C1"], "X2": ["X1"], "X3": ["X2", "C2"], "C1": [], "C2": ["C1"]}


@pytest.fixture(scope="session")
def machine():
    """A classifier with all three subgraphs and a cycle, and the sequences that it learned from."""
    source = bd.random_model(3, 3, 2, structure=GRAPH, random_state=0)
    table = source.sample_table(120, 6, 0)
    X, y = bd.read_sequences(table, labels=["C1", "C2"])
    model = bd.CTBNClassifier("hc-bic", structure=GRAPH, estimate="ml").fit(X, y)
    return SimpleNamespace(model=model, X=X, y=y, table=table, source=source)


@pytest.fixture(scope="session")
def evaluation(machine):
    return bd.evaluate(machine.X, machine.y, ["hc-bic", "hc-bde"], folds=2, structure=GRAPH)


@pytest.fixture(scope="session")
def weather():
    """Two clusters: a warm east wind at 15:00, and a larger one of cold north wind at 03:00."""
    rng = np.random.default_rng(0)
    east = np.arange(600) < 200
    temp = np.where(east, 25, 5) + rng.normal(0, 2, 600)
    table = pl.DataFrame(
        {
            "wind": np.degrees(rng.vonmises(east * np.pi / 2, 8)) % 360,
            "hour": (np.where(east, 15, 3) + rng.normal(0, 2, 600)) % 24,
            "temp": temp,
            "dew": temp + rng.normal(0, 1, 600),
        }
    )
    structure = {"dew": ["temp"], "hour": ["temp"], "temp": [], "wind": []}
    mixture = bd.DirectionalMixture(
        {"wind": "degrees", "hour": 24}, [1, 2], structure=structure, random_state=0
    )
    with pytest.warns(bd.DataWarning, match="largest tried"):
        return SimpleNamespace(model=mixture.fit(table), table=table)


@pytest.fixture(scope="session")
def awkward(machine):
    """The same classifier, with names that HTML, matplotlib, DOT or a terminal could take for markup."""
    names = ["<script>alert(1)</script>", 'say "hi" it\'s', "[bold]x[/]\\", "$a^$", "_温度 Ωж &amp; {{x}}"]
    states = ["</svg><img src=x onerror=alert(2)>", "$\\b^$", "[red]'零'"]
    renamed = dict(zip(GRAPH, names, strict=True))
    table = machine.table.with_columns(pl.col(list(GRAPH)).replace_strict(dict(enumerate(states)))).rename(
        renamed
    )
    X, y = bd.read_sequences(table, labels=names[3:])
    graph = {renamed[child]: [renamed[parent] for parent in parents] for child, parents in GRAPH.items()}
    model = bd.CTBNClassifier("hc-bic", structure=graph).fit(X, y)
    return SimpleNamespace(model=model, X=X, y=y, table=table, names=names, states=states)
