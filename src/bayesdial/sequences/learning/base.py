"""What every structure learner is."""

from abc import ABC, abstractmethod
from numbers import Integral, Real

from sklearn.base import BaseEstimator

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Graph
from bayesdial.sequences.learning.problem import LearningProblem


class Learner(BaseEstimator, ABC):
    """A structure learner with its settings. Searches can tune them, as in `learner__level`."""

    @abstractmethod
    def learn(self, task: LearningProblem) -> Graph:
        """Return every node's parents."""

    def check(self) -> None:
        """Refuse settings that make no sense."""
        for name, value in self.get_params().items():
            if name.endswith("level"):
                _check_level(name, value)
            elif name in ("restarts", "tabu_size", "patience") or (
                name == "largest_set" and value is not None
            ):
                _check_count(name, value)

    @property
    def shrinks(self) -> bool:
        """Are rates estimated by shrinkage, and not under the paper's priors?"""
        return False


def _check_level(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 1e-14 <= float(value) < 1):
        raise DataError(
            f"The learner's {name} is {value!r}. Give a significance level from 1e-14 to below 1."
        )


def _check_count(name: str, value: object) -> None:
    if not (isinstance(value, Integral) and int(value) >= 0):
        raise DataError(f"The learner's {name} is {value!r}. Give a whole number from 0.")
