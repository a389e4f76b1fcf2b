"""Test every node of a network on a batch of sequences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse, special

from bayesdial.errors import DataError
from bayesdial.graphs.dag import Parents
from bayesdial.sequences.anomalies.ranges import TrainingRanges
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import SequenceData, Sequences, owners
from bayesdial.sequences.drift.families import summed_over
from bayesdial.sequences.drift.levels import TrainingLevels, evenly_spaced, levels_of
from bayesdial.sequences.drift.tables import EventCounts, Residuals, in_order_of_arrival, units_of
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import find_column

# The chance that a batch with no drift raises any alarm.
LEVEL = 0.01
FEWEST_SEQUENCES = 5
_LARGEST_SAMPLE, _MOST_CELLS = 5000, 2**24
# A sequence has left a range when this share of its values has, and a batch when this share of sequences has.
_SHARE_OUTSIDE = 0.1
# Gaps between rows are erratic when their mean square is this many times their squared mean.
# It is 1 for regular rows, and 2 for events at a constant rate.
_ERRATIC = 5.0
# Fewer sequences than this have a chance above `LEVEL` to lack a long pause that a tenth of all have.
_ENOUGH_FOR_PAUSES = 44


class DriftFinding(NamedTuple):
    """A p-value, and what a small one would mean."""

    p_value: float
    reason: str


@dataclass(frozen=True, eq=False)
class Batch:
    """Sequences in the order of their arrival.

    Attributes:
        labels: Their states [sequence, label], or None if they are not known.
        weights: How many times each counts [sequence].
        groups: Related sequences have the same number [sequence].
    """

    sequences: Sequences
    labels: np.ndarray | None
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def sampled(
        cls,
        data: SequenceData,
        labels: np.ndarray | None,
        weights: np.ndarray | None,
        groups: np.ndarray,
        part: slice = slice(0, None),
    ) -> Self:
        """All of this `part` of the data or, if it is very large, evenly spaced sequences."""
        chosen = part.start + evenly_spaced(data[part], _LARGEST_SAMPLE, _MOST_CELLS)
        return cls.of(data, labels, weights, groups, chosen)

    @classmethod
    def of(
        cls,
        data: SequenceData,
        labels: np.ndarray | None,
        weights: np.ndarray | None,
        groups: np.ndarray,
        chosen: np.ndarray,
    ) -> Self:
        """The sequences at the rising positions `chosen`."""
        return cls(
            (data if len(chosen) == len(data) else data[chosen]).load(),
            None if labels is None else labels[chosen],
            np.ones(len(chosen)) if weights is None else weights[chosen],
            groups[chosen],
        )

    def only(self, chosen: np.ndarray) -> Self:
        return self.of(self.sequences, self.labels, self.weights, self.groups, chosen)


def batch_slices(count: int, size: int | None) -> list[slice]:
    """Cut `count` sequences into batches of this size, if any. A rest too small to test joins the last."""
    if size is None:
        return [slice(0, count)]
    if not (isinstance(size, Integral) and size >= FEWEST_SEQUENCES):
        raise DataError(f"The batch size is {size!r}. Give a number of sequences from {FEWEST_SEQUENCES}.")
    starts = range(0, max(1, count - FEWEST_SEQUENCES + 1), size)
    return [slice(start, stop) for start, stop in pairwise([*starts, count])]


@dataclass(frozen=True, eq=False)
class Yardstick:
    """What a model knows of the data that it learned from.

    Attributes:
        includes_batch: The batch to be tested has been added to the counts already.
    """

    network: SequenceNetwork
    counts: Counts
    ranges: TrainingRanges
    levels: TrainingLevels | None
    includes_batch: bool = False

    def findings(self, batch: Batch, level: float) -> dict[int, DriftFinding]:
        """A finding for each feature and, if the batch has labels, for each label."""
        schema, tables = self.network.schema, _TableTests(self, batch)
        of_values = self._shifts(batch, level / len(schema.names))
        for node in schema.feature_nodes:
            of_values[node] += self._novelties(node, batch, tables.cases)
        graph = dict(enumerate(self.network.graph))
        if batch.labels is None:
            graph = {node: graph[node] - label_parents(schema, graph[node]) for node in schema.feature_nodes}
        of_tables = {node: tables.findings(node, parents) for node, parents in graph.items()}
        # The states of such a feature no longer mean the same, which must not be blamed on its children.
        # A number whose jumps have changed is one of them, since its sensor may be stuck or noisy.
        moved = {
            node
            for node, feature in enumerate(schema.features)
            for finding in of_values[node] + (of_tables[node] if feature.is_cut else [])
            if finding.p_value < level / len(schema.names)
        }
        for node, parents in graph.items():
            if parents & moved:
                of_tables[node] = list(map(max, of_tables[node], tables.findings(node, parents - moved)))
        return {node: _strongest([*of_values.get(node, []), *own]) for node, own in of_tables.items()}

    def _shifts(self, batch: Batch, level: float) -> dict[int, list[DriftFinding]]:
        schema = self.network.schema
        found: dict[int, list[DriftFinding]] = {node: [] for node in schema.feature_nodes}
        if self.levels is None:
            return found
        nodes = [schema.names.index(name) for name in self.levels.names]
        values = levels_of([schema.features[node] for node in nodes], batch.sequences)
        shifts = self.levels.shifts(values, batch.labels, in_order_of_arrival(batch.groups), level)
        for node, own in zip(nodes, shifts.values(), strict=True):
            found[node] = [
                DriftFinding(shift.p_value, "reads higher" if shift.errors > 0 else "reads lower")
                for shift in own
            ]
        return found

    def _novelties(self, node: int, batch: Batch, cases: Cases) -> list[DriftFinding]:
        """Whether many sequences have states that training never saw, or numbers outside its range."""
        feature, sequences = self.network.schema.features[node], batch.sequences
        starts = sequences.offsets[:-1]
        # Every number falls into some bin, so the only state that can be new to bins is "missing".
        reason = "has missing values" if feature.is_cut else "has new states"
        is_novel = {reason: np.maximum.reduceat(cases.data.columns[node], starts) == feature.size}
        if feature.name in self.ranges.ends:
            numbers = feature.numbers(find_column(sequences.frame, feature.name, "feature"))
            # A range holds only finite values, so an infinite one would stay outside whatever is learned.
            numbers = np.where(np.isfinite(numbers), numbers, np.nan)
            low, high = self.ranges.bounds(feature.name)
            outside, present = (
                np.add.reduceat(rows.astype(int), starts)
                for rows in ((numbers < low) | (numbers > high), ~np.isnan(numbers))
            )
            is_novel["has left its range"] = outside > _SHARE_OUTSIDE * present
        n_old = self.counts.firsts[node].sum()
        if self.includes_batch:
            # A sequence that starts in a new state is not among the counts.
            n_old -= batch.weights[cases.data.first_states(node) < feature.size].sum()
        return [
            DriftFinding(_chance_that_all_are_new(int(novel.sum()), len(sequences), max(1.0, n_old)), reason)
            for reason, novel in is_novel.items()
            if novel.mean() >= _SHARE_OUTSIDE
        ]


def drifted(findings: dict[int, DriftFinding], level: float) -> list[int]:
    """The nodes that Holm's rule rejects, so that any false alarm has a chance of at most `level`."""
    found: list[int] = []
    for node in sorted(findings, key=findings.__getitem__):
        if findings[node].p_value * (len(findings) - len(found)) >= level:
            break
        found.append(node)
    return sorted(found)


def numbered(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The results of several batches in one table, with a first column "batch" that counts from 1."""
    return pl.concat(
        table.select(pl.lit(number, pl.Int64).alias("batch"), pl.all())
        for number, table in enumerate(tables, 1)
    )


class _TableTests:
    """Compares a batch's jumps and first states with the counts of a `Yardstick`."""

    def __init__(self, yardstick: Yardstick, batch: Batch) -> None:
        self._yardstick, self._batch, self._schema = yardstick, batch, yardstick.network.schema
        self._units = units_of(batch.groups, batch.weights)

    @cached_property
    def cases(self) -> Cases:
        """The batch, with each label as one more column that never changes."""
        encoded = self._schema.encode(self._batch.sequences, n_jobs=1)
        columns, owner = dict(encoded.columns), owners(encoded.offsets)
        if self._batch.labels is not None:
            for node, states in zip(self._schema.label_nodes, self._batch.labels.T, strict=True):
                columns[node] = states.astype(np.min_scalar_type(self._schema.sizes[node]))[owner]
        return Cases(replace(encoded, columns=columns), self._schema.sizes)

    @cached_property
    def _relatedness(self) -> float:
        levels = self._yardstick.levels
        return 0.0 if levels is None else levels.relatedness(self._batch.labels is not None)

    @cached_property
    def _has_erratic_gaps(self) -> bool:
        sequences = self._batch.sequences
        gaps = np.delete(np.diff(sequences.times), sequences.offsets[1:-1] - 1)
        return bool(gaps.any() and np.mean((gaps / gaps.mean()) ** 2) > _ERRATIC)

    def findings(self, node: int, parents: Parents) -> list[DriftFinding]:
        """Test a node given some of its parents."""
        firsts = self._first_states(node, label_parents(self._schema, parents))
        if node in self._schema.label_nodes:
            tests = [(firsts, "has other frequencies")]
        else:
            pace, by_cell = self._jump_tests(node, parents)
            tests = [
                *self._pace_tests(pace),
                # A change that all parent states share shows best in sums.
                (by_cell.pooled(self._schema.sizes[node] ** 2), "jumps differently"),
                (by_cell, "jumps differently"),
                (firsts, "starts in other states"),
            ]
        return [DriftFinding(residuals.p_value(self._relatedness), reason) for residuals, reason in tests]

    def _pace_tests(self, pace: Residuals) -> list[tuple[Residuals, str]]:
        if pace.totals.sum() <= 0:
            return [(pace, "jumps less often")]
        # A few sequences that happen to have no long pause seem quick, and their own scatter hides the doubt.
        may_lack_pauses = self._has_erratic_gaps and pace.n_sequences < _ENOUGH_FOR_PAUSES
        return [] if may_lack_pauses else [(pace, "jumps more often")]

    def _jump_tests(self, node: int, parents: Parents) -> tuple[Residuals, Residuals]:
        """All the jumps together, and each jump under each state of the parents."""
        moves = self._moves(node, parents)
        if not self._has_erratic_gaps:
            by_cell = self._residuals(moves)
            return by_cell.pooled(1), by_cell
        # One long pause in training can make up most of a cell's time, and the batch cannot show that.
        # So time is trusted only as a sum, and the cells are asked only where their jumps lead.
        by_labels = self._moves(node, label_parents(self._schema, parents))
        pace = self._residuals(by_labels.merged(self._schema.sizes[node])).pooled(1)
        return pace, self._residuals(moves.given_an_event())

    def _moves(self, node: int, parents: Parents) -> EventCounts:
        counted, all_parents = self._yardstick.counts.moves[node], self._yardstick.network.graph[node]
        jumps, time = (
            summed_over(self._schema, own, all_parents, parents) for own in (counted.jumps, counted.time)
        )
        own = self.cases.statistics(node, sorted(parents))
        return EventCounts(own.jumps, own.time, jumps.reshape(time.size, -1), time.ravel())

    def _first_states(self, node: int, parents: Parents) -> Residuals:
        schema, data = self._schema, self.cases.data
        all_parents = label_parents(schema, self._yardstick.network.graph[node])
        counted = summed_over(schema, self._yardstick.counts.firsts[node], all_parents, parents)
        states, cells = data.first_states(node), np.zeros(len(data), np.intp)
        for parent in sorted(parents):
            cells = cells * schema.sizes[parent] + data.first_states(parent)
        seen, (n_cells, size) = np.flatnonzero(states < schema.sizes[node]), counted.shape

        def indicators(columns: np.ndarray, width: int) -> sparse.csr_array:
            return sparse.csr_array((np.ones(len(seen)), (seen, columns[seen])), shape=(len(data), width))

        events, exposure = indicators(cells * size + states, counted.size), indicators(cells, n_cells)
        residuals = self._residuals(EventCounts(events, exposure, counted, counted.sum(axis=1)))
        # A sequence starts in one state only, so these counts vary less than counts of jumps.
        shares = counted / counted.sum(axis=1, keepdims=True).clip(1e-300)
        return replace(residuals, variances=residuals.variances * (1 - shares.ravel()[residuals.events]))

    def _residuals(self, counts: EventCounts) -> Residuals:
        events, exposure, counted, exposed = counts
        if not self._yardstick.includes_batch:
            weights = self._batch.weights
            counted, exposed = (
                counted + (weights @ events).reshape(counted.shape),
                exposed + weights @ exposure,
            )
        return Residuals.of(events, exposure, counted, exposed, self._units)


def _chance_that_all_are_new(count: int, n_new: int, n_old: float) -> float:
    """That `count` sequences, drawn from old and new ones alike, all fall among the new; at either end."""
    ways = special.gammaln([n_new + 1, n_new - count + 1, n_new + n_old + 1, n_new + n_old - count + 1])
    return min(1.0, 2 * math.exp(ways[0] - ways[1] - ways[2] + ways[3]))


def _strongest(findings: Sequence[DriftFinding]) -> DriftFinding:
    """The finding with the least p-value, charged for being the least of so many (Šidák's rule)."""
    p_value, reason = min(findings, key=lambda finding: finding.p_value)
    return DriftFinding(float(-special.expm1(special.xlog1py(len(findings), -p_value))), reason)
