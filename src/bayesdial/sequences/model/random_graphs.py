"""Two recipes for drawing the graph of a random model."""

from dataclasses import dataclass

import numpy as np

from bayesdial.graphs.dag import Graph, Parents, ancestors
from bayesdial.sequences.states.schema import Schema


@dataclass(frozen=True)
class Densities:
    """The chance of each possible arc. Those of the bridge go from a label to a feature."""

    among_labels: float
    bridge: float
    among_features: float


def capped_graph(schema: Schema, densities: Densities, most: int, rng: np.random.Generator) -> Graph:
    """Draw every arc, then drop parents at random until no node has more than `most`."""
    features, labels = len(schema.features), len(schema.labels)
    # The chance of each arc [child, parent]. Labels take only earlier labels, so they form no cycle.
    chance = np.block(
        [
            [
                densities.among_features * (1 - np.eye(features)),
                np.full((features, labels), densities.bridge),
            ],
            [np.zeros((labels, features)), densities.among_labels * np.tri(labels, k=-1)],
        ]
    )
    drawn = rng.random(chance.shape) < chance
    graph = [rng.permutation(np.flatnonzero(row))[:most].tolist() for row in drawn]
    has_bridge = any(schema.label_scope(parents) for parents in graph[:features])
    if labels > 0 and not has_bridge:
        child = rng.integers(features)
        graph[child] = [*graph[child][: most - 1], features + int(rng.integers(labels))]
    return tuple(map(Parents, graph))


def paper_graph(schema: Schema, densities: Densities, most: int, rng: np.random.Generator) -> Graph:
    """Draw as the paper's authors do: arcs from labels all stay, and features fill what is left of `most`."""
    features, labels = len(schema.features), len(schema.labels)
    among_labels = _acyclic_graph(labels, densities.among_labels, rng)
    bridge = _at_least_one(features * labels, densities.bridge, rng).reshape(features, labels)
    graph = []
    for child in range(features):
        from_labels = features + np.flatnonzero(bridge[child])
        drawn = np.flatnonzero(rng.random(features) < densities.among_features)
        room = max(most - len(from_labels), 0)
        graph.append(Parents(from_labels.tolist() + drawn[drawn != child][:room].tolist()))
    return (*graph, *(Parents(features + parent for parent in own) for own in among_labels))


RECIPES = {"capped": capped_graph, "paper": paper_graph}


def _acyclic_graph(nodes: int, density: float, rng: np.random.Generator) -> list[Parents]:
    """Try every ordered pair in turn, and leave out an arc that would close a cycle."""
    graph = [Parents()] * nodes
    for parent in range(nodes):
        drawn = set(np.flatnonzero(rng.random(nodes) < density).tolist())
        for child in drawn - ancestors(graph, [parent]):
            graph[child] |= {parent}
    return graph


def _at_least_one(count: int, chance: float, rng: np.random.Generator) -> np.ndarray:
    """Toss `count` coins, given that one at least comes up.

    Tossing all again until then gives the same odds, but may never end. So the first to come up is drawn,
    and only the later ones are tossed.
    """
    if count == 0:
        return np.zeros(0, bool)
    none_before = (1.0 - chance) ** np.arange(count)
    first = rng.choice(count, p=none_before / none_before.sum())
    return np.concatenate([np.zeros(first, bool), [True], rng.random(count - first - 1) < chance])
