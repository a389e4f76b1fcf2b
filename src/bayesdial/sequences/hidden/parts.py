"""The E-step: beliefs about the labels of some sequences, and the statistics that they lead one to expect."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np

from bayesdial.graphs.dag import Graph, Parents
from bayesdial.graphs.elimination import Factor, Product
from bayesdial.runtime.threads import checkpoint
from bayesdial.sequences.counting.cases import Cases, PieceStatistics
from bayesdial.sequences.counting.changes import ChangeLists, change_lists
from bayesdial.sequences.counting.counters import count_blocks
from bayesdial.sequences.counting.requests import Family, FamilyStatistics, FirstStates, Request
from bayesdial.sequences.counting.source import StatisticsSource
from bayesdial.sequences.data.container import Sequences, offsets_of
from bayesdial.sequences.inference.posterior import Predictor, known_factor
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import UNKNOWN, EncodedSequences, Schema

# The families of each feature whose statistics by sequence are kept from one E-step to the next.
_KEPT_FAMILIES = 4
# The sets of labels whose weighted change lists a structure search keeps.
_KEPT_SCOPES = 2


class RecurringCases(Cases):
    """Whole sequences that are scored again and again, and so keep their statistics."""

    def __init__(self, data: EncodedSequences, sizes: Sequence[int]) -> None:
        super().__init__(data, sizes)
        self._kept = lru_cache(_KEPT_FAMILIES * len(sizes))(self._summed)

    def statistics(self, node: int, feature_parents: Sequence[int] = ()) -> PieceStatistics:
        return self._kept(node, tuple(feature_parents))

    def _summed(self, node: int, feature_parents: tuple[int, ...]) -> PieceStatistics:
        statistics = super().statistics(node, feature_parents)
        statistics.jumps.sum_duplicates()
        statistics.time.sum_duplicates()
        return statistics


class HiddenPart:
    """Some sequences in memory, ready to be scored and counted under any labels.

    Attributes:
        known: Label states [sequence, label], or UNKNOWN. None if no label is known.
        weights: How many times each sequence counts [sequence].
    """

    def __init__(
        self,
        sequences: Sequences,
        schema: Schema,
        known: np.ndarray | None,
        weights: np.ndarray | None,
        n_jobs: int | None = None,
    ) -> None:
        self.features = Schema(schema.features)
        data = self.features.encode(sequences, n_jobs=n_jobs)
        self.known, self.weights = known, np.ones(len(data)) if weights is None else weights
        self.cases = RecurringCases(data, self.features.sizes)
        self._blocks = list(change_lists(data, self.features.sizes, n_jobs))
        self._borders = offsets_of(np.array([len(block.steps) for block in self._blocks]))[1:-1]

    def blocks(self, weights: np.ndarray) -> list[ChangeLists]:
        """The features' change lists under these weights [sequence]."""
        pairs = zip(self._blocks, np.split(weights, self._borders), strict=True)
        return [block.weighted(own) for block, own in pairs]

    def beliefs(self, network: SequenceNetwork, initial_state: bool) -> "LabelBeliefs":
        """The classifier's posterior, given the labels that are known."""
        checkpoint()
        posterior = Predictor(network, initial_state, None).posterior(self.cases, self.known)
        return LabelBeliefs(self, network.schema, posterior, self.weights)

    def known_labels_alone(self, schema: Schema) -> "LabelBeliefs":
        """Beliefs to start from. An unknown label may be anything, and a sequence needs one to count."""
        assert self.known is not None
        pairs = enumerate(zip(schema.label_sizes, self.known.T, strict=True))
        factors = [known_factor(label, size, states) for label, (size, states) in pairs]
        weights = self.weights * (self.known != UNKNOWN).any(axis=1)
        return LabelBeliefs(self, schema, Product(factors, schema.label_sizes, len(weights)), weights)

    def expect(
        self, network: SequenceNetwork, initial_state: bool, graph: Graph | None = None
    ) -> "LabelExpectation":
        """The E-step under a network. The counts are those of `graph`, by default the network's own."""
        beliefs, telling = self.beliefs(network, initial_state), set(network.terms(initial_state))
        likelihoods = beliefs.posterior.log_total()
        for term in network.terms(initial_state, whole=True):
            if term not in telling:
                likelihoods += network.factor(term, self.cases).table
        counts = beliefs.counts(network.graph if graph is None else graph)
        return LabelExpectation(counts, float((self.weights * likelihoods).sum()))


@dataclass(frozen=True, eq=False)
class LabelExpectation:
    """What an E-step gives. It adds up over parts."""

    counts: Counts
    log_likelihood: float

    def __add__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.log_likelihood + other.log_likelihood)


@dataclass(frozen=True, eq=False)
class LabelBeliefs:
    """A distribution over each sequence's labels, and the statistics to expect under it.

    A sequence counts once under each joint state of the labels, with that state's probability as its weight.
    """

    part: HiddenPart
    schema: Schema
    posterior: Product
    weights: np.ndarray
    _weights_of: dict[Parents, np.ndarray] = field(default_factory=dict, init=False)

    def weights_under(self, labels: Parents) -> np.ndarray:
        """How much each sequence counts [joint state of these label nodes, sequence]."""
        if not labels:
            return self.weights[None]
        if labels not in self._weights_of:
            # A flat factor changes nothing, but brings the labels together in one table.
            flat = Factor(self.schema.label_scope(labels), np.zeros((*self.schema.shape(labels), 1)))
            (table,) = self.posterior.times(flat).marginals([flat.scope])
            self._weights_of[labels] = table.reshape(-1, len(self.weights)) * self.weights
        return self._weights_of[labels]

    def counts(self, graph: Graph) -> Counts:
        """The M-step's statistics. They come from those by sequence, which the E-step needs anyway."""
        schema = self.schema
        moves = (self._moves(node, graph[node]) for node in schema.feature_nodes)
        firsts = (self.firsts(node, label_parents(schema, parents)) for node, parents in enumerate(graph))
        return Counts(tuple(moves), tuple(firsts))

    def firsts(self, node: int, labels: Parents) -> np.ndarray:
        """The sequences that begin in each state of a node [joint state of the labels, state]."""
        size = self.schema.sizes[node]
        if node in self.schema.feature_nodes:
            states = self.part.cases.data.first_states(node)
            return np.array([np.bincount(states, own, size) for own in self.weights_under(labels)])
        family = labels | {node}
        joint = self.weights_under(family).sum(axis=1).reshape(self.schema.shape(family))
        return np.asarray(np.moveaxis(joint, sorted(family).index(node), -1).reshape(-1, size))

    def source(self, allowed: Sequence[np.ndarray] = ()) -> StatisticsSource:
        """The statistics of any family, for a structure search."""
        return StatisticsSource(_ExpectedCounter(self), self.schema.sizes, 1, allowed)

    def _moves(self, node: int, parents: Parents) -> FamilyStatistics:
        labels, size = label_parents(self.schema, parents), self.schema.sizes[node]
        own, weights = self.part.cases.statistics(node, sorted(parents - labels)), self.weights_under(labels)
        jumps, time = weights @ own.jumps, weights @ own.time
        return _joined(jumps.reshape(len(weights), -1, size, size), time.reshape(len(weights), -1, size))


class _ExpectedCounter:
    """Counts a family without its labels, in change lists that are weighted for each state of them."""

    in_rounds = False

    def __init__(self, beliefs: LabelBeliefs) -> None:
        self._beliefs = beliefs
        self._lists_under = lru_cache(_KEPT_SCOPES)(self._weighted_lists)

    def count(self, requests: Sequence[Request]) -> list[Any]:
        answers: dict[Request, Any] = {}
        by_labels: dict[Parents, list[Family]] = defaultdict(list)
        for request in requests:
            if isinstance(request, Family):
                by_labels[label_parents(self._beliefs.schema, request.parents)].append(request)
            elif isinstance(request, FirstStates):
                answers[request] = self._beliefs.firsts(request.node, request.parents)
            else:
                (answers[request],) = count_blocks(self._lists_under(Parents())[0], [request])
        for labels, families in by_labels.items():
            unlabelled = [Family(node, parents - labels) for node, parents in families]
            by_state = [count_blocks(blocks, unlabelled) for blocks in self._lists_under(labels)]
            for family, *found in zip(families, *by_state, strict=True):
                answers[family] = _joined(
                    np.array([f.jumps for f in found]), np.array([f.time for f in found])
                )
        return [answers[request] for request in requests]

    def _weighted_lists(self, labels: Parents) -> list[list[ChangeLists]]:
        return [self._beliefs.part.blocks(weights) for weights in self._beliefs.weights_under(labels)]


def _joined(jumps: np.ndarray, time: np.ndarray) -> FamilyStatistics:
    """From jumps [labels' state, features' state, from, to] and time, to a table with labels fastest."""
    size = time.shape[-1]
    return FamilyStatistics(
        jumps.swapaxes(0, 1).reshape(-1, size, size), time.swapaxes(0, 1).reshape(-1, size)
    )
