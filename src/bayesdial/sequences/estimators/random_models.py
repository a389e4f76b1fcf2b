"""Random models with the parameters of the paper's experiments."""

from numbers import Integral

import numpy as np

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph
from bayesdial.runtime.seeds import RandomState, seed_of
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.estimators.ctbn import CTBN
from bayesdial.sequences.learning.restrictions import Structure, constraints_for, fixed_graph
from bayesdial.sequences.model.network import SequenceNetwork, check_graph, label_parents
from bayesdial.sequences.model.random_graphs import RECIPES, Densities
from bayesdial.sequences.states.encoding import MOST_STATES, StateEncoding
from bayesdial.sequences.states.schema import Schema

_MOST_VARIABLES = 2000


def random_model(
    features: int = 10,
    states: int = 4,
    labels: int = 4,
    label_states: int = 2,
    *,
    class_density: float = 0.3,
    bridge_density: float = 0.1,
    feature_density: float = 0.1,
    max_parents: int = 3,
    recipe: str = "capped",
    structure: Structure = None,
    random_state: RandomState = None,
) -> CTBNClassifier | CTBN:
    """Return a model of the features X1, X2… and the labels C1, C2…, or a `CTBN` if there are no labels.

    Each possible arc is drawn with its subgraph's density, unless `structure` gives the graph. There is at
    least one bridge arc, from a label to a feature. Exit rates are uniform on (1, 3).

    The `recipe` "capped" drops parents at random until no node has more than `max_parents`. "paper" is that
    of the sequence paper's authors: it drops no arc from a label, and a feature takes other features as
    parents only while it has fewer than `max_parents`.
    """
    _check_count("features", features, 1, _MOST_VARIABLES)
    _check_count("states", states, 2, MOST_STATES)
    _check_count("labels", labels, 0, _MOST_VARIABLES)
    _check_count("label_states", label_states, 2, MOST_STATES)
    _check_count("max_parents", max_parents, 1, _MOST_VARIABLES)
    if not all(0 <= density <= 1 for density in (class_density, bridge_density, feature_density)):
        raise DataError("A density is the share of the possible arcs. Give a number from 0 to 1.")
    if recipe not in list(RECIPES):
        raise DataError(f"There is no recipe {recipe!r} for a random graph. Use: {', '.join(RECIPES)}.")
    schema = Schema(
        tuple(StateEncoding(f"X{n + 1}", tuple(range(states))) for n in range(features)),
        tuple(StateEncoding(f"C{n + 1}", tuple(range(label_states))) for n in range(labels)),
    )
    rng = np.random.default_rng(seed_of(random_state))
    if structure is None:
        densities = Densities(class_density, bridge_density, feature_density)
        graph = RECIPES[recipe](schema, densities, max_parents, rng)
        check_graph(schema, graph)
    else:
        graph = fixed_graph(schema, structure, constraints_for(schema, None, None, None))
    model = CTBNClassifier() if labels > 0 else CTBN()
    return model.adopt(_random_network(schema, graph, rng))


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise DataError(f"{name} is {value!r}. Give a whole number from {least} to {most}.")


def _random_network(schema: Schema, graph: Graph, rng: np.random.Generator) -> SequenceNetwork:
    rates, tables = [], []
    for node, (parents, size) in enumerate(zip(graph, schema.sizes, strict=True)):
        rows = schema.configurations(label_parents(schema, parents))
        if node in schema.label_nodes:
            tables.append(rng.dirichlet(np.ones(size), rows))
            continue
        shares = rng.random((schema.configurations(parents), size, size)) * (1 - np.eye(size))
        exit_rates = rng.uniform(1, 3, (len(shares), size, 1))
        rates.append(shares / shares.sum(axis=-1, keepdims=True) * exit_rates)
        tables.append(np.full((rows, size), 1 / size))
    return SequenceNetwork(schema, graph, tuple(rates), tuple(tables))
