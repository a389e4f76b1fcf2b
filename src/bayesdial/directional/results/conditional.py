"""The distribution of one column given any others, from a fixed set of weighted draws."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.drawn_gaps import DrawingOrder, draw_gaps, even_normals
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.errors import DataError, warn
from bayesdial.graphs.dag import node_index
from bayesdial.runtime.threads import checkpoint
from bayesdial.tables.table import Table

_DRAWS = 1 << 13  # in each cluster
_FEWEST_EFFECTIVE_DRAWS = 100


@dataclass(frozen=True, eq=False)
class ConditionalQuery:
    """One column of a model, to be described given rows of the others."""

    encoding: TableEncoding
    network: MixtureNetwork
    drawing_network: MixtureNetwork  # the same with no rounding floors
    target: int
    rounded: bool  # whether the quantiles are those of values as they are recorded

    def table(self, given: Any, quantiles: Iterable[float] | float) -> pl.DataFrame:
        """Return a row for each row of `given`: a mean and quantiles, or each level's probability."""
        column, shares = self.encoding.columns[self.target], _checked_quantiles(quantiles)
        names = [str(level) for level in column.levels] or ["mean", *(f"q{share:.12g}" for share in shares)]
        values = self._given_values(given)
        distinct, which = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)
        answers, doubtful = np.full((len(distinct), len(names)), np.nan), np.zeros(len(distinct), bool)
        for position, own in enumerate(np.where(np.isinf(distinct), np.nan, distinct)):
            checkpoint()
            # In a calm there is no direction to describe.
            if column.calm is None or own[self.encoding.names.index(column.calm)] != 0:
                slots, weights = self._draws(self.encoding.encode(own[None])[0])
                answers[position] = self._described(slots, weights, shares)
                doubtful[position] = 1 / (weights**2).sum() < _FEWEST_EFFECTIVE_DRAWS
        if doubtful.any():
            warn(
                f"The answer for row {doubtful[which.ravel()].argmax() + 1} of the given values is rough: "
                "they are so unlikely, or fix another column so tightly, that few draws agree with them."
            )
        return pl.DataFrame(answers[which.ravel()], names, orient="row").fill_nan(None)

    def _given_values(self, given: Any) -> np.ndarray:
        """Return (rows, columns) values, with NaN for the target and for whatever is not given."""
        names = self.encoding.names
        if given is None or isinstance(given, Mapping):
            table = _table_of_mapping(given or {}, names, self.target)
        else:
            table = inputs.as_table(given)
        if not inputs.is_array(given):
            found = {name: table.find_column(name) for name in names}
            if not any(found.values()):
                raise DataError(f"{table.source} has none of the model's columns. Use: {', '.join(names)}.")
            blank = [found[name] or name for name in names if not found[name] or name == names[self.target]]
            gaps = [pl.lit(None, pl.Float64).alias(name) for name in blank]
            table = replace(table, frame=table.frame.with_columns(gaps))
        values = inputs.read_new_values(self.encoding, table)
        values[:, self.target] = np.nan
        return values

    def _draws(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (draws, slots) of the target given a (width,) encoded row, and weights that sum to 1."""
        layout, structure = self.network.layout, self.network.structure
        missing = np.isnan(row[layout.first_slots])
        # A direction, given or asked for, means that its speed is not 0.
        blowing = [
            self.encoding.names.index(column.calm)
            for index, column in enumerate(layout.columns)
            if column.calm is not None and (index == self.target or not missing[index])
        ]
        needed = ~missing
        needed[[self.target, *blowing]] = True
        needed |= needed @ structure.ancestry
        # What is drawn has the spread of `sample`, and what is given has the density of `score_samples`.
        precisions = np.where(missing, self.drawing_network.precisions, self.network.precisions)
        network = self.network.with_precisions(precisions)
        order = DrawingOrder.of(structure, missing[None], needed)
        normals, patterns = even_normals(layout.width, _DRAWS), np.zeros(_DRAWS, np.int64)
        slots, log_weights = [], []
        for cluster, weight in enumerate(network.weights):
            points = np.tile(np.nan_to_num(row), (_DRAWS, 1))
            logs = np.log(weight) - draw_gaps(network, cluster, order, patterns, normals, points)
            for index in np.flatnonzero(needed).tolist():
                kind, node = structure.kinds[index], structure.nodes[index]
                own = points if missing[[index, *node.parents]].any() else points[:1]
                logs += kind.log_density(
                    network.local(index, cluster), own[:, node.design], own[:, node.slots]
                )
                if index in blowing:
                    logs += np.where(kind.decode(node.column, own[:, node.slots]) == 0, -np.inf, 0)
            slots.append(points[:, structure.nodes[self.target].slots])
            log_weights.append(logs)
        weights = np.exp(np.concatenate(log_weights) - np.max(log_weights))
        return np.vstack(slots), weights / weights.sum()

    def _described(self, slots: np.ndarray, weights: np.ndarray, shares: Sequence[float]) -> list[float]:
        kind, column = self.network.layout.kinds[self.target], self.encoding.columns[self.target]
        values = kind.decode(column, slots)
        if column.levels:
            return [weights[values == level].sum() for level in column.level_values]
        # A limit of 3.05 would shut out every reading of 3, though nearly half of them stand for more.
        recorded = kind.rounded(column, values) if self.rounded else values
        if column.period is None:
            mean, order = weights @ values, np.argsort(recorded)
        else:
            # An angle's quantiles are counted from the side opposite its mean direction.
            mean = kind.decode(column, (weights @ slots)[None])[0]
            order = np.argsort((recorded - mean + column.period / 2) % column.period)
        ranks = np.searchsorted(np.cumsum(weights[order])[:-1], shares)
        return [mean, *recorded[order[ranks]]]


def _checked_quantiles(quantiles: Iterable[float] | float) -> list[float]:
    listed = list(quantiles) if isinstance(quantiles, Iterable) else [quantiles]
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in listed):
        raise DataError(f"quantiles is {quantiles!r}. Give numbers between 0 and 1, such as [0.05, 0.95].")
    return list(dict.fromkeys(map(float, listed)))


def _table_of_mapping(given: Mapping[str, Any], names: Sequence[str], target: int) -> Table:
    """Each column has a list of values, or one value for all rows."""
    lists = {}
    for key, value in given.items():
        node = node_index(names, key, "given")
        if node == target:
            raise DataError(f"{names[node]!r} is both asked for and given. Leave it out of the given values.")
        lists[names[node]] = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
    lengths = {len(own) for own in lists.values()} - {1}
    if len(lengths) > 1 or 0 in lengths:
        raise DataError(
            "The given lists are empty or differ in length. Give each column one value, or one a row."
        )
    n_rows = max(lengths, default=1)
    lists[names[target]] = [None]
    columns = [pl.Series(name, own * (n_rows // len(own)), strict=False) for name, own in lists.items()]
    return Table(pl.DataFrame(columns), "given")
