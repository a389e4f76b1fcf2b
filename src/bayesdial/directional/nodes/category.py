"""The category node: a table of its levels' probabilities, with a row for each state of its parents.

Its parents are categories too. Its slots are indicators of every level but the first, and its extras are the
table, in which the last parent varies fastest. It has no use for coefficients or a precision.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from bayesdial.directional.nodes.interface import DesignTerm, NodeKind, ParameterRow
from bayesdial.directional.nodes.layout import Column, MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData
from bayesdial.directional.nodes.slots import spread_states
from bayesdial.errors import DataError

_PRIOR_ROWS = 0.5  # added to each row of a table, and shared among its levels
_MOST_CELLS = 20_000


class CategoryKind(NodeKind):
    name = "category"
    circular = False
    iterative = True
    scored_quickly = True

    def suits(self, column: Column) -> bool:
        levels = column.levels
        are_text = all(isinstance(level, str) for level in levels)
        are_numbers = all(isinstance(level, int | float) and math.isfinite(level) for level in levels)
        is_plain = column.bounds is None and not column.masses
        return (are_text or are_numbers) and len(set(levels)) == len(levels) > 1 and is_plain

    def accepts_parent(self, kind: NodeKind) -> bool:
        return isinstance(kind, CategoryKind)

    def in_range(self, column: Column, values: np.ndarray) -> np.ndarray:
        return np.isin(values, column.level_values)

    def scaled(self, column: Column, mean: float, deviation: float) -> Column:
        return replace(column, centre=0.0, scale=1.0, step=0.0)

    def terms(self, column: Column) -> list[DesignTerm]:
        return [DesignTerm(f"{column.name} = {level}") for level in column.levels[1:]]

    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        indicators = values[:, None] == column.level_values
        return np.where(indicators.any(axis=1)[:, None], indicators[:, 1:], np.nan)

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        """A mean of slots gives the commonest level."""
        values: np.ndarray = column.level_values[_with_first_level(slots).argmax(axis=1)]
        return values

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        return 0.0

    def spread(self, column: Column, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """The share of the rows that are not at the commonest level."""
        others: np.ndarray = np.maximum(1 - _with_first_level(means).max(axis=1), 0)
        return others

    def log_density(self, local: LocalParameters, design: np.ndarray, own: np.ndarray) -> np.ndarray:
        densities: np.ndarray = np.log(_table(local))[_parent_states(local.node, design), _levels(own)]
        return densities

    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        thresholds = _table(local).cumsum(axis=1)[_parent_states(local.node, design), :-1]
        return _slots(local.node, (rng.random((len(design), 1)) >= thresholds).sum(axis=1))

    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        levels, log_chances = spread_states(_table(local), _parent_states(local.node, design), normals[:, 0])
        return _slots(local.node, levels), log_chances

    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        shapes = map(_table_shape, batch.nodes)
        return np.array([states * (levels - 1) for states, levels in shapes], dtype=float)

    def n_extras(self, node: MixtureNode) -> int:
        cells = math.prod(_table_shape(node))
        if cells > _MOST_CELLS:
            raise DataError(
                f"The category {node.column.name!r} and its parents have {cells:,} combinations of levels, "
                f"and the limit is {_MOST_CELLS:,}. Require fewer arcs into it."
            )
        return cells

    def statistic_shapes(self, batch: NodeBatch) -> tuple[tuple[int, ...], ...]:
        return ((max(map(self.n_extras, batch.nodes)),),)

    def statistics(
        self, local: LocalParameters, design: np.ndarray, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The weight of the rows in each cell of the table."""
        return (np.bincount(_cells(local.node, design, own), weights, self.n_extras(local.node)),)

    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        """The same probabilities whatever the parents' levels, and none so small that EM cannot raise it."""
        for node in batch.nodes:
            shares = np.maximum(_with_first_level(moments[:, 0, node.slots]), 1e-3)
            shares /= shares.sum(axis=1, keepdims=True)
            _write(node, np.tile(shares, _table_shape(node)[0]), out)

    def improve(
        self,
        batch: NodeBatch,
        moment_sums: np.ndarray,
        statistics: tuple[np.ndarray, ...],
        step_share: float,
        out: NetworkParameters,
    ) -> None:
        for position, node in enumerate(batch.nodes):
            cells, shape = self.n_extras(node), (-1, *_table_shape(node))
            counts = statistics[0][:, position, :cells].reshape(shape)
            current, smoothed = out.extras[:, node.index, :cells].reshape(shape), _smoothed(counts)
            # Smoothing costs some likelihood, so a row of the table stays unless the new one fits better.
            gains = (counts * np.log(smoothed / current)).sum(axis=2, keepdims=True)
            _write(node, np.where(gains >= 0, smoothed, current), out)

    def scorer(self, data: SearchData) -> ParentScorer:
        return CategoryScorer(data)

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        parents = _parent_columns(local.node)
        states = product(*([f"{parent.name} = {level}" for level in parent.levels] for parent in parents))
        for state, probabilities in zip(states, _table(local), strict=True):
            given = f" | {', '.join(state)}" if state else ""
            for level, probability in zip(local.node.column.levels, probabilities, strict=True):
                yield "probability", f"{level}{given}", probability

    def is_possible(self, local: LocalParameters) -> bool:
        table = _table(local)
        return bool((table > 0).all() and np.allclose(table.sum(axis=1), 1))


class CategoryScorer(ParentScorer):
    """Counts the rows of the sample."""

    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        return np.array([self._log_likelihood(node) for node in batch.nodes])

    def write_fit(self, node: MixtureNode, out: NetworkParameters) -> None:
        _write(node, _smoothed(self._counts(node)), out)

    def _log_likelihood(self, node: MixtureNode) -> float:
        n_states, n_levels = _table_shape(node)
        if n_states * n_levels > _MOST_CELLS:
            return -math.inf
        counts, scale = self._counts(node), self.data.sample_scale
        # Scaling a sample up also scales up what a parameter gains by chance, half a unit each.
        chance = (scale - 1) * len(counts) * n_states * (n_levels - 1) / 2
        return float(scale * (counts * np.log(_smoothed(counts))).sum() - chance)

    def _counts(self, node: MixtureNode) -> np.ndarray:
        """Return (clusters, parent states, levels)."""
        sample, shape = self.data.sample, _table_shape(node)
        cells = _cells(node, sample.points[:, node.design], sample.points[:, node.slots])
        counts = [np.bincount(cells[a:b], sample.weights[a:b], math.prod(shape)) for a, b in sample.spans]
        return np.reshape(counts, (-1, *shape))


def _parent_columns(node: MixtureNode) -> list[Column]:
    return [node.layout.columns[parent] for parent in sorted(node.parents)]


def _table_shape(node: MixtureNode) -> tuple[int, int]:
    return math.prod(len(parent.levels) for parent in _parent_columns(node)), len(node.column.levels)


def _table(local: LocalParameters) -> np.ndarray:
    shape = _table_shape(local.node)
    return local.extras[: math.prod(shape)].reshape(shape)


def _write(node: MixtureNode, tables: np.ndarray, out: NetworkParameters) -> None:
    """Put each cluster's table in `out`. `tables` is (clusters, ...)."""
    flat = tables.reshape(len(tables), -1)
    out.extras[:, node.index, : flat.shape[1]] = flat


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """Turn (..., levels) counts into probabilities."""
    totals = counts.sum(axis=-1, keepdims=True) + _PRIOR_ROWS
    probabilities: np.ndarray = (counts + _PRIOR_ROWS / counts.shape[-1]) / totals
    return probabilities


def _with_first_level(slots: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - slots.sum(axis=1), slots])


def _slots(node: MixtureNode, levels: np.ndarray) -> np.ndarray:
    slots: np.ndarray = np.eye(len(node.column.levels))[levels, 1:]
    return slots


def _levels(own: np.ndarray) -> np.ndarray:
    """Return the (...) positions among the levels, of (..., slots) indicators."""
    levels: np.ndarray = (own @ np.arange(1.0, own.shape[-1] + 1)).astype(np.int64)
    return levels


def _parent_states(node: MixtureNode, design: np.ndarray) -> np.ndarray:
    """Return the (...) rows of the table, for (..., design) values."""
    places = np.zeros(1)  # what each slot of the design adds to the row's number
    for parent in _parent_columns(node):
        places = np.concatenate([places * len(parent.levels), np.arange(1, len(parent.levels))])
    states: np.ndarray = (design @ places).astype(np.int64)
    return states


def _cells(node: MixtureNode, design: np.ndarray, own: np.ndarray) -> np.ndarray:
    cells: np.ndarray = _parent_states(node, design) * len(node.column.levels) + _levels(own)
    return cells
