"""The structure step: search for a graph while the rows' memberships are held fixed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesdial.directional.learning.em import Fit, estimate
from bayesdial.directional.learning.source import Source
from bayesdial.directional.model.kernels import PROJECTED
from bayesdial.directional.model.layout import Layout
from bayesdial.directional.model.network import MixtureNetwork, Structure
from bayesdial.directional.nodes import projected_normal, regression, von_mises
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Parents
from bayesdial.graphs.search import Strategy, search

# Both directions of a new arc often score alike, and only a walk downhill undoes the wrong pick.
_STRATEGY = Strategy(patience=10)
# In one step an angle may gain parents among this many other nodes, and this many of its children.
_CANDIDATES, _REVERSALS = 4, 2
_FIT_TOLERANCE = 0.05


@dataclass(frozen=True, slots=True)
class Space:
    """The structures that a search may visit."""

    constraints: Constraints
    projected: bool  # whether angles may be projected normals
    rows_per_coefficient: float

    def closed_form(self, layout: Layout) -> Self:
        """The part with no projected normal, or all of it if some angle is required to have a parent."""
        angles = layout.angles.tolist()
        if not (self.projected and angles) or any(self.constraints.required[node] for node in angles):
            return self
        return replace(
            self, constraints=self.constraints.narrowed(dict.fromkeys(angles, ())), projected=False
        )


def structure_step(source: Source, fit: Fit, space: Space) -> MixtureNetwork:
    """Return the best structure found from the fit's own, with its parameters."""
    current = fit.network.structure
    score = ExpectedBic(source, fit, space)
    graph = search(score, score.shortlisted(), _STRATEGY, start=current.graph)
    projected, roots = np.zeros(fit.network.coefficients.shape), set()
    for node in current.layout.angles.tolist() if space.projected else []:
        coefficients, value = score.projected_fit(node, graph[node])
        projected[:, current.layout.slots_of[node]] = coefficients
        # The two kinds of root have as many parameters, and chance alone must not displace the plainer.
        margin = 0 if current.kinds[node] == PROJECTED else score.scale * math.log(source.n_rows) / 2
        if not graph[node] and value > score.von_mises[node] + margin:
            roots.add(node)
    structure = Structure(current.layout, graph, frozenset(roots))
    return estimate(structure, fit.expectation.sums.moments, projected)


class ExpectedBic:
    """A node's share of 2Q - v log N, where Q is the expected log-likelihood of the complete data."""

    def __init__(self, source: Source, fit: Fit, space: Space) -> None:
        self.network, self.layout, self.space = fit.network, fit.network.layout, space
        self.means, self.counts = fit.expectation.means, fit.expectation.counts
        self.penalty = fit.network.n_clusters * math.log(source.n_rows)
        fewest = self.counts.min()
        self.most_coefficients = min(fewest - 2, fewest / max(space.rows_per_coefficient, 1e-9))
        self.von_mises = self._von_mises_likelihoods(self.means[:, 0], self.counts)
        self._fits: dict[int, dict[Parents, tuple[np.ndarray, float]]] = {}
        if space.projected:
            self.data = source.sample.weighted_points(fit.network)
            self.scale = source.n_rows / source.sample.n_rows
            totals = np.array([self.data.weights[a:b] @ self.data.points[a:b] for a, b in self.data.spans])
            self.sample_von_mises = self._von_mises_likelihoods(totals / totals[:, :1], totals[:, 0])
            plain = Structure(self.layout, (Parents(),) * self.layout.n_nodes, frozenset(self.von_mises))
            self.plain = estimate(plain, fit.expectation.sums.moments).coefficients

    def local(self, node: int, parent_sets: Sequence[Parents]) -> np.ndarray:
        designs, sizes = self.layout.designs(parent_sets)
        held = self.network.structure.graph[node]
        coefficients = sizes * len(self.layout.slots_of[node])
        allowed = (coefficients <= self.most_coefficients) | np.array(
            [parents <= held for parents in parent_sets]
        )
        if self.layout.circular[node]:
            pairs = zip(parent_sets, allowed, strict=True)
            values = np.array([self._angle(node, parents) if ok else -np.inf for parents, ok in pairs])
            return 2 * values - self.penalty * coefficients
        residuals = self._residuals(self.layout.slots[node], designs, sizes)
        values = self.counts @ regression.log_likelihood(residuals, self.layout.least_variance[node])
        return np.where(allowed, 2 * values - self.penalty * (coefficients + 1), -np.inf)

    def shortlisted(self) -> Constraints:
        """Narrow each angle's new parents to those that best predict its cosine and sine linearly."""
        constraints, structure = self.space.constraints, self.network.structure
        candidates = {}
        for node in self.layout.angles.tolist():
            held, slot = structure.graph[node], self.layout.slots[node]
            others = [other for other in constraints.optional(node) if other not in held]
            if len(others) <= _CANDIDATES + _REVERSALS:
                continue
            designs, sizes = self.layout.designs([held | {other} for other in others])
            left = self._residuals(slot, designs, sizes) + self._residuals(slot + 1, designs, sizes)
            cost = self.counts @ np.log(left + regression.RIDGE) + self.penalty * sizes
            ranked = [others[i] for i in np.argsort(cost, kind="stable")]
            free = [other for other in ranked if not structure.ancestry[other, node]]
            children = [other for other in ranked if structure.arcs[other, node]]
            candidates[node] = [*held, *free[:_CANDIDATES], *children[:_REVERSALS]]
        return constraints.narrowed(candidates)

    def projected_fit(self, node: int, parents: Parents) -> tuple[np.ndarray, float]:
        """Return an angle's (clusters, 2, width) coefficients and its log-likelihood over all rows."""
        fits = self._fits.setdefault(node, {})
        if parents not in fits:
            slots, design = self.layout.slots_of[node], self.layout.design(parents)
            cap = self.layout.most_concentration[node]
            start = self._start(node, parents, design)
            found, values = projected_normal.fit(self.data, slots[0], design, start, cap, _FIT_TOLERANCE)
            coefficients = np.zeros((len(found), 2, self.layout.width))
            coefficients[:, :, design] = found.swapaxes(1, 2)
            # Only the gain over a von Mises comes from the sample. Scaling it up also scales up what a
            # parameter gains by chance, half a unit each, so that excess is taken off.
            gain = self.scale * (values.sum() - self.sample_von_mises[node])
            chance = (self.scale - 1) * len(found) * (len(design) - 1)
            fits[parents] = coefficients, self.von_mises[node] + gain - chance
        return fits[parents]

    def _start(self, node: int, parents: Parents, design: list[int]) -> np.ndarray:
        """The coefficients on this design whose means are closest to those of the nearest known fit."""
        structure, slots = self.network.structure, self.layout.slots_of[node]
        known = {Parents(): self.plain[:, slots]}
        if structure.kinds[node] == PROJECTED:
            known[structure.graph[node]] = self.network.coefficients[:, slots]
        known |= {others: fit[0] for others, fit in self._fits[node].items()}
        nearest = min(known, key=lambda others: 1.5 * len(others - parents) + len(parents - others))
        if nearest <= parents:
            return known[nearest][:, :, design].swapaxes(1, 2)
        products = self.means[:, design]
        gram = products[:, :, design] + regression.RIDGE * np.eye(len(design))
        return np.linalg.solve(gram, products @ known[nearest].swapaxes(1, 2))

    def _angle(self, node: int, parents: Parents) -> float:
        if not self.space.projected:
            return self.von_mises[node]
        value = self.projected_fit(node, parents)[1]
        # A root takes the better kind, or an arc would be rewarded for changing the density's shape.
        return value if parents else max(value, self.von_mises[node])

    def _residuals(self, slot: int, designs: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return regression.regress(self.means, np.full(len(sizes), slot), designs, sizes)[1]

    def _von_mises_likelihoods(self, mean_rows: np.ndarray, counts: np.ndarray) -> dict[int, float]:
        angles = self.layout.angles
        a_row = von_mises.fit(self.layout.resultants(mean_rows), self.layout.most_concentration[angles])[2]
        return dict(zip(angles.tolist(), (counts @ a_row).tolist(), strict=True))
