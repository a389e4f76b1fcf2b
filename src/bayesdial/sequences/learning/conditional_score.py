"""The conditional log-likelihood of the labels, as a score of the whole graph."""

import math
from functools import lru_cache

from bayesdial.graphs.dag import Graph, Parents
from bayesdial.graphs.elimination import Factor, Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.requests import Family, FirstStates
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.scores import free_rates
from bayesdial.sequences.model import network

_CACHED_CELLS = 2**26


class ConditionalScore:
    """Σ log P(true labels | sequence), less log(sequences)/2 for each parameter if `penalised`."""

    def __init__(self, task: LearningProblem, penalised: bool) -> None:
        self._task, self._cases = task, Cases(task.sample(), task.schema.sizes)
        self._weights = self._cases.data.weights_or_ones
        self._cost = math.log(max(1, self._weights.sum())) / 2 if penalised else 0.0
        # A move changes one factor, so the others come from here. A factor has some 30 cells a case.
        self._factor = lru_cache(maxsize=max(64, _CACHED_CELLS // (30 * len(self._cases))))(self._new_factor)

    def __call__(self, graph: Graph) -> float:
        schema = self._task.schema
        if not all(self._task.fits(node, parents) for node, parents in enumerate(graph)):
            return -math.inf
        factors = [
            self._factor(node, parents)
            for node, parents in enumerate(graph)
            if node in schema.label_nodes or schema.label_scope(parents)
        ]
        posterior = Product(factors, schema.label_sizes, len(self._cases))
        fit = (self._weights * posterior.log_probability(self._cases.data.labels)).sum()
        parameters = sum(self._free_parameters(node, parents) for node, parents in enumerate(graph))
        return float(fit) - self._cost * parameters

    def _free_parameters(self, node: int, parents: Parents) -> int:
        schema = self._task.schema
        if node in schema.label_nodes:
            return schema.configurations(parents) * (schema.sizes[node] - 1)
        return schema.configurations(parents) * free_rates(self._task.source.get(Family(node, Parents())))

    def _new_factor(self, node: int, parents: Parents) -> Factor:
        """What one node says about the labels of each sequence in the sample."""
        task, schema, cases = self._task, self._task.schema, self._cases
        labels = network.label_parents(schema, parents)
        table = task.prior.table(task.source.get(FirstStates(node, labels)))
        if node in schema.label_nodes:
            return network.label_factor(schema, node, parents, table)
        rates = task.prior.rates(task.source.get(Family(node, parents)))
        values = network.moves_likelihood(
            schema, parents, rates, cases.statistics(node, sorted(parents - labels))
        )
        moves = network.case_factor(schema, parents, values)
        if not task.initial_state:
            return moves
        start = network.start_factor(schema, parents, table, cases.data.first_states(node))
        return Factor(moves.scope, moves.table + start.table)
