"""The steps of structural EM for a network whose labels are unknown in some sequences, or in all."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from bayesdial.em.alternation import GraphEM
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph
from bayesdial.graphs.search import search_parents
from bayesdial.sequences.hidden.objective import ExpectedBIC, PooledPrior, fits_limit
from bayesdial.sequences.hidden.parts import HiddenPart, LabelBeliefs, LabelExpectation
from bayesdial.sequences.model.network import SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import Schema


@dataclass(frozen=True, eq=False)
class LabelFit:
    """A network with its own E-step, and how EM came to it. Its clusters are the first label's states."""

    network: SequenceNetwork
    expectation: LabelExpectation
    objective: float
    bic: float
    total_weight: float
    n_iter: int = 0
    converged: bool = False

    @property
    def n_clusters(self) -> int:
        return self.network.schema.label_sizes[0]

    @property
    def shares(self) -> np.ndarray:
        first_label = self.network.schema.label_nodes[0]
        return np.asarray(self.expectation.counts.firsts[first_label].sum(axis=0) / self.total_weight)


@dataclass(frozen=True, eq=False)
class LabelEM(GraphEM[SequenceNetwork, LabelFit]):
    """The structure step chooses the features' parents by BIC. The labels keep theirs."""

    part: HiddenPart
    prior: PooledPrior
    constraints: Constraints
    tol: float
    max_iter: int

    @property
    def steps(self) -> "LabelEM":
        return self

    def expect(self, model: SequenceNetwork) -> LabelFit:
        found = self.part.expect(model, self.prior.initial_state)
        objective = found.log_likelihood + self.prior.log_density(model)
        bic = self.prior.charge(model.schema, model.graph, found.counts) - 2 * found.log_likelihood
        return LabelFit(model, found, objective, bic, float(self.part.weights.sum()))

    def step(self, state: LabelFit) -> LabelFit:
        network = state.network
        return self.expect(self.prior.estimate(network.schema, network.graph, state.expectation.counts))

    def objective(self, state: LabelFit) -> float:
        return state.objective

    def vector(self, state: LabelFit) -> np.ndarray:
        return np.asarray(np.log(np.concatenate(_free_parameters(state.network))))

    def step_from(self, vector: np.ndarray, like: LabelFit) -> LabelFit | None:
        # A jump may land anywhere. What is not finite there is refused, so it needs no warning.
        with np.errstate(all="ignore"):
            network = _network_at(vector, like.network)
            found = self.part.beliefs(network, self.prior.initial_state)
            if not np.isfinite(found.posterior.log_total()).all():
                return None
        landed = self.expect(self.estimated(found, network.graph))
        return landed if landed.n_clusters == like.n_clusters else None

    def beliefs(self, fit: LabelFit) -> LabelBeliefs:
        return self.part.beliefs(fit.network, self.prior.initial_state)

    def estimated(self, beliefs: LabelBeliefs, graph: Graph) -> SequenceNetwork:
        return self.prior.estimate(beliefs.schema, graph, beliefs.counts(graph))

    def restructured(self, fit: LabelFit) -> SequenceNetwork:
        beliefs = self.beliefs(fit)
        score = ExpectedBIC(self.prior, beliefs.schema, beliefs.source())
        return self.estimated(beliefs, self.best_graph(score, fit.network.graph))

    def best_graph(self, score: ExpectedBIC, graph: Graph) -> Graph:
        features = [
            search_parents(score, self.constraints, node, start=graph[node])
            for node in score.schema.feature_nodes
        ]
        return (*features, *graph[len(features) :])

    def has_same_graph(self, model: SequenceNetwork, fit: LabelFit) -> bool:
        return model.graph == fit.network.graph

    def with_all_labels(self, schema: Schema, graph: Graph) -> Graph:
        """Make each label a parent of every feature that may have it and has the room."""
        wider = list(graph)
        for node in schema.feature_nodes:
            for label in sorted(label_parents(schema, self.constraints.allowed[node])):
                parents = wider[node] | {label}
                if self.constraints.within_caps(parents) and fits_limit(schema, node, parents):
                    wider[node] = parents
        return tuple(wider)


def _free_parameters(network: SequenceNetwork) -> list[np.ndarray]:
    rates = [own[:, allowed] for own, allowed in zip(network.rates, network.allowed, strict=True)]
    return [part.ravel() for part in (*rates, *network.tables)]


def _network_at(vector: np.ndarray, like: SequenceNetwork) -> SequenceNetwork:
    """Undo `LabelEM.vector`."""
    pieces = iter(np.split(vector, np.cumsum([part.size for part in _free_parameters(like)])))
    rates = [np.zeros_like(own) for own in like.rates]
    for own, allowed in zip(rates, like.allowed, strict=True):
        own[:, allowed] = np.exp(next(pieces)).reshape(len(own), -1)
    tables = [softmax(next(pieces).reshape(own.shape), axis=1) for own in like.tables]
    return replace(like, rates=tuple(rates), tables=tuple(tables))
