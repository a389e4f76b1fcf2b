"""The structure step: search for a graph while the rows' memberships are held fixed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate_parameters
from bayesdial.directional.learning.source import RowSource
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.layout import Layout, NodeBatch
from bayesdial.directional.nodes.regression import RIDGE, regress
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData, WeightedPoints
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Parents
from bayesdial.graphs.search import Strategy, search

# Both directions of a new arc often score alike, and only a walk downhill undoes the wrong pick.
_STRATEGY = Strategy(patience=10)
# In one step a node that is costly to fit may gain parents among this many other nodes, and this many
# of its children.
_CANDIDATES, _REVERSALS = 4, 2


@dataclass(frozen=True, slots=True)
class SearchSpace:
    """The structures that a search may visit."""

    constraints: Constraints
    may_widen: bool  # whether a node may switch to its wider kind, as a von Mises to a projected normal
    rows_per_coefficient: float
    shared: frozenset[int] = frozenset()  # nodes that must have the same parameters in every cluster
    may_share: bool = False  # whether BIC may make any other node so

    def without_wider_kinds(self, layout: Layout) -> Self:
        """The part that is cheap to search, or all of it if a required arc needs a wider kind."""
        widenable = [node for node, wider in enumerate(layout.wider_kinds) if wider]
        roots = [node for node in widenable if not layout.kinds[node].takes_parents]
        if not self.may_widen or not widenable or any(self.constraints.required[node] for node in roots):
            return self
        return replace(self, constraints=self.constraints.narrowed(dict.fromkeys(roots, ())), may_widen=False)


def structure_step(source: RowSource, fit: EMResult, space: SearchSpace) -> MixtureNetwork:
    """Return the best structure found from the fit's own, with its parameters."""
    current = fit.network.structure
    own = ExpectedBic(source, fit, space)
    score = OwnOrSharedBic(own, ExpectedBic(source, fit, space, pooled=True), space)
    graph = search(score, own.shortlisted(), _STRATEGY, start=current.graph)
    shared = frozenset(node for node, parents in enumerate(graph) if score.prefers_shared(node, parents))
    scores = [score.pooled if node in shared else own for node in range(len(graph))]
    widened = frozenset(
        node for node, parents in enumerate(graph) if scores[node].prefers_wider(node, parents)
    )
    structure = Structure(current.layout, graph, widened, shared)
    parameters = estimate_parameters(structure, fit.expectation.sums.moments)
    pooled = parameters.of_clusters(np.array([0]))
    for kind, node in zip(structure.kinds, structure.nodes, strict=True):
        scores[node.index].scorer(kind).write_fit(node, pooled if node.index in shared else parameters)
        if node.index in shared:
            parameters.copy_node(node, pooled)
    return MixtureNetwork(structure, fit.expectation.shares, parameters, fit.expectation.best_chain)


@dataclass(frozen=True, eq=False)
class OwnOrSharedBic:
    """Scores a node with parameters for each cluster, or with one set for all, as the space allows."""

    own: "ExpectedBic"
    pooled: "ExpectedBic"
    space: SearchSpace

    def local(self, node: int, parent_sets: Sequence[Parents]) -> np.ndarray:
        if node in self.space.shared:
            return self.pooled.local(node, parent_sets)
        scores = self.own.local(node, parent_sets)
        return np.maximum(scores, self.pooled.local(node, parent_sets)) if self._may_choose else scores

    def prefers_shared(self, node: int, parents: Parents) -> bool:
        if node in self.space.shared or not self._may_choose:
            return node in self.space.shared
        return bool(self.pooled.local(node, [parents])[0] > self.own.local(node, [parents])[0])

    @property
    def _may_choose(self) -> bool:
        return self.space.may_share and self.own.n_clusters > 1


class ExpectedBic:
    """A node's share of 2Q - parameters × log(rows). Q is the expected complete-data log-likelihood."""

    def __init__(self, source: RowSource, fit: EMResult, space: SearchSpace, pooled: bool = False) -> None:
        """If `pooled`, all rows count as one cluster."""
        network, counts, moments = fit.network, fit.expectation.counts, fit.expectation.mean_moments
        parameters = network.parameters
        if pooled:
            moments = np.average(moments, axis=0, weights=counts, keepdims=True)
            counts, parameters = (
                counts.sum(keepdims=True),
                parameters.of_clusters(counts.argmax(keepdims=True)),
            )
        self.n_clusters = len(counts)

        def make_sample() -> WeightedPoints:
            sample = source.sample.weighted_points(network)
            return replace(sample, spans=np.array([[0, len(sample.points)]])) if pooled else sample

        self._structure, self._layout, self._space = network.structure, network.layout, space
        self._log_rows = math.log(source.total_weight)
        self._penalty = self.n_clusters * self._log_rows
        fewest = counts.min()
        self._most_coefficients = min(fewest - 2, fewest / max(space.rows_per_coefficient, 1e-9))
        self._data = SearchData(
            network.layout,
            counts,
            moments,
            parameters,
            nodes_by_kind={kind.name: batch.nodes for kind, batch in network.structure.batches},
            make_sample=make_sample,
            sample_scale=source.total_weight / source.sample.total_weight,
        )
        self._scorers: dict[str, ParentScorer] = {}

    def scorer(self, kind: NodeKind) -> ParentScorer:
        if kind.name not in self._scorers:
            self._scorers[kind.name] = kind.scorer(self._data)
        return self._scorers[kind.name]

    def local(self, node: int, parent_sets: Sequence[Parents]) -> np.ndarray:
        batch = NodeBatch.of(self._layout, [node] * len(parent_sets), parent_sets)
        held = self._structure.graph[node]
        gains_no_parent = np.array([parents <= held for parents in parent_sets], dtype=bool)
        allowed = gains_no_parent | (batch.n_coefficients <= self._most_coefficients)
        batch = batch.select(allowed)
        scores = np.full(len(parent_sets), -np.inf)
        # A node takes its better kind, or an arc would be rewarded for changing the density's shape.
        for kind in self._kinds_open_to(node):
            scores[allowed] = np.maximum(scores[allowed], self._scores(kind, batch))
        return scores

    def prefers_wider(self, node: int, parents: Parents) -> bool:
        """Whether the node, with these parents, should be of its wider kind."""
        wider = self._layout.wider_kinds[node]
        if wider is None or not self._space.may_widen:
            return False
        # Chance alone must not displace the plain kind, so the wider one has to win by a margin.
        margin = 0 if self._structure.kinds[node] == wider else self._data.sample_scale * self._log_rows
        batch = NodeBatch.of(self._layout, [node], [parents])
        return bool(self._scores(wider, batch)[0] > self._scores(self._layout.kinds[node], batch)[0] + margin)

    def shortlisted(self) -> Constraints:
        """Where a node is costly to fit, allow only the new parents that best predict it linearly."""
        constraints, structure = self._space.constraints, self._structure
        candidates = {}
        for node, held in enumerate(structure.graph):
            if not any(kind.iterative and not kind.scored_quickly for kind in self._kinds_open_to(node)):
                continue
            others = [other for other in constraints.optional(node) if other not in held]
            if len(others) <= _CANDIDATES + _REVERSALS:
                continue
            ranked = self._ranked_as_parents(node, others)
            free = [other for other in ranked if not structure.ancestry[other, node]]
            children = [other for other in ranked if structure.arcs[other, node]]
            candidates[node] = [*held, *free[:_CANDIDATES], *children[:_REVERSALS]]
        return constraints.narrowed(candidates)

    def _kinds_open_to(self, node: int) -> list[NodeKind]:
        plain, wider = self._layout.kinds[node], self._layout.wider_kinds[node]
        return [plain, wider] if wider and self._space.may_widen else [plain]

    def _scores(self, kind: NodeKind, batch: NodeBatch) -> np.ndarray:
        scores: np.ndarray = 2 * self.scorer(kind).log_likelihoods(batch) - self._penalty * kind.n_parameters(
            batch
        )
        return scores

    def _ranked_as_parents(self, node: int, others: list[int]) -> list[int]:
        """Sort other nodes by the BIC of a linear regression of the node's slots with each added."""
        held = self._structure.graph[node]
        designs, sizes = self._layout.designs([held | {other} for other in others])
        unexplained = np.zeros((len(self._data.counts), len(others)))
        for slot in self._layout.slots_of[node]:
            _, residuals = regress(self._data.moments, np.full(len(others), slot), designs, sizes)
            unexplained += residuals
        cost = self._data.counts @ np.log(unexplained + RIDGE) + self._penalty * sizes
        return [others[position] for position in np.argsort(cost, kind="stable")]
