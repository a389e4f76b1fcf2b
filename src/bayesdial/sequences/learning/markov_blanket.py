"""MB-CTPC: test only the arcs that can matter to the labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph, Parents, components
from bayesdial.graphs.separation import IndependenceTest, prune_parents
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.constraint_based import ctpc_parents, label_graph, within_limits
from bayesdial.sequences.learning.independence import ErlangTest, RateTest
from bayesdial.sequences.learning.problem import LearningProblem


def candidate_features(
    node: int, label_ancestors: Sequence[Parents], stand_ins: Parents = frozenset()
) -> list[int]:
    """The features that may be parents of `node` under the paper's three rules.

    A feature below no label has no parents (rule 1). A parent passes all its labels on, so it has
    none that the child lacks (rules 2 and 3), apart from `stand_ins` for the child's.
    """
    own = label_ancestors[node]
    if not own:
        return []
    return [
        other for other, theirs in enumerate(label_ancestors) if other != node and theirs <= own | stand_ins
    ]


@dataclass(repr=False)
class MBCTPC(Learner):
    """The Markov blanket-based CTPC. With the defaults it is the paper's Algorithm 3.

    Args:
        level: The significance level of the features' tests.
        label_level: That of the labels' tests.
        largest_set: The largest separating set to try; None sets no bound.
        erlang: Model waiting times as Erlang in the tests on labels alone, which find their descendants.
        children_only: Leave a feature without parents once it is known not to be a label's child.
        use_label_graph: When finding descendants, condition only on labels that the label graph
            connects, and let a label's neighbours stand in for it in the rules.
    """

    level: float = 1e-5
    label_level: float = 0.05
    largest_set: int | None = None
    erlang: bool = False
    children_only: bool = False
    use_label_graph: bool = False

    def learn(self, task: LearningProblem) -> Graph:
        labels = task.schema.label_nodes
        if not labels:
            raise DataError(
                "MB-CTPC learns only what bears on labels, and there are none. Name some, or use ctpc."
            )
        if self.erlang:
            task.need_counts("The Erlang test, which measures whole stays,", "Leave erlang out.")
        among_labels = label_graph(task, self.label_level)
        test = ErlangTest(task, self.level) if self.erlang else RateTest(task, self.level)
        ancestors = self._label_ancestors(task, test, among_labels)

        def parents(node: int) -> Parents:
            own = ancestors[node]
            stand_ins = _neighbours(among_labels, labels, own) if self.use_label_graph else Parents()
            candidates = [*candidate_features(node, ancestors, stand_ins), *own]
            needs_one_of = own if self.children_only else None
            found = ctpc_parents(test, node, candidates, self.largest_set, needs_one_of)
            return within_limits(task, node, found)

        return task.graph(task.each_feature(parents), among_labels)

    def _label_ancestors(
        self, task: LearningProblem, test: IndependenceTest, among_labels: Graph
    ) -> list[Parents]:
        """For each feature, the labels that it depends on, directly or through other features."""
        labels, constraints = Parents(task.schema.label_nodes), task.constraints
        if self.use_label_graph:
            test = _WithinComponents(test, components([{label, *among_labels[label]} for label in labels]))
        # A label that may not be a feature's parent can still be its ancestor.
        varying = [label for label in labels if task.schema.sizes[label] > 1]

        def ancestors(node: int) -> Parents:
            if not constraints.allowed[node]:
                return Parents()
            return prune_parents(test, node, varying, constraints.required[node] & labels, self.largest_set)

        return task.each_feature(ancestors, "Finding the labels' descendants")


def _neighbours(graph: Graph, labels: Iterable[int], of: Parents) -> Parents:
    """The labels that are a child or a parent of one in `of`."""
    children = Parents(label for label in labels if graph[label] & of)
    return children.union(*(graph[label] for label in of))


class _WithinComponents:
    """A label can only explain away another that is connected with it, so other sets go untested."""

    def __init__(self, test: IndependenceTest, groups: Sequence[Parents]) -> None:
        self._test, self._group_of = test, {label: group for group in groups for label in group}

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        self._test.anticipate(node, filter(self._in_one_group, parent_sets))

    def independent(self, node: int, other: int, given: Parents) -> bool:
        return given <= self._group_of[other] and self._test.independent(node, other, given)

    def _in_one_group(self, labels: Parents) -> bool:
        return not labels or labels <= self._group_of[min(labels)]
