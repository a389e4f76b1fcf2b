"""Structural EM from one starting point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate, run_em
from bayesdial.directional.learning.finishing import finish
from bayesdial.directional.learning.source import RowSource
from bayesdial.directional.learning.starts import starting_moments
from bayesdial.directional.learning.structure_step import SearchSpace, structure_step
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes.layout import Layout

_MOST_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class StructuralEM:
    """Learns the graph and the parameters together, by turns."""

    source: RowSource
    layout: Layout
    space: SearchSpace
    tol: float
    max_iter: int

    def improve(self, fit: EMResult) -> EMResult:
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
            if gain < 2 * self.tol * self.source.total_weight and not dropped:
                break
        return fit

    def start(self, n_clusters: int, rng: np.random.Generator) -> MixtureNetwork:
        moments = starting_moments(*self.source.sample.mean_filled, n_clusters, rng)
        return estimate(Structure(self.layout, self.space.constraints.required), moments)

    def run(self, n_clusters: int, arcs_first: bool, seed: Sequence[int]) -> EMResult:
        """Fit from a random start. With `arcs_first`, a structure step comes before the first EM."""
        network = self.start(n_clusters, np.random.default_rng(seed))
        if arcs_first:
            # Then no cluster is spent on imitating a correlation.
            network = structure_step(self.source, run_em(self.source, network, self.tol, 0), self.space)
        return self.improve(self.em(network))

    def em(self, network: MixtureNetwork) -> EMResult:
        return run_em(self.source, network, self.tol, self.max_iter)

    def finished(self, fit: EMResult) -> EMResult:
        """Go on to the limit of EM, and again whenever the graph then changes."""
        for _ in range(_MOST_ROUNDS):
            limit = finish(self.source, fit, self.tol, self.max_iter)
            # Clusters that have hardly moved still have the best graph.
            has_moved = fit.bic - limit.bic > math.log(self.source.total_weight)
            fit = self.improve(limit) if has_moved else limit
            if fit is limit:
                break
        return fit
