"""The evidence of one term of the network's likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases, MemoryKey
from bayesdial.sequences.evidence.interface import Contrast, Observation, Reason
from bayesdial.sequences.evidence.summaries import ages_in_state
from bayesdial.sequences.model.network import SequenceNetwork, Term, label_factor, rates_by_labels, safe_log

# What is left when jumps and stays are taken from a term's log-odds is rounding, if it is this small a part.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class TermEvidence:
    """A label's table, a feature's first state or a feature's moves, counted `weight` times."""

    network: SequenceNetwork
    term: Term
    weight: float = 1.0

    @property
    def key(self) -> MemoryKey:
        return self.term

    @property
    def features(self) -> set[int]:
        return self.network.features_in([self.term])

    def factors(self, cases: Cases) -> list[Factor]:
        return [self._prior if self.term.kind == "label" else self._unweighted(cases).scaled(self.weight)]

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        if self.term.kind == "label":
            return {}
        return {self.term: np.moveaxis(self._unweighted(cases.whole()).table, -1, 0)}

    def reasons(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        (factor,), node = self.factors(case), self.term.node
        log_odds = float(factor.at(contrast.best)[0] - factor.at(contrast.rival)[0])
        if self.term.kind == "label":
            yield Reason(None, log_odds)
        elif self.term.kind == "start":
            if log_odds != 0:
                state = self.network.schema.features[node].states[case.data.first_states(node)[0]]
                yield Reason(Observation(node, "first state", state), log_odds, ages=(0.0, 0.0))
        else:
            split = self._gaps if self.network.by_gaps else self._jumps_and_stays
            parts = list(split(case, contrast))
            rest = log_odds - sum(part.log_odds for part in parts)
            if abs(rest) <= _ROUNDING * (1 + sum(abs(part.log_odds) for part in parts)):
                yield from parts
            else:
                # The likelihood is not one of plain jumps and stays, so it cannot be split into them.
                yield Reason(Observation(node, "course", ""), log_odds)

    @cached_property
    def _prior(self) -> Factor:
        """A label's table, which is the same for all cases."""
        network, node = self.network, self.term.node
        return label_factor(network.schema, node, network.graph[node], network.tables[node]).scaled(
            self.weight
        )

    def _unweighted(self, cases: Cases) -> Factor:
        factor = self.network.factor(self.term, cases)
        if self.term not in cases.past:
            return factor
        earlier = np.moveaxis(cases.past[self.term][cases.owners], 0, -1)
        return Factor(factor.scope, earlier if self.term.kind == "start" else earlier + factor.table)

    def _combination(self, labels: np.ndarray) -> int:
        """Which joint state of the feature's label parents the `labels` [1, label] are."""
        parents = list(self.network.scope(self.term.node))
        shape = [self.network.schema.label_sizes[label] for label in parents]
        return int(np.ravel_multi_index(tuple(labels[0, parents]), shape))

    def _gaps(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        """With visits or covariates: the gaps between sightings, summed by the states at their two ends."""
        node, times = self.term.node, case.data.times
        gaps, states = self.network.gap_likelihoods(node, case), self.network.schema.features[node].states
        if_best, if_rival = (gaps.logs[:, self._combination(own)] for own in (contrast.best, contrast.rival))
        for source, target in np.unique(np.column_stack([gaps.sources, gaps.targets]), axis=0):
            alike = (gaps.sources == source) & (gaps.targets == target)
            seen = Observation(node, "change", states[source], states[target])
            if source == target:
                seen = Observation(node, "same state", states[source])
            log_odds, ages = (
                self.weight * (if_best - if_rival)[alike].sum(),
                times[gaps.ends[alike]] - times[0],
            )
            yield Reason(
                seen, float(log_odds), float(alike.sum()), ages=(float(ages.min()), float(ages.max()))
            )

    def _jumps_and_stays(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        """Each summed over the states of the feature's parents."""
        network, node, schema = self.network, self.term.node, self.network.schema
        size, states = schema.sizes[node], schema.features[node].states
        rates = rates_by_labels(schema, network.graph[node], network.likelihood_rates(node))

        def rates_given(labels: np.ndarray) -> np.ndarray:
            """Rates [feature parents' states, from, to]."""
            return rates[..., self._combination(labels)].reshape(-1, size, size)

        if_best, if_rival = rates_given(contrast.best), rates_given(contrast.rival)
        statistics = case.statistics(node, network.feature_parents(node))
        jumps = statistics.jumps.toarray().reshape(-1, size, size)
        time = statistics.time.toarray().reshape(-1, size)
        of_jumps = self.weight * (jumps * (safe_log(if_best) - safe_log(if_rival))).sum(axis=0)
        of_stays = self.weight * (time * (if_rival - if_best).sum(axis=2)).sum(axis=0)
        made, expected = jumps.sum(axis=0), (time[..., None] * if_rival).sum(axis=0)
        for cell in zip(*np.nonzero(of_jumps), strict=True):
            jump = Observation(node, "jump", states[cell[0]], states[cell[1]])
            ages = ages_in_state(case, node, *map(int, cell))
            yield Reason(jump, float(of_jumps[cell]), float(made[cell]), float(expected[cell]), ages)
        for state in np.flatnonzero(of_stays):
            stay, share = Observation(node, "time", states[state]), time[:, state].sum() / time.sum()
            yield Reason(
                stay, float(of_stays[state]), float(share), ages=ages_in_state(case, node, int(state))
            )
