"""Structural EM from one starting point."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdial.directional.learning.em import EMResult, estimate, without_tiny_clusters
from bayesdial.directional.learning.finishing import MixtureSteps
from bayesdial.directional.learning.source import RowSource
from bayesdial.directional.learning.starts import split_cluster, starting_moments
from bayesdial.directional.learning.structure_step import SearchSpace, structure_step
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes.layout import Layout
from bayesdial.em.alternation import AlternatingEM


@dataclass(frozen=True, eq=False)
class StructuralEM(AlternatingEM[MixtureNetwork, EMResult]):
    """Learns the graph and the parameters together, by turns."""

    source: RowSource
    layout: Layout
    space: SearchSpace
    tol: float
    max_iter: int
    may_take_shortcuts: bool = False  # in the search over sizes, if the table is long

    @property
    def steps(self) -> MixtureSteps:
        return MixtureSteps(self.source)

    def without_wider_kinds(self) -> Self:
        return replace(self, space=self.space.without_wider_kinds(self.layout))

    def start(self, n_clusters: int, rng: np.random.Generator) -> MixtureNetwork:
        moments = starting_moments(*self.source.sample.mean_filled, n_clusters, rng)
        return estimate(Structure(self.layout, self.space.constraints.required), moments)

    def expect(self, model: MixtureNetwork) -> EMResult:
        return EMResult(*without_tiny_clusters(self.source, model), self.source.total_weight)

    def restructured(self, fit: EMResult) -> MixtureNetwork:
        return structure_step(self.source, fit, self.space)

    def has_same_graph(self, model: MixtureNetwork, fit: EMResult) -> bool:
        return model.structure.same_as(fit.network.structure)

    def split(self, fit: EMResult, cluster: int) -> MixtureNetwork:
        return split_cluster(fit, cluster)

    def without(self, fit: EMResult, cluster: int) -> MixtureNetwork:
        return fit.network.without(cluster)
