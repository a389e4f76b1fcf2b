"""Structural EM from one starting point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdial.directional.learning.em import Fit, estimate, run_em
from bayesdial.directional.learning.source import Source
from bayesdial.directional.learning.starts import starting_moments
from bayesdial.directional.learning.structure_step import Space, structure_step
from bayesdial.directional.model.layout import Layout
from bayesdial.directional.model.network import MixtureNetwork, Structure

_MOST_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class StructuralEM:
    source: Source
    layout: Layout
    space: Space
    tol: float
    max_iter: int

    def improve(self, fit: Fit) -> Fit:
        """Alternate structure steps and EM, from a fit that EM has finished with."""
        for _ in range(_MOST_ROUNDS):
            proposal = structure_step(self.source, fit, self.space)
            if proposal.structure.same_as(fit.network.structure):
                break
            found = self.em(proposal)
            gain, dropped = fit.bic - found.bic, found.network.n_clusters < fit.network.n_clusters
            # Scores from a sample or from drawn missing values can propose a loss.
            if gain > 0 or dropped:
                fit = replace(found, n_iter=fit.n_iter + found.n_iter)
            if gain < 2 * self.tol * self.source.n_rows and not dropped:
                break
        return fit

    def start(self, n_clusters: int, rng: np.random.Generator) -> MixtureNetwork:
        moments = starting_moments(self.source.sample.mean_filled, n_clusters, rng)
        return estimate(Structure(self.layout, self.space.constraints.required), moments)

    def run(self, n_clusters: int, arcs_first: bool, seed: Sequence[int]) -> Fit:
        network = self.start(n_clusters, np.random.default_rng(seed))
        if arcs_first:
            # Then no cluster is spent on imitating a correlation.
            network = structure_step(self.source, run_em(self.source, network, self.tol, 0), self.space)
        return self.improve(self.em(network))

    def em(self, network: MixtureNetwork) -> Fit:
        return run_em(self.source, network, self.tol, self.max_iter)
