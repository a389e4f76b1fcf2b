"""The settings `observed`, `exact` and `covariates`, and the fit that visits and covariates need."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesdial.chains.reach import reachable
from bayesdial.errors import DataError, warn
from bayesdial.sequences.counting.contradictions import contradictions
from bayesdial.sequences.counting.gaps import GapFinder, instant_changes
from bayesdial.sequences.counting.requests import Family
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.data.visits import as_visits
from bayesdial.sequences.learning.family_fits import FamilyFitter
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.model.jumps import JumpRules, as_list, by_feature, states_named
from bayesdial.sequences.states.covariates import Covariate
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.training_columns import Bins, TrainingColumns
from bayesdial.tables.table import folded, match_name

Exact = Mapping[str, Any] | None
Covariates = str | Collection[str] | None

# The hint at visits looks at about so many rows, and wants this many in which several features change.
_HINT_ROWS, _HINT_CHANGES = 20_000, 30
# A combination of the covariates' terms with less variance than this is a constant.
_NO_SPREAD = 1e-10


@dataclass(frozen=True)
class ObservationSettings:
    """How the states were seen, and which columns are given."""

    visits: bool = False
    exact: Exact = None
    covariates: tuple[str, ...] = ()

    @classmethod
    def checked(cls, observed: str, exact: Exact, covariates: Covariates) -> Self:
        if observed not in ("exact", "visits"):
            raise DataError(
                f'observed is {observed!r}. Give "exact" if rows are the times of jumps, or "visits".'
            )
        if exact is not None and not isinstance(exact, Mapping):
            raise DataError(f'exact is {exact!r}. Give states for each feature, such as {{"state": [4]}}.')
        if exact and observed == "exact":
            raise DataError(
                "exact names the states whose entry times are known although others are seen only at visits. "
                'Give observed="visits" too, or leave it out.'
            )
        names = () if covariates is None else tuple(map(str, as_list(covariates)))
        return cls(observed == "visits", exact, names)

    @property
    def by_gaps(self) -> bool:
        """Do the rates need a fit to the gaps between rows, where plain counts do not settle them?"""
        return self.visits or bool(self.covariates)

    def prepared(self, data: SequenceData, client: Any) -> SequenceData:
        """The training data, in memory if the fit passes over it many times."""
        if not self.by_gaps:
            return data
        if client is not None:
            raise DataError("Visits and covariates are fitted in memory, not on Dask. Leave the client out.")
        return as_visits(data) if self.visits else data.load()

    def named_columns(self, data: SequenceData) -> set[str]:
        """The columns that these settings name, and that the model must therefore keep."""
        return {*(self.exact or ()), *self._covariate_names(data.features)}

    def schema(self, variables: TrainingColumns, bins: Bins) -> Schema:
        """The variables' schema, with the covariates set apart from the features."""
        names = self._covariate_names(list(variables.columns))
        if not names:
            return variables.schema()
        features = {name: column for name, column in variables.columns.items() if name not in names}
        if not features:
            raise DataError("Every column is a covariate. Leave at least one as a feature.")
        # A few whole numbers make a feature's states, but stay numbers here unless the user says otherwise.
        cut = {folded(name): count for name, count in bins.items()} if isinstance(bins, Mapping) else {}
        covariates = tuple(
            Covariate.learn(
                variables.columns[name],
                cut.get(folded(name)),
                variables.periods.get(name),
                variables.weights.get(name),
            )
            for name in names
        )
        return replace(replace(variables, columns=features).schema(), covariates=covariates)

    def fitter(
        self, rules: JumpRules, sequences: Sequences, task: LearningProblem, announce: bool = False
    ) -> FamilyFitter:
        """Settle each feature's jumps, and refuse data that they cannot explain.

        The `task` counts plain changes. With `announce`, tell the user how the data was taken.
        """
        schema, plain, exact = rules.schema, task.source, self._exact_states(rules.schema)
        encoded = schema.encode(sequences, task.labels, weights=task.weights)
        rules = replace(
            rules, stated=tuple(own & ~e[:, None] for own, e in zip(rules.stated, exact, strict=True))
        )
        changes = list(plain.each(Family(node, frozenset()) for node in schema.feature_nodes))
        allowed = rules.allowed(changes)
        if announce:
            rules.announce(changes)
            if encoded.design is not None:
                _report_idle_covariates(schema, encoded.design)
            if "end" in sequences.reading and any(own.any() for own in exact):
                warn(
                    "An end time is no visit, so the time after a sequence's last visit counts only if it "
                    "ends in an exact entry, which makes those rates too high. If the state at the end is "
                    "known, give it as a row."
                )
        if not self.visits:
            return FamilyFitter(schema, GapFinder(schema, encoded, None), allowed, plain)
        finder = GapFinder(schema, encoded, exact)
        for node, own in enumerate(allowed):
            # "Missing" is no state to pass through if it only stands for a feature that was never observed.
            seen = finder.is_sighted(node) | [value is not None for value in schema.features[node].values]
            own &= seen & seen[:, None]
        found = contradictions(schema, list(map(reachable, allowed)), sequences, encoded)
        if found:
            raise DataError(
                f"No path of allowed jumps explains a change between two visits: {found[0]}. Correct the "
                "row, or change jumps, absorbing or exact. A state with exact entries has no way out."
            )
        for node in schema.feature_nodes:
            _refuse_instant_changes(schema, node, finder, allowed[node], sequences)
        if announce and schema.covariates:
            _report_hidden_changes(schema, finder, allowed)
        return FamilyFitter(schema, finder, allowed, plain)

    def _exact_states(self, schema: Schema) -> tuple[np.ndarray, ...]:
        """For each feature, whether each state [state] is entered at an exact time."""
        exact = tuple(np.zeros(feature.size, bool) for feature in schema.features)
        for node, states in by_feature(schema, self.exact or {}, "exact").items():
            exact[node][states_named(schema.features[node], states, "exact")] = True
        return exact

    def _covariate_names(self, columns: list[str]) -> list[str]:
        names = []
        for wanted in self.covariates:
            name = match_name(columns, wanted, "the data")
            if name is None:
                raise DataError(
                    f"covariates names {wanted!r}, but the sequences have only: {', '.join(columns)}. "
                    "Read that column as one of the features."
                )
            names.append(name)
        return list(dict.fromkeys(names))


def _refuse_instant_changes(
    schema: Schema, node: int, finder: GapFinder, allowed: np.ndarray, sequences: Sequences
) -> None:
    family = finder.gaps(node, ())
    rows = family.ends[instant_changes(family.sightings.gaps, allowed)]
    if rows.size:
        row = rows.min()
        sequence = int(finder.owners[row])
        raise DataError(
            f"{schema.names[node]!r} has two different states at the time {sequences.times[row]:.10g}, in "
            f"row {row - sequences.offsets[sequence] + 1} of the sequence {sequences.id_column[sequence]!r}"
            f"{sequences.source_of(row)} and before it. A change between visits takes time: "
            "correct the time, or keep one of the rows."
        )


def _report_idle_covariates(schema: Schema, design: np.ndarray) -> None:
    """Warn of covariates whose effects the `design` [row, term] cannot show, however much data there is."""
    for covariate in schema.covariates:
        if not covariate.n_terms:
            warn(f"The covariate {covariate.name!r} has only one value, and so no ratios.")
    if not design.shape[1]:
        return
    spreads, directions = np.linalg.eigh(np.atleast_2d(np.cov(design, rowvar=False, bias=True)))
    is_tied = (np.abs(directions[:, spreads < _NO_SPREAD]) > 1e-6).any(axis=1)
    names = np.repeat([c.name for c in schema.covariates], [c.n_terms for c in schema.covariates])
    if is_tied.any():
        warn(
            f"These covariates partly repeat each other: {', '.join(dict.fromkeys(names[is_tied]))}. The "
            "data cannot tell their effects apart, so read nothing into their ratios. Leave one out."
        )


def _report_hidden_changes(schema: Schema, finder: GapFinder, allowed: Sequence[np.ndarray]) -> None:
    for node in schema.feature_nodes:
        hides = finder.hides_covariate_change(node)
        if hides.any() and allowed[node].any():
            warn(
                f"In {hides.sum():,} of the {len(hides):,} gaps between sightings of {schema.names[node]!r}, "
                "a covariate changes in a row where that feature was not observed. The change counts only "
                "from the next sighting, which can make the covariate's effect look smaller."
            )


def hint_at_visits(schema: Schema, data: SequenceData) -> None:
    """Warn if rows look like visits: several features often change at once, and more so after a long gap."""
    # Binned signals change together at every reading, and are no sign of anything.
    nodes = [node for node, feature in enumerate(schema.features) if not feature.is_cut]
    if len(nodes) < 2 or not isinstance(data, Sequences):
        return
    count = max(1, int(np.searchsorted(data.offsets[1:], _HINT_ROWS)))
    head = data[:count] if data.offsets[count] <= 10 * _HINT_ROWS else None
    if head is None:
        return
    gaps = np.diff(head.times)
    gaps[head.offsets[1:-1] - 1] = 0
    columns = schema.encode(head, features=nodes).columns.values()
    changes, gaps = np.sum([codes[1:] != codes[:-1] for codes in columns], axis=0)[gaps > 0], gaps[gaps > 0]
    several, one = np.count_nonzero(changes > 1), np.count_nonzero(changes == 1)
    # Columns that describe one event change together nearly always, however short the gap is.
    if several < max(_HINT_CHANGES, one / 4) or one == 0:
        return
    by_gap = np.array_split(changes[np.argsort(gaps, kind="stable")] > 1, 2)
    if gaps.std() < gaps.mean() / 4 or by_gap[1].mean() > 1.25 * by_gap[0].mean():
        warn(
            f"Several features change at once in {several / (several + one):.0%} of the rows with a change. "
            "If the rows are visits and not the times of jumps, the rates come out too low: give "
            'observed="visits" (--observed visits).'
        )
