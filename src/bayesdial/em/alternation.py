"""Structural EM: EM for the parameters and a search for the graph, by turns."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import Field, replace
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from bayesdial.em.acceleration import EMSteps, converge

_MOST_ROUNDS = 10


class ScoredModel(Protocol):
    """A dataclass of a model with its own E-step, and of how EM came to it."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def n_clusters(self) -> int: ...

    @property
    def shares(self) -> np.ndarray:
        """(clusters,): each one's share of the data."""

    @property
    def objective(self) -> float:
        """What EM raises."""

    @property
    def bic(self) -> float:
        """Lower is better."""

    @property
    def total_weight(self) -> float:
        """Of the rows or sequences."""

    @property
    def n_iter(self) -> int: ...

    @property
    def converged(self) -> bool: ...


Model = TypeVar("Model")
Fit = TypeVar("Fit", bound=ScoredModel)


def climb(step: Callable[[Fit], Fit], fit: Fit, tol: float, max_iter: int) -> Fit:
    """Take steps until the objective rises by less than `tol` for each row or sequence."""
    for iteration in range(1, max_iter + 1):
        before, fit = fit, step(fit)
        gain = fit.objective - before.objective
        if gain < tol * fit.total_weight and fit.n_clusters == before.n_clusters:
            return replace(fit, n_iter=iteration, converged=True)
    return replace(fit, n_iter=max_iter, converged=False)


class GraphEM(ABC, Generic[Model, Fit]):
    """The loop that every model with hidden states shares. A subclass supplies the steps.

    A `Model` is a graph with parameters, and a `Fit` is a model with its E-step. Any step may drop a cluster.
    """

    tol: float
    max_iter: int

    @property
    @abstractmethod
    def steps(self) -> EMSteps[Fit]:
        """EM for a fixed graph."""

    @abstractmethod
    def expect(self, model: Model) -> Fit:
        """The E-step."""

    @abstractmethod
    def restructured(self, fit: Fit) -> Model:
        """The structure step: the best graph for the fit's memberships, with its parameters."""

    @abstractmethod
    def has_same_graph(self, model: Model, fit: Fit) -> bool: ...

    def em(self, model: Model) -> Fit:
        """EM up to its first small rise, which is enough to compare runs."""
        return climb(self.steps.step, self.expect(model), self.tol, self.max_iter)

    def improve(self, fit: Fit) -> Fit:
        """Alternate structure steps and EM, from a fit that EM has finished with."""
        for _ in range(_MOST_ROUNDS):
            proposal = self.restructured(fit)
            if self.has_same_graph(proposal, fit):
                break
            found = self.em(proposal)
            gain, dropped = fit.bic - found.bic, found.n_clusters < fit.n_clusters
            # Scores from a sample or from drawn missing values can propose a loss.
            if gain > 0 or dropped:
                fit = replace(found, n_iter=fit.n_iter + found.n_iter)
            if gain < 2 * self.tol * fit.total_weight and not dropped:
                break
        return fit

    def finished(self, fit: Fit) -> Fit:
        """Go on to the limit of EM, and again whenever the graph then changes."""
        for _ in range(_MOST_ROUNDS):
            ascent = converge(self.steps, fit, self.tol * fit.total_weight, self.max_iter)
            limit = replace(ascent.state, n_iter=fit.n_iter + ascent.n_iter, converged=ascent.converged)
            # Clusters that have hardly moved still have the best graph.
            has_moved = fit.bic - limit.bic > math.log(fit.total_weight)
            fit = self.improve(limit) if has_moved else limit
            if fit is limit:
                break
        return fit


class AlternatingEM(GraphEM[Model, Fit]):
    """The loop for clusters, which need a random start, and whose number may change."""

    @abstractmethod
    def start(self, n_clusters: int, rng: np.random.Generator) -> Model:
        """A random starting point."""

    @abstractmethod
    def split(self, fit: Fit, cluster: int) -> Model:
        """The model with one cluster cut in two."""

    @abstractmethod
    def without(self, fit: Fit, cluster: int) -> Model:
        """The model with one cluster removed."""

    def run(self, n_clusters: int, arcs_first: bool, seed: Sequence[int]) -> Fit:
        """Fit from a random start. With `arcs_first`, a structure step comes before the first EM."""
        model = self.start(n_clusters, np.random.default_rng(seed))
        if arcs_first:
            # Then no cluster is spent on imitating a dependence.
            model = self.restructured(self.expect(model))
        return self.improve(self.em(model))
