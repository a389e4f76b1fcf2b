"""Test and then train on simulated streams in which a few nodes change.

Arguments: the number of streams of each shape, the learner, and the shapes to run; by default all.
"""

import copy
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

import bayesdial as bd
from bayesdial.sequences.model.network import SequenceNetwork

BATCHES, FEATURES, LABELS, DURATION = 40, 8, 3, 4.0
# The batches at which a change begins, and how many features it touches.
CHANGES, CHANGED_FEATURES = (13, 26), 2

Changed = tuple[SequenceNetwork, list[int]]


class Batch(NamedTuple):
    """`changing` names the nodes that are not as in the batch before."""

    table: pl.DataFrame
    changing: set[str]


def children_of_labels(network: SequenceNetwork, rng: np.random.Generator) -> list[int]:
    children = [node for node in network.schema.feature_nodes if network.scope(node)]
    return rng.permutation(children)[:CHANGED_FEATURES].tolist()


def redrawn(network: SequenceNetwork, parents: dict[int, set[int]], rng: np.random.Generator) -> Changed:
    """Give these nodes these parents, and new rates."""
    schema = network.schema
    graph = tuple(frozenset(parents.get(node, own)) for node, own in enumerate(network.graph))
    named = {schema.names[node]: [schema.names[p] for p in own] for node, own in enumerate(graph)}
    drawn = bd.random_model(
        FEATURES, schema.sizes[0], LABELS, structure=named, random_state=int(rng.integers(2**31))
    ).network_
    rates, tables = list(network.rates), list(network.tables)
    for node in parents:
        rates[node], tables[node] = drawn.rates[node], drawn.tables[node]
    return replace(network, graph=graph, rates=tuple(rates), tables=tuple(tables)), list(parents)


def new_rates(network: SequenceNetwork, rng: np.random.Generator) -> Changed:
    return redrawn(
        network, {node: set(network.graph[node]) for node in children_of_labels(network, rng)}, rng
    )


def new_parents(network: SequenceNetwork, rng: np.random.Generator) -> Changed:
    """Each of the nodes gets one label and one other feature as its only parents."""
    parents = {
        node: {int(rng.choice(network.schema.label_nodes)), int(node + rng.integers(1, FEATURES)) % FEATURES}
        for node in children_of_labels(network, rng)
    }
    return redrawn(network, parents, rng)


def a_fifth_faster(network: SequenceNetwork, rng: np.random.Generator) -> Changed:
    nodes = children_of_labels(network, rng)
    rates = tuple(own * 1.2 if node in nodes else own for node, own in enumerate(network.rates))
    return replace(network, rates=rates), nodes


def new_shares(network: SequenceNetwork, rng: np.random.Generator) -> Changed:
    """One label's rarer class gets a share of 0.8."""
    node, tables = int(rng.choice(network.schema.label_nodes)), list(network.tables)
    tables[node] = np.where(tables[node] == tables[node].min(axis=1, keepdims=True), 0.8, 0.2)
    return replace(network, tables=tuple(tables)), [node]


@dataclass(frozen=True)
class Shape:
    """A change takes `ramp` batches, in which ever more sequences are of the new kind."""

    change: Callable[[SequenceNetwork, np.random.Generator], Changed] | None = new_rates
    ramp: int = 1
    sequences: int = 100
    states: int = 3


SHAPES = {
    "abrupt": Shape(),
    "gradual": Shape(ramp=6),
    "slow": Shape(ramp=12),
    "parents": Shape(new_parents),
    "shares": Shape(new_shares),
    "slight": Shape(a_fifth_faster),
    "small-batches": Shape(sequences=25, states=2),
    "many-states": Shape(new_parents, ramp=3, sequences=200, states=6),
    "steady": Shape(None),
    "steady-small": Shape(None, sequences=25, states=6),
}


def stream(shape: Shape, seed: int) -> list[Batch]:
    rng, count = np.random.default_rng(seed), shape.sequences
    old = new = bd.random_model(
        FEATURES, shape.states, LABELS, bridge_density=0.25, random_state=seed
    ).network_
    batches, nodes, began = [], [], -BATCHES
    for number in range(BATCHES):
        if shape.change and number in CHANGES:
            old, (new, nodes), began = new, shape.change(new, rng), number
        n_new = count * min(number - began + 1, shape.ramp) // shape.ramp
        ids, parts = rng.permutation(count) + number * count, []
        for network, own in ((new, ids[:n_new]), (old, ids[n_new:])):
            if len(own):
                drawn = (
                    bd.CTBNClassifier().adopt(network).sample_table(len(own), DURATION, rng.integers(2**31))
                )
                parts.append(drawn.with_columns(id=own[drawn["id"].rank("dense").to_numpy() - 1]))
        changing = {new.schema.names[node] for node in nodes if number - began < shape.ramp}
        batches.append(Batch(pl.concat(parts).sort("id", maintain_order=True), changing))
    return batches


def read(*batches: Batch) -> tuple[bd.Sequences, pl.DataFrame]:
    labels = [f"C{number + 1}" for number in range(LABELS)]
    return bd.read_sequences(pl.concat(batch.table for batch in batches), id="id", time="t", labels=labels)


def fitted(learner: str, *batches: Batch) -> bd.CTBNClassifier:
    return bd.CTBNClassifier(learner).fit(*read(*batches))


def race(learner: str, batches: list[Batch]) -> dict[str, float]:
    """Each way's mean accuracy, and how well `adapt` named the nodes."""
    first = fitted(learner, batches[0])
    models = {name: copy.deepcopy(first) for name in ("adapt", "since change", "partial_fit", "last batch")}
    accuracies, began, last_change = {name: [] for name in models}, 0, 0
    for number, batch in enumerate(batches[1:], 1):
        X, y = read(batch)
        for name, model in models.items():
            accuracies[name].append((model.predict(X) == y.to_numpy()).mean())
        began = number if number in CHANGES else began
        last_change = number if batch.changing else last_change
        models["adapt"].adapt(X, y)
        models["partial_fit"].partial_fit(X, y)
        models["last batch"] = fitted(learner, batch)
        # While a change goes on, all its batches count; afterwards, only those of the new kind.
        models["since change"] = fitted(
            learner, *batches[began if batch.changing else last_change : number + 1]
        )
    named = models["adapt"].changes_.select("batch", "node").rows()
    periods = list(zip(CHANGES, [*CHANGES[1:], BATCHES], strict=True))
    true = {(start, node) for start, _ in periods for node in batches[start].changing}
    found = {(max([0, *(start for start in CHANGES if start <= batch)]), node) for batch, node in named}
    counts = {"changed": len(true), "named": len(true & found), "wrongly": len(found - true)}
    return {name: float(np.mean(own)) for name, own in accuracies.items()} | counts


def false_alarms(learner: str, batches: list[Batch]) -> dict[str, float]:
    """The share of a steady stream's batches with any alarm."""
    model, alarms = fitted(learner, batches[0]), []
    for batch in batches[1:]:
        X, y = read(batch)
        alarms.append([model.drift(X, y)["drifted"].any(), model.drift(X)["drifted"].any()])
        model.adapt(X, y)
    with_labels, without = np.mean(alarms, axis=0)
    return {
        "drift": with_labels,
        "drift without labels": without,
        "adapt": model.changes_["batch"].n_unique() / len(alarms),
    }


def main(n_streams: int = 2, learner: str = "hc-shrinkage", *names: str) -> None:
    warnings.simplefilter("ignore", bd.DataWarning)
    print("Wanted: adapt within .015 of 'since change', and ahead of 'partial_fit' and 'last batch'.")
    print("On a steady stream, at most .05 of the batches raise an alarm.")
    for name in names or SHAPES:
        measure = race if SHAPES[name].change else false_alarms
        for seed in range(n_streams):
            results = measure(learner, stream(SHAPES[name], seed))
            print(f"{name}, seed {seed}:", ", ".join(f"{key} {value:.4g}" for key, value in results.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
