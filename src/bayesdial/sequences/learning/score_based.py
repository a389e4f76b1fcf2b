"""Learners that climb a score."""

from abc import abstractmethod
from dataclasses import dataclass

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph
from bayesdial.graphs.search import Strategy, search, search_parents, search_whole
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.conditional_score import ConditionalScore
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import CRITERIA, Score

CONDITIONAL_CRITERIA = ("cll", "cll-bic")
ALL_CRITERIA = (*CRITERIA, *CONDITIONAL_CRITERIA)


def climb(task: LearningProblem, criterion: str, strategy: Strategy) -> Graph:
    """Search for the graph with the best score.

    Features may form cycles, so each has a search of its own, unless the score does not split by node.
    """
    constraints, labels = task.constraints, task.schema.label_nodes
    rng = task.rng(labels.start)
    if criterion in CONDITIONAL_CRITERIA:
        if not labels:
            raise DataError(
                "The conditional log-likelihood needs labels. Name some, or choose another score."
            )
        task.need_counts("The conditional log-likelihood", "Choose another score, such as bic.")
        whole = ConditionalScore(task, penalised=criterion == "cll-bic")
        return search_whole(whole, constraints, strategy, acyclic=labels, rng=rng)
    score = Score(task, criterion)
    task.anticipate_single_parents()
    features = task.each_feature(
        lambda node: search_parents(score, constraints, node, strategy, rng=task.rng(node))
    )
    return task.graph(features, search(score, constraints, strategy, nodes=labels, rng=rng))


class _ScoreBased(Learner):
    criterion: str

    @abstractmethod
    def _strategy(self) -> Strategy: ...

    def check(self) -> None:
        super().check()
        if self.criterion not in ALL_CRITERIA:
            raise DataError(
                f"There is no criterion {self.criterion!r}. Use one of: {', '.join(ALL_CRITERIA)}."
            )

    @property
    def shrinks(self) -> bool:
        return self.criterion == "shrinkage"

    def learn(self, task: LearningProblem) -> Graph:
        return climb(task, self.criterion, self._strategy())


@dataclass(repr=False)
class HillClimbing(_ScoreBased):
    """Take the best single change of an arc while the score rises.

    Args:
        criterion: "bic", "aic", "bde", "shrinkage", or the conditional log-likelihood, plain ("cll")
            or with the BIC penalty ("cll-bic").
        restarts: Further climbs, each from the best graph so far after a few random moves.
    """

    criterion: str = "bic"
    restarts: int = 0

    def _strategy(self) -> Strategy:
        return Strategy(restarts=self.restarts)


@dataclass(repr=False)
class TabuSearch(_ScoreBased):
    """Take the best move that is not tabu, even downhill, and return the best graph seen.

    Args:
        criterion: As for `HillClimbing`.
        tabu_size: The search may not return to this many of its latest graphs.
        patience: It stops after this many moves in a row with no new best.
        restarts: As for `HillClimbing`.
    """

    criterion: str = "bic"
    tabu_size: int = 5
    patience: int = 2
    restarts: int = 0

    def _strategy(self) -> Strategy:
        return Strategy(self.patience, self.tabu_size, self.restarts)
