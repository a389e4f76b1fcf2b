"""Learners that test independence: CTPC, HITON and the hybrid."""

from collections.abc import Iterable
from dataclasses import dataclass

from bayesdial.errors import warn
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.graphs.pc import find_skeleton, pc
from bayesdial.graphs.search import search, search_parents
from bayesdial.graphs.separation import interleave_parents, prune_parents
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.independence import LabelTest, RateTest
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import Score


def label_graph(task: LearningProblem, level: float) -> Graph:
    """The arcs among the labels, by the PC algorithm."""
    labels = task.schema.label_nodes
    found = pc(LabelTest(task, level), task.constraints, labels)
    return tuple(
        within_limits(task, node, parents) if node in labels else parents
        for node, parents in enumerate(found)
    )


def ctpc_parents(
    test: RateTest,
    node: int,
    candidates: Iterable[int],
    largest_set: int | None,
    needs_one_of: Parents | None = None,
) -> Parents:
    """The candidates that no set of the others makes independent of the feature."""
    constraints = test.task.constraints
    allowed = constraints.allowed[node].intersection(candidates)
    largest_set = _largest_set(test.task, node, largest_set)
    return prune_parents(test, node, allowed, constraints.required[node], largest_set, needs_one_of)


def within_limits(task: LearningProblem, node: int, parents: Parents) -> Parents:
    """Tests may leave any number of parents. Past a cap or the size limit, a score picks among them."""
    if task.constraints.within_caps(parents):
        if task.fits(node, parents):
            return parents
        warn(
            f"{task.schema.names[node]!r} kept {len(parents)} parents in the tests, too many for one table, "
            "so a score chose among them. Set max_parents, or use a score-based learner."
        )
    return search_parents(Score(task, "shrinkage"), task.constraints.narrowed({node: parents}), node)


def _largest_set(task: LearningProblem, node: int, wanted: int | None) -> int | None:
    """The size of the largest separating set to try, or None for any.

    The true parents separate all the rest, so no set need exceed the cap on parents or the size limit.
    """
    bounds = [cap.most for cap in task.constraints.caps if cap.among is None]
    smallest_first = sorted(task.constraints.allowed[node], key=task.schema.sizes.__getitem__)
    for size in range(1, len(smallest_first)):
        # A test with a separating set of this size needs a table with one parent more.
        if not task.fits(node, Parents(smallest_first[: size + 1])):
            bounds.append(size - 1)
            break
    if wanted is not None:
        bounds.append(wanted)
    return min(bounds, default=None)


@dataclass(repr=False)
class CTPC(Learner):
    """PC for the labels, and the continuous-time PC algorithm for each feature.

    Args:
        level: The significance level of the features' tests.
        label_level: That of the labels' tests.
        largest_set: The largest separating set to try; None sets no bound.
    """

    level: float = 1e-5
    label_level: float = 0.05
    largest_set: int | None = None

    def learn(self, task: LearningProblem) -> Graph:
        test = RateTest(task, self.level)
        task.anticipate_single_parents()
        features = task.each_feature(lambda node: within_limits(task, node, self._parents(test, node)))
        return task.graph(features, label_graph(task, self.label_level))

    def _parents(self, test: RateTest, node: int) -> Parents:
        return ctpc_parents(test, node, test.task.constraints.allowed[node], self.largest_set)


@dataclass(repr=False)
class Hiton(CTPC):
    """As `CTPC`, but each feature's candidates are admitted one at a time, most associated first."""

    def _parents(self, test: RateTest, node: int) -> Parents:
        task = test.task
        dependent = ctpc_parents(test, node, task.constraints.allowed[node], 0)
        fitting = [other for other in sorted(dependent) if task.fits(node, Parents({other}))]
        ranked = sorted(fitting, key=lambda other: -test.association(node, other))
        largest_set = _largest_set(task, node, self.largest_set)
        return interleave_parents(test, node, ranked, task.constraints.required[node], largest_set)


@dataclass(repr=False)
class Hybrid(Learner):
    """Tests narrow the candidates, and BIC hill climbing chooses among the survivors.

    Args:
        largest_set: The largest separating set in the features' tests.
        level: The significance level of the features' tests.
        label_level: That of the labels' tests.
    """

    largest_set: int | None = 0
    level: float = 1e-5
    label_level: float = 0.05

    def learn(self, task: LearningProblem) -> Graph:
        test, score, constraints = RateTest(task, self.level), Score(task, "bic"), task.constraints

        def parents(node: int) -> Parents:
            survivors = ctpc_parents(test, node, constraints.allowed[node], self.largest_set)
            # From a set that cannot be scored there is no way down, so the climb then starts at the bottom.
            start = survivors if constraints.within_caps(survivors) and task.fits(node, survivors) else None
            return search_parents(score, constraints.narrowed({node: survivors}), node, start=start)

        task.anticipate_single_parents()
        labels = task.schema.label_nodes
        skeleton = find_skeleton(LabelTest(task, self.label_level), constraints, labels)
        return task.graph(
            task.each_feature(parents), search(score, constraints.narrowed(skeleton.neighbours), nodes=labels)
        )
