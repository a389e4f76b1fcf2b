"""The default learner."""

from dataclasses import dataclass

from bayesdial.graphs.dag import Graph
from bayesdial.graphs.search import Strategy
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.score_based import climb


@dataclass(repr=False)
class Auto(Learner):
    """The best that we know, which may improve from release to release.

    Today: a search on the shrinkage score, shrinkage estimates, bins chosen by inner validation,
    and a conditional refinement wherever inner validation shows that it helps.
    """

    @property
    def shrinks(self) -> bool:
        return True

    def learn(self, task: LearningProblem) -> Graph:
        # One step downhill finds two parents that matter only together.
        return climb(task, "shrinkage", Strategy(patience=1))
