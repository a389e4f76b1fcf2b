"""Exact inference by variable elimination, for many cases at once.

A case is one question, such as the labels of one sequence. A factor is a table of logarithms, and its
scope is the variables that it depends on. The table has one axis for each of those, in rising order,
and a last axis of cases. That axis has length 1 if the factor is the same for all cases.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bayesdial.errors import DataError

# Stands for log 0. Unlike -inf it can be subtracted from itself.
IMPOSSIBLE = -1e30
LARGEST_TABLE = 2**24
_CELLS_AT_ONCE = 2**22

Scope = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Factor:
    scope: Scope
    table: np.ndarray

    def at(self, values: np.ndarray) -> np.ndarray:
        """Return the factor's entry for each case, given `values` (cases, variables)."""
        if self.table.shape[-1] > 1:
            cases: np.ndarray | int = np.arange(len(values))
        else:
            cases = 0 if self.scope else np.zeros(len(values), int)
        states = [values[:, variable] for variable in self.scope]
        entries: np.ndarray = self.table[(*states, cases)]
        return entries

    def scaled(self, weight: float) -> "Factor":
        """Raise the factor to the power `weight`."""
        return Factor(self.scope, self.table * weight)

    def over(self, other: "Factor") -> "Factor":
        """Divide by a factor whose scope lies within this one's."""
        return Factor(self.scope, self.table - other.spread(self.scope))

    def spread(self, scope: Scope) -> np.ndarray:
        """The table, ready to broadcast over a larger scope."""
        return self.table[_new_axes(self.scope, scope)]


def merged(factors: Sequence[Factor]) -> list[Factor]:
    """The same product, with one factor for each scope."""
    tables: dict[Scope, np.ndarray] = {}
    for factor in factors:
        tables[factor.scope] = tables.get(factor.scope, 0.0) + factor.table
    return [Factor(scope, table) for scope, table in tables.items()]


@lru_cache(4096)
def _new_axes(own: Scope, larger: Scope) -> tuple[slice | None, ...]:
    return tuple(slice(None) if variable in own else None for variable in larger)


@dataclass(frozen=True)
class _Bucket:
    """One step: add up some factors and the messages of earlier steps, and eliminate one variable.

    The step's own message is what is left: a factor over the rest of its scope.
    """

    variable: int
    scope: Scope
    shape: tuple[int, ...]
    factors: list[int]
    messages: list[int]

    @cached_property
    def axis(self) -> int:
        return self.scope.index(self.variable)

    @cached_property
    def rest(self) -> Scope:
        return tuple(v for v in self.scope if v != self.variable)


class Product:
    """The distribution that is proportional to a product of factors, for each of `cases` cases.

    Variables that share no factor never share a table, so the cost follows the connected components.
    """

    def __init__(self, factors: Sequence[Factor], sizes: Sequence[int], cases: int) -> None:
        self.factors, self.sizes, self.cases = list(factors), list(sizes), cases
        self._buckets = _plan(tuple(factor.scope for factor in factors), tuple(sizes))
        self._last_sum: tuple[slice, np.ndarray, list[np.ndarray]] | None = None

    def times(self, *more: Factor) -> "Product":
        return Product([*self.factors, *more], self.sizes, self.cases)

    def log_weight(self, values: np.ndarray) -> np.ndarray:
        """The unnormalised log-probability (cases,) of `values` (cases, variables)."""
        return sum((factor.at(values) for factor in self.factors), np.zeros(self.cases))

    def log_total(self) -> np.ndarray:
        """The logarithm of the sum over all combinations."""
        return np.concatenate([self._summed_out(chunk)[0] for chunk in self._chunks])

    def log_probability(self, values: np.ndarray) -> np.ndarray:
        """The log-probability (cases,) of `values` (cases, variables)."""
        log_probability: np.ndarray = self.log_weight(values) - self.log_total()
        return np.asarray(np.minimum(log_probability, 0.0))

    def sum_of_squares(self) -> np.ndarray:
        """The sum of squared probabilities over all combinations."""
        squared = Product([factor.scaled(2.0) for factor in self.factors], self.sizes, self.cases)
        sums: np.ndarray = np.exp(squared.log_total() - 2 * self.log_total())
        return sums

    def best(self) -> np.ndarray:
        """The most probable values, (cases, variables)."""
        values = np.zeros((self.cases, len(self.sizes)), np.intp)
        for chunk in self._chunks:
            _, choices = self._eliminate(chunk, maximise=True)
            for bucket, choice in zip(self._buckets[::-1], choices[::-1], strict=True):
                values[chunk, bucket.variable] = Factor(bucket.rest, choice).at(values[chunk])
        return values

    def best_other_than(self, values: np.ndarray) -> np.ndarray:
        """The most probable values that differ from `values` (cases, variables) in at least one variable."""
        rivals = []
        for variable, size in enumerate(self.sizes):
            if size > 1:
                taken = np.arange(size)[:, None] == values[:, variable]
                rivals.append(self.times(Factor((variable,), np.where(taken, IMPOSSIBLE, 0.0))).best())
        if not rivals:
            return values
        # Where a variable cannot differ, its search may return `values` themselves, which must not win.
        weights = [
            np.where((rival == values).all(axis=1), -np.inf, self.log_weight(rival)) for rival in rivals
        ]
        winner = np.argmax(weights, axis=0)
        best: np.ndarray = np.array(rivals)[winner, np.arange(self.cases)]
        return best

    def marginals(self, scopes: Sequence[Scope]) -> list[np.ndarray]:
        """Return a table of probabilities (states of each variable..., cases) for each scope.

        A scope must be one variable, or lie within the scope of one factor.
        """
        homes = _homes(tuple(scopes), tuple(bucket.scope for bucket in self._buckets))
        tables = [np.empty((*(self.sizes[v] for v in scope), self.cases)) for scope in scopes]
        for chunk in self._chunks:
            beliefs = list(self._summed_out(chunk)[1])
            # Each step left P(variable | rest); a later step holds P(rest).
            for step, bucket in reversed(list(enumerate(self._buckets))):
                for source in bucket.messages:
                    earlier = self._buckets[source]
                    of_rest = _summed(beliefs[step], bucket.scope, earlier.rest)
                    beliefs[source] = beliefs[source] * of_rest[_new_axes(earlier.rest, earlier.scope)]
            for table, scope, home in zip(tables, scopes, homes, strict=True):
                table[..., chunk] = _summed(beliefs[home], self._buckets[home].scope, scope)
        return tables

    @cached_property
    def _chunks(self) -> list[slice]:
        """Split the cases so that the tables of one chunk fit in memory."""
        cells = sum(math.prod(bucket.shape) for bucket in self._buckets)
        step = max(1, _CELLS_AT_ONCE // max(1, cells))
        return [slice(start, min(start + step, self.cases)) for start in range(0, max(1, self.cases), step)]

    def _summed_out(self, chunk: slice) -> tuple[np.ndarray, list[np.ndarray]]:
        """`_eliminate` by sums. The total and the marginals both need it, so the last is kept."""
        last = self._last_sum
        if last is None or last[0] != chunk:
            last = self._last_sum = chunk, *self._eliminate(chunk, maximise=False)
        return last[1:]

    def _eliminate(self, chunk: slice, maximise: bool) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the log total or maximum, and each step's conditional table or best choices."""

        def sliced(factor: Factor) -> Factor:
            is_whole = factor.table.shape[-1] in (1, cases)
            return factor if is_whole else Factor(factor.scope, factor.table[..., chunk])

        cases = chunk.stop - chunk.start
        messages: list[Factor] = []
        records = []
        for bucket in self._buckets:
            joint = np.zeros((*bucket.shape, cases))
            inputs = [sliced(self.factors[i]) for i in bucket.factors] + [
                messages[i] for i in bucket.messages
            ]
            for factor in inputs:
                joint += factor.spread(bucket.scope)
            message = np.maximum.reduce(joint, bucket.axis, keepdims=True)
            if maximise:
                records.append(joint.argmax(bucket.axis))
            else:
                joint -= message
                weights = np.exp(joint, out=joint)
                total = np.add.reduce(weights, bucket.axis, keepdims=True)
                records.append(np.divide(weights, total, out=weights))
                message += np.log(total)
            messages.append(Factor(bucket.rest, message.squeeze(bucket.axis)))
        # What depends on no variable any more makes up the result.
        constants = [sliced(factor).table for factor in self.factors if not factor.scope]
        constants += [message.table for message in messages if not message.scope]
        return sum(constants, np.zeros(cases)), records


def _summed(table: np.ndarray, scope: Scope, kept: Scope) -> np.ndarray:
    """Sum a table (states of each variable of `scope`..., cases) over the variables that are not kept."""
    axes = tuple(axis for axis, variable in enumerate(scope) if variable not in kept)
    return np.add.reduce(table, axes) if axes else table


@lru_cache(256)
def _homes(scopes: tuple[Scope, ...], of_buckets: tuple[Scope, ...]) -> list[int]:
    """For each scope, the first bucket that holds it."""
    return [next(i for i, own in enumerate(of_buckets) if set(scope) <= set(own)) for scope in scopes]


@lru_cache(256)
def _plan(scopes: tuple[Scope, ...], sizes: tuple[int, ...]) -> list[_Bucket]:
    """Order the steps greedily: next is the variable whose table is smallest."""
    linked = {v: {v}.union(*(scope for scope in scopes if v in scope)) for v in range(len(sizes))}
    factors = dict(enumerate(scopes))
    messages: dict[int, Scope] = {}
    buckets: list[_Bucket] = []
    while linked:
        cells, variable = min((math.prod(sizes[u] for u in scope), v) for v, scope in linked.items())
        scope = linked.pop(variable)
        if cells > LARGEST_TABLE:
            raise DataError(
                f"Exact prediction needs {cells:,} cells over {len(scope)} linked labels; the limit "
                f"is {LARGEST_TABLE:,}. Fit again with a lower max_parents or max_component."
            )
        for other in scope - {variable}:
            linked[other] = (linked[other] | scope) - {variable}
        ordered = tuple(sorted(scope))
        shape = tuple(sizes[member] for member in ordered)
        bucket = _Bucket(
            variable, ordered, shape, _pop_with(factors, variable), _pop_with(messages, variable)
        )
        messages[len(buckets)] = bucket.rest
        buckets.append(bucket)
    return buckets


def _pop_with(pool: dict[int, Scope], variable: int) -> list[int]:
    """Remove the scopes that hold `variable` from the pool, and return their keys."""
    taken = [key for key, scope in pool.items() if variable in scope]
    for key in taken:
        del pool[key]
    return taken
