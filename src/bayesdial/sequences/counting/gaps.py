"""A feature's gaps from one sighting to the next, grouped by its parents' states and the covariates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayesdial.chains.regression import SeenAtVisits, SeenThroughout, Sightings
from bayesdial.chains.visits import Gaps
from bayesdial.errors import DataError
from bayesdial.sequences.data.container import offsets_of, owners
from bayesdial.sequences.states.schema import EncodedSequences, Schema

# The most cells in the rates of all groups together.
MOST_GROUP_CELLS = 2**26


@dataclass(frozen=True, eq=False)
class FamilyGaps:
    """One feature's gaps under some parents.

    Attributes:
        strata: Each group's joint state of the parents [group].
        design: Each group's covariates [group, term].
        ends: The row in which each gap ends [gap].
    """

    sightings: Sightings
    strata: np.ndarray
    design: np.ndarray
    ends: np.ndarray


class GapFinder:
    """Cuts sequences into gaps. Parents and covariates keep the values that they had when a gap began.

    With visits, `exact` marks the states [state] of each feature whose entry times are exact, and a gap runs
    from one row in which the feature was observed to the next. With None, every step between rows is a gap.
    """

    def __init__(self, schema: Schema, data: EncodedSequences, exact: tuple[np.ndarray, ...] | None) -> None:
        self._schema, self._data, self.exact = schema, data, exact
        self.owners = owners(data.offsets)
        self._designs, self._design_of_row = _distinct_rows(data.design, len(data.times))

    def is_sighted(self, node: int) -> np.ndarray:
        """Whether a feature was ever observed in each state [state]."""
        states = self._data.columns[node][self._observed_rows(node)]
        return np.isin(np.arange(self._schema.sizes[node]), states)

    def gaps(self, node: int, parents: Iterable[int]) -> FamilyGaps:
        """Leaves out the gaps in which a member is in a state that training never saw."""
        data, sizes, (starts, ends) = self._data, self._schema.sizes, self._first_and_last_rows(node)
        sources, targets = data.columns[node][starts], data.columns[node][ends]
        known = sources < sizes[node]
        if self.exact is None:
            targets = np.where(targets < sizes[node], targets, sources)
        known &= targets < sizes[node]
        strata = np.zeros(len(starts), np.int64)
        for parent in sorted(parents):
            states = self._states(parent, starts)
            strata, known = strata * sizes[parent] + states, known & (states < sizes[parent])

        keys = strata * len(self._designs) + self._design_of_row[starts]
        order = np.flatnonzero(known)[np.argsort(keys[known], kind="stable")]
        groups, counts = np.unique(keys[order], return_counts=True)
        self._check_size(node, len(groups))
        starts, ends = starts[order], ends[order]
        sources, targets = sources[order].astype(np.int64), targets[order].astype(np.int64)
        exact = np.zeros(sizes[node], bool) if self.exact is None else self.exact[node]
        gaps = Gaps(
            offsets=offsets_of(counts),
            sources=sources,
            targets=targets,
            lengths=data.times[ends] - data.times[starts],
            weights=data.weights_or_ones[self.owners[starts]].astype(float),
            entered=exact[targets] & (sources != targets),
        )
        sightings = (SeenThroughout if self.exact is None else SeenAtVisits)(gaps, sizes[node])
        strata, designs = np.divmod(groups, len(self._designs))
        return FamilyGaps(sightings, strata, self._designs[designs], ends)

    def hides_covariate_change(self, node: int) -> np.ndarray:
        """Whether the covariates change inside each gap [gap], in a row that did not observe the feature."""
        starts, ends = self._first_and_last_rows(node)
        changes_so_far = np.append(0, np.cumsum(np.diff(self._design_of_row) != 0))
        return np.asarray(changes_so_far[ends - 1] > changes_so_far[starts])

    def _first_and_last_rows(self, node: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows in which each gap [gap] begins and ends."""
        seen = self._observed_rows(node)
        within = self.owners[seen[:-1]] == self.owners[seen[1:]]
        return seen[:-1][within], seen[1:][within]

    def _observed_rows(self, node: int) -> np.ndarray:
        if self.exact is None or node not in self._data.filled:
            return np.arange(len(self._data.times))
        return np.flatnonzero(~self._data.filled[node].to_numpy())

    def _states(self, variable: int, rows: np.ndarray) -> np.ndarray:
        if variable in self._schema.feature_nodes:
            return np.asarray(self._data.columns[variable][rows])
        return np.asarray(self._data.labels[self.owners[rows], variable - len(self._schema.features)])

    def _check_size(self, node: int, groups: int) -> None:
        most = MOST_GROUP_CELLS // self._schema.sizes[node] ** 2
        if groups > most:
            raise DataError(
                f"The covariates and the parents of {self._schema.names[node]!r} take {groups:,} different "
                f"values together, and with its number of states the limit is {most:,}. Round the numeric "
                "covariates, or cut them with bins."
            )


def instant_changes(gaps: Gaps, allowed: np.ndarray) -> np.ndarray:
    """The gaps between visits [gap] that change state in no time, other than by an `allowed` exact entry."""
    is_entry = gaps.entered & allowed[gaps.sources, gaps.targets]
    return np.asarray((gaps.lengths == 0) & (gaps.sources != gaps.targets) & ~is_entry)


def _distinct_rows(design: np.ndarray | None, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The different rows [kind, term] of a design [row, term], and which of them each row is [row]."""
    kinds = np.zeros(rows, np.int64)
    if design is None:
        return np.zeros((1, 0)), kinds
    # Sorting one column at a time is far quicker than sorting whole rows.
    examples = np.zeros(1, np.int64)
    for column in design.T:
        values, codes = np.unique(column, return_inverse=True)
        _, examples, kinds = np.unique(kinds * len(values) + codes, return_index=True, return_inverse=True)
    return design[examples], kinds
