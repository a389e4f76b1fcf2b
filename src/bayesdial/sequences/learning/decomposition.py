"""Class-bridge decomposable models: labels in groups that share no arc and no child."""

import math
from itertools import combinations

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph, Parents, components
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import Score
from bayesdial.sequences.model.network import label_parents
from bayesdial.sequences.states.schema import Schema


def label_components(schema: Schema, graph: Graph) -> list[Parents]:
    """The groups of labels that an arc or a shared child connects. Each is predicted on its own."""
    return components(label_parents(schema, parents | {node}) for node, parents in enumerate(graph))


def decompose(task: LearningProblem, graph: Graph, largest: int) -> Graph:
    """Cut the weakest arcs out of labels until no component has more than `largest` labels."""
    schema, required = task.schema, task.constraints.required
    if all(len(group) <= largest for group in label_components(schema, graph)):
        return graph
    if any(len(group) > largest for group in label_components(schema, required)):
        raise DataError(
            f"The required arcs connect more than max_component={largest} labels. Raise it, or drop an arc."
        )
    worth = _arc_worth(task, graph)
    groups = _join_labels(task, graph, worth, largest)

    def kept_parents(node: int, parents: Parents) -> Parents:
        """A node keeps the label parents of one group: the one it is bound to, or else the most useful."""
        bound_to = label_parents(schema, required[node] | {node})

        def claim(group: Parents) -> tuple[bool, float]:
            return bool(group & bound_to), sum(worth[label, node] for label in group & parents)

        return parents - (label_parents(schema, parents) - max(groups, key=claim))

    return tuple(kept_parents(node, parents) for node, parents in enumerate(graph))


def _join_labels(
    task: LearningProblem, graph: Graph, worth: dict[tuple[int, int], float], largest: int
) -> list[Parents]:
    """Join labels into groups of at most `largest`: as the required arcs do, then by the strongest links."""
    schema = task.schema
    links: dict[tuple[int, int], float] = {}
    for node, parents in enumerate(graph):
        for pair in combinations(sorted(label_parents(schema, parents | {node})), 2):
            # Parting two labels costs this family the weaker of their arcs.
            links[pair] = links.get(pair, 0.0) + min(worth.get((label, node), math.inf) for label in pair)
    groups = label_components(schema, task.constraints.required)
    for pair in sorted(links, key=lambda pair: -links[pair]):
        merged = components([*groups, pair])
        if max(map(len, merged)) <= largest:
            groups = merged
    return groups


def _arc_worth(task: LearningProblem, graph: Graph) -> dict[tuple[int, int], float]:
    """The score that each arc out of a label earns; always a little, since the learner wanted it."""
    score = Score(task, "shrinkage", any_size=True)
    worth: dict[tuple[int, int], float] = {}
    for node, parents in enumerate(graph):
        labels = sorted(label_parents(task.schema, parents))
        whole, *without = score.local(node, [parents, *(parents - {label} for label in labels)])
        worth |= {
            (label, node): whole - rest if whole > rest else 1e-9
            for label, rest in zip(labels, without, strict=True)
        }
    return worth
