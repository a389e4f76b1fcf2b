"""The likelihood of a feature's moves gap by gap, as visits and covariates need it."""

from dataclasses import dataclass

import numpy as np

from bayesdial.chains.reach import reachable
from bayesdial.chains.regression import SeenAtVisits
from bayesdial.errors import warn
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.gaps import FamilyGaps, instant_changes


@dataclass(frozen=True, eq=False)
class GapLikelihoods:
    """Each gap's `sources` and `targets`, the row that it `ends` in, and `logs` [gap, label states]."""

    sources: np.ndarray
    targets: np.ndarray
    ends: np.ndarray
    logs: np.ndarray

    def by_piece(self, cases: Cases) -> np.ndarray:
        """Add the gaps up into the pieces of these cases [piece, label states]."""
        pieces = np.searchsorted(cases.lasts, self.ends)
        # A gap after the last case of its sequence belongs to no piece.
        counted = np.append(cases.origins, np.iinfo(int).max)[pieces] <= self.ends
        return np.column_stack(
            [np.bincount(pieces[counted], logs, len(cases)) for logs in self.logs[counted].T]
        ).astype(float)


def gap_likelihoods(
    family: FamilyGaps, rates: np.ndarray, effects: np.ndarray | None, allowed: np.ndarray
) -> GapLikelihoods:
    """Score a `family` under its feature parents, with `rates` [their states, label states, from, to].

    `effects` is [term, from, to]. A change that the `allowed` jumps [from, to] rule out counts as the
    rarest jump, whatever the labels are.
    """
    sightings, gaps = family.sightings, family.sightings.gaps
    ratios = 1.0 if effects is None else np.exp(np.tensordot(family.design, effects, 1))
    logs = np.column_stack(
        [sightings.log_likelihoods(rates[family.strata, labels] * ratios) for labels in range(rates.shape[1])]
    )
    if isinstance(sightings, SeenAtVisits):
        instant = instant_changes(gaps, allowed)
        if instant.any():
            warn(
                "Two visits at the same time show different states. That counts as the feature's rarest jump."
            )
        ruled_out = instant | ~reachable(allowed)[gaps.sources, gaps.targets]
    else:
        ruled_out = (gaps.sources != gaps.targets) & ~allowed[gaps.sources, gaps.targets]
    logs[ruled_out] = np.log(rates[rates > 0].min(initial=1.0))
    return GapLikelihoods(gaps.sources, gaps.targets, family.ends, logs)
