"""EM for types of sequence: one label that is never known, and whose number of states may change."""

from dataclasses import dataclass, replace

import numpy as np

from bayesdial.em.alternation import AlternatingEM
from bayesdial.em.partitions import k_means
from bayesdial.graphs.dag import Graph
from bayesdial.graphs.elimination import Factor, Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.hidden.label_em import LabelEM, LabelFit
from bayesdial.sequences.hidden.objective import ExpectedBIC, PooledPrior
from bayesdial.sequences.hidden.parts import LabelBeliefs
from bayesdial.sequences.model.network import SequenceNetwork, safe_log
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema

# One sequence alone is no type.
_FEWEST_MEMBERS = 1.5
# The share of a sequence that a start spreads over all types.
_SOFTNESS = 0.05
_MOST_SUMMARIES, _MOST_AXES = 1024, 10


@dataclass(frozen=True, eq=False)
class TypesEM(LabelEM, AlternatingEM[SequenceNetwork, LabelFit]):
    """`places` [sequence, axis] puts similar sequences near each other, for the starts."""

    label: str
    places: np.ndarray

    def start(self, n_clusters: int, rng: np.random.Generator) -> SequenceNetwork:
        # The first few axes hold the differences between a few types, and the rest mostly noise.
        rows = np.column_stack([np.ones(len(self.places)), self.places[:, : n_clusters + 1]])
        chosen = k_means(rows, self.part.weights, n_clusters, rng) == np.arange(n_clusters)[:, None]
        return self._opened((1 - _SOFTNESS) * chosen + _SOFTNESS / n_clusters, self.constraints.required)

    def split(self, fit: LabelFit, cluster: int) -> SequenceNetwork:
        """Cut a type in two across its longest axis."""
        memberships = self.memberships(fit)
        own = memberships[cluster]
        side = np.where(_principal_places(self.places, own * self.part.weights)[:, 0] > 0, 1.0, 0.0)
        moved = own * ((1 - _SOFTNESS) * side + _SOFTNESS / 2)
        memberships[cluster] = own - moved
        return self._opened(np.vstack([memberships, moved]), fit.network.graph)

    def without(self, fit: LabelFit, cluster: int) -> SequenceNetwork:
        return with_types(fit.network, np.delete(np.arange(fit.n_clusters), cluster))

    def expect(self, model: SequenceNetwork) -> LabelFit:
        fit = super().expect(model)
        if fit.n_clusters > 1 and fit.shares.min() * fit.total_weight < _FEWEST_MEMBERS:
            # One at a time, because its sequences may be enough to save another.
            return self.expect(self.without(fit, int(fit.shares.argmin())))
        return fit

    def best_graph(self, score: ExpectedBIC, graph: Graph) -> Graph:
        """Types that drive nothing are all the same, so they keep the child that costs least."""
        best, (label,) = list(super().best_graph(score, graph)), score.schema.label_nodes
        children = [node for node, parents in enumerate(graph) if label in parents]
        if score.schema.sizes[label] > 1 and children and not any(label in parents for parents in best):
            gains = [np.diff(score.local(node, [best[node], graph[node]]))[0] for node in children]
            kept = children[int(np.argmax(gains))]
            best[kept] = graph[kept]
        return tuple(best)

    def memberships(self, fit: LabelFit) -> np.ndarray:
        """[type, sequence]."""
        return self.beliefs(fit).posterior.marginals([(0,)])[0]

    def _opened(self, memberships: np.ndarray, graph: Graph) -> SequenceNetwork:
        """The network of these memberships [type, sequence], with the type a parent of every feature."""
        schema = types_schema(self.part.features, self.label, len(memberships))
        posterior = Product([Factor((0,), safe_log(memberships))], schema.label_sizes, memberships.shape[1])
        if len(memberships) > 1:
            graph = self.with_all_labels(schema, graph)
        return self.estimated(LabelBeliefs(self.part, schema, posterior, self.part.weights), graph)


def types_schema(schema: Schema, label: str, n_types: int) -> Schema:
    return Schema(schema.features, (StateEncoding(label, tuple(range(n_types))),))


def with_types(network: SequenceNetwork, chosen: np.ndarray) -> SequenceNetwork:
    """The network of some of the types, numbered in the order that they are `chosen` in."""
    schema, (label,) = network.schema, network.schema.label_nodes

    def selected(node: int, values: np.ndarray) -> np.ndarray:
        if label not in network.graph[node]:
            return values
        cell = values.shape[1:]
        return values.reshape(-1, schema.sizes[label], *cell)[:, chosen].reshape(-1, *cell)

    shares = network.tables[label][:, chosen]
    return replace(
        network,
        schema=types_schema(schema, schema.names[label], len(chosen)),
        rates=tuple(selected(node, own) for node, own in enumerate(network.rates)),
        tables=(
            *(selected(node, own) for node, own in enumerate(network.tables[:label])),
            shares / shares.sum(),
        ),
    )


def places_of(cases: Cases, prior: PooledPrior, weights: np.ndarray) -> np.ndarray:
    """Coordinates [sequence, axis], from how far each sequence's jumps are from what the pooled rates expect.

    Plain counts would sort the sequences by their length.
    """
    most, columns = max(2, _MOST_SUMMARIES // (2 * len(prior.jumps))), []
    for node, pooled in enumerate(prior.pooled.moves):
        own, size = cases.statistics(node), cases.sizes[node]
        common = np.argsort(-pooled.jumps.ravel(), kind="stable")[:most]
        expected = own.time[:, common // size].toarray() * prior.rates(node, pooled).ravel()[common]
        # Square roots give counts of any size about the same variance.
        columns.append(2 * (np.sqrt(own.jumps[:, common].toarray() + 0.375) - np.sqrt(expected + 0.375)))
        if prior.initial_state:
            common = np.argsort(-prior.firsts[node], kind="stable")[:most]
            columns.append(cases.data.first_states(node)[:, None] == common)
    return _principal_places(np.hstack(columns), weights)[:, :_MOST_AXES]


def _principal_places(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Turn coordinates [sequence, axis] about their weighted mean, so that the longest axes come first."""
    centred = places - np.average(places, axis=0, weights=weights)
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, ::-1]
    return np.asarray(centred @ axes)
