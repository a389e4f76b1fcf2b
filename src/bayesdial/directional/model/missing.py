"""Integrate missing values out, within each cluster.

Missing numbers are jointly Gaussian given the rest, which is exact. One missing angle is summed over a
grid. Several missing angles, or a missing number that is a parent of an angle, take importance sampling
with fixed draws.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayesdial.directional.model.completion import Gaussians, Plan, complete
from bayesdial.directional.model.kernels import PROJECTED, Sums
from bayesdial.directional.model.layout import Layout
from bayesdial.directional.model.network import MixtureNetwork, spans_of

_DRAWS = 1024
_BLOCK_CELLS = 400_000
# Past this concentration an angle has no mass to speak of beyond so many standard deviations.
_TIGHT, _DEVIATIONS = 64.0, 12.0


@dataclass(frozen=True, slots=True)
class Purpose:
    """What the completed points are for, and so how many are needed."""

    draws: int
    grid: float  # grid points on a full circle, for each square root of concentration
    fill_all: bool  # fill even the angles with no observed descendant, which no density needs
    draw_all: bool = False  # give draws, never a mean and a covariance


SCORING = Purpose(_DRAWS, 8, fill_all=False)
IMPUTING = Purpose(_DRAWS, 8, fill_all=True)
FITTING = Purpose(32, 5, fill_all=True)
SEARCHING = Purpose(32, 5, fill_all=True, draw_all=True)


@dataclass(frozen=True, eq=False)
class Gaps:
    """A block of encoded rows with missing values."""

    rows: np.ndarray  # with 0 in the gaps
    patterns: np.ndarray  # (rows,)
    missing: np.ndarray  # (patterns, nodes)
    numbers: np.ndarray  # (patterns, most) the slots of the missing numbers, padded with zeros
    turns: np.ndarray  # (rows,) consecutive numbers, by which rows take different draws

    @classmethod
    def blocks(cls, rows: np.ndarray, layout: Layout, purpose: Purpose, before: int = 0) -> list[Self]:
        """Split rows into blocks whose completed points fit in memory.

        With `before` incomplete rows in earlier pieces, each row gets the draws it has in the whole table.
        """
        size = max(4, _BLOCK_CELLS // (layout.width * purpose.draws))
        turns = (before + np.arange(len(rows))) % size
        blocks = [slice(start, start + size) for start in range(0, len(rows), size)]
        return [cls._of(rows[block], turns[block], layout) for block in blocks]

    @classmethod
    def _of(cls, rows: np.ndarray, turns: np.ndarray, layout: Layout) -> Self:
        missing, patterns = np.unique(np.isnan(rows[:, layout.slots]), axis=0, return_inverse=True)
        slots = np.where(missing & ~layout.circular, layout.slots, 0)
        numbers = -np.sort(-slots, axis=1)[:, : max(1, np.count_nonzero(slots, axis=1).max())]
        return cls(
            np.ascontiguousarray(np.nan_to_num(rows)),
            patterns.ravel(),
            np.ascontiguousarray(missing),
            np.ascontiguousarray(numbers),
            turns,
        )

    def with_nans(self, layout: Layout) -> np.ndarray:
        """The rows as they were given."""
        slots = np.repeat(self.missing[self.patterns], 1 + layout.circular, axis=1)
        return np.where(np.pad(slots, ((0, 0), (1, 0))), np.nan, self.rows)


class Completion:
    """Each row of a block as weighted complete points, in each cluster."""

    def __init__(self, network: MixtureNetwork, gaps: Gaps, purpose: Purpose) -> None:
        self.network, self.gaps = network, gaps
        self.plan = _plan(network, gaps, purpose)
        self.gaussians = _gaussians(network, gaps)
        self.counts, grids = _grids(network, gaps, self.plan, purpose)
        self.points, terms = complete(network.nodes, self.plan, self.gaussians, gaps.rows, self.counts, grids)
        self.spans = spans_of(self.counts.sum(axis=1))
        self.starts = spans_of(self.counts.ravel())[:, 0]
        terms += network.visit(self.points, self.spans)
        top = np.maximum.reduceat(terms, self.starts)
        self._masses = np.exp(terms - self._spread(top))
        self._totals = np.add.reduceat(self._masses, self.starts).reshape(self.counts.shape)
        # (clusters, rows): each cluster's own log density of what was observed.
        self.log_densities = top.reshape(self.counts.shape) + np.log(self._totals)

    @cached_property
    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        return posterior(self.network, self.log_densities)

    def add_to(self, sums: Sums) -> float:
        """Add the rows' expected sums, and return their log-likelihood."""
        log_likelihoods, shares = self.posterior
        self.network.visit(self.points, self.spans, (self._weights(shares), sums))
        roots, numbers = self.gaussians.roots, self.gaps.numbers
        exact = np.array([np.bincount(self.gaps.patterns, row) for row in shares]) * ~self.plan.drawn
        real = (numbers > 0)[:, :, None] & (numbers > 0)[:, None, :]
        covariances = (roots @ roots.swapaxes(2, 3)) * real * exact[:, :, None, None]
        width = self.network.layout.width
        cells = (numbers[:, :, None] * width + numbers[:, None, :]).ravel()
        for moments, covariance in zip(sums.moments, covariances, strict=True):
            moments += np.bincount(cells, covariance.ravel(), width * width).reshape(width, width)
        return float(log_likelihoods.sum())

    def expected_rows(self) -> np.ndarray:
        """Each encoded row's expected value, given what was observed."""
        weighted = np.add.reduceat(self.points * self._weights(self.posterior[1])[:, None], self.starts)
        return weighted.reshape(*self.counts.shape, -1).sum(axis=0)

    def one_point_each(self) -> np.ndarray:
        """Return (clusters, rows, width): a point for each row, picked in proportion to its weight."""
        running = np.cumsum(self._weights(np.ones(self.counts.shape)))
        uniforms = np.random.default_rng(0).uniform(1e-6, 1 - 1e-6, self.counts.size)
        picked = np.searchsorted(running, np.arange(self.counts.size) + uniforms)
        return self.points[picked].reshape(*self.counts.shape, -1)

    def _weights(self, shares: np.ndarray) -> np.ndarray:
        return self._masses * self._spread(shares / self._totals)

    def _spread(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values.ravel(), self.counts.ravel())


def posterior(network: MixtureNetwork, log_densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's log-likelihood, and the (clusters, rows) probabilities of membership."""
    joint = log_densities + np.log(network.weights)[:, None]
    top = joint.max(axis=0)
    shares = np.exp(joint - top)
    totals = shares.sum(axis=0)
    return top + np.log(totals), shares / totals


def observed_log_densities(network: MixtureNetwork, rows: np.ndarray) -> np.ndarray:
    """Return (clusters, rows): each cluster's own log density of the values that are there."""
    incomplete = np.isnan(rows).any(axis=1)
    if not incomplete.any():
        return network.log_densities(rows)
    densities = np.empty((network.n_clusters, len(rows)))
    densities[:, ~incomplete] = network.log_densities(rows[~incomplete])
    blocks = Gaps.blocks(rows[incomplete], network.layout, SCORING)
    densities[:, incomplete] = np.hstack([Completion(network, b, SCORING).log_densities for b in blocks])
    return densities


def imputed(network: MixtureNetwork, rows: np.ndarray) -> np.ndarray:
    """Return encoded rows with their expected values in the gaps."""
    filled, incomplete = rows.copy(), np.isnan(rows).any(axis=1)
    if blocks := Gaps.blocks(rows[incomplete], network.layout, IMPUTING):
        filled[incomplete] = np.vstack([Completion(network, b, IMPUTING).expected_rows() for b in blocks])
    return filled


@cache
def _normals(width: int) -> np.ndarray:
    from scipy.stats import qmc

    uniforms = qmc.Sobol(width, seed=0).random(_DRAWS)
    return np.ascontiguousarray(ndtri(np.clip(uniforms, 1e-6, 1 - 1e-6)))


def _plan(network: MixtureNetwork, gaps: Gaps, purpose: Purpose) -> Plan:
    structure, circular, missing = network.structure, network.layout.circular, gaps.missing
    matters = np.ones_like(missing) if purpose.fill_all else ~missing | (~missing @ structure.ancestry)
    angles, numbers = missing & circular & matters, missing & ~circular
    feeds_an_angle = purpose.draw_all | ((matters & (structure.kinds == PROJECTED)) @ structure.arcs)
    drawn = (angles.sum(axis=1) > 1) | (numbers & feeds_an_angle).any(axis=1)
    # With few draws each, rows take different ones, so that their errors cancel.
    first_draws = gaps.turns * purpose.draws % _DRAWS
    normals = _normals(network.layout.width) if drawn.any() else np.empty((0, 0))
    return Plan(gaps.patterns, missing, gaps.numbers, drawn, angles, structure.order, normals, first_draws)


def _gaussians(network: MixtureNetwork, gaps: Gaps) -> Gaussians:
    quadratic = network.residual_maps.swapaxes(1, 2) @ network.residual_maps
    numbers, real = gaps.numbers, gaps.numbers > 0
    blocks = quadratic[:, numbers[:, :, None], numbers[:, None, :]]
    factors = np.linalg.cholesky(np.where(real[:, :, None] & real[:, None, :], blocks, np.eye(real.shape[1])))
    log_volumes = real.sum(axis=1) * np.log(2 * np.pi) / 2 - np.log(factors.diagonal(0, 2, 3)).sum(axis=2)
    roots = np.linalg.inv(factors).swapaxes(2, 3)
    return Gaussians(*map(np.ascontiguousarray, (quadratic, roots, log_volumes)))


def _grids(
    network: MixtureNetwork, gaps: Gaps, plan: Plan, purpose: Purpose
) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of points for each cluster and row, and the grid of a lone missing angle."""
    layout, coefficients = network.layout, network.coefficients
    counts = np.tile(np.where(plan.drawn, purpose.draws, 1)[gaps.patterns], (network.n_clusters, 1))
    grids = np.zeros((*counts.shape, 3))
    on_grid = plan.angles & ~plan.drawn[:, None]
    slot_precisions = np.repeat(network.precisions, 1 + layout.circular, axis=1)
    for node in np.flatnonzero(on_grid.any(axis=0)):
        rows, slot = np.flatnonzero(on_grid[gaps.patterns, node]), layout.slots[node]
        means = coefficients[:, slot : slot + 2] @ gaps.rows[rows].T
        own = network.precisions[:, node, None] * (means**2).sum(axis=1)
        children = ((coefficients[:, 1:, slot : slot + 2] ** 2).sum(axis=2) * slot_precisions).sum(axis=1)
        reach = np.where(own > _TIGHT, _DEVIATIONS / np.sqrt(np.maximum(own, _TIGHT)), np.pi)
        wanted = purpose.grid * np.sqrt(own + children[:, None]) * reach / np.pi
        size = np.ceil(np.clip(wanted, 4 * purpose.grid, 16 * purpose.draws))
        counts[:, rows] = size
        grids[:, rows, 0] = slot
        grids[:, rows, 1] = np.arctan2(means[:, 1], means[:, 0]) - reach
        grids[:, rows, 2] = 2 * reach / size
    return counts, grids
