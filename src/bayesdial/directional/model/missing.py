"""Integrate missing values out, within each cluster.

Missing numbers are jointly Gaussian given the rest, which is exact. One missing angle is summed over a
grid. Several missing angles, or a missing number that is a parent of an angle, take importance sampling
with fixed draws. Gaps in or beside nodes of other kinds go to `drawn_gaps`, and one such number alone is
summed over Gauss-Hermite points.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import roots_hermitenorm

from bayesdial.directional.model.drawn_gaps import DrawingOrder, draw_gaps, even_normals
from bayesdial.directional.model.gap_kernels import FillingPlan, GaussianFactors, complete
from bayesdial.directional.model.network import MixtureNetwork, spans_of
from bayesdial.directional.model.posterior import independent_posterior
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.layout import Layout
from bayesdial.directional.nodes.slots import FEWEST_STRATA, MOST_STRATA

_DRAWS = MOST_STRATA
_BLOCK_CELLS = 400_000
# Past this concentration an angle has no mass to speak of beyond so many standard deviations.
_TIGHT, _DEVIATIONS = 64.0, 12.0


@dataclass(frozen=True, slots=True)
class GapAccuracy:
    """How thoroughly gaps are integrated out. Fitting does it often, and so more coarsely than scoring."""

    draws: int  # for a row that takes importance sampling
    grid: float  # grid points on a full circle, for each square root of concentration
    hermite: int  # points for a lone number
    fill_all: bool  # fill even the angles with no observed descendant, which no density needs
    draw_all: bool = False  # give draws, never a mean and a covariance


SCORING = GapAccuracy(_DRAWS, 8, 96, fill_all=False)
IMPUTING = GapAccuracy(_DRAWS, 8, 96, fill_all=True)
FITTING = GapAccuracy(FEWEST_STRATA, 5, 8, fill_all=True)
SEARCHING = GapAccuracy(FEWEST_STRATA, 5, 8, fill_all=True, draw_all=True)


@dataclass(frozen=True, eq=False)
class IncompleteRows:
    """A block of encoded rows with missing values."""

    rows: np.ndarray  # (rows, width) with 0 in the gaps
    positions: np.ndarray  # (rows,) where they stand among the rows that were given
    patterns: np.ndarray  # (rows,) each row's pattern of gaps
    missing: np.ndarray  # (patterns, nodes) bool
    numbers: np.ndarray  # (patterns, most) the slots of the missing Gaussian numbers, padded with zeros
    turns: np.ndarray  # (rows,) consecutive numbers, by which rows take different draws

    @classmethod
    def blocks(cls, rows: np.ndarray, layout: Layout, accuracy: GapAccuracy, before: int = 0) -> list[Self]:
        """Find the incomplete ones among (rows, width), in blocks whose completed points fit in memory.

        With `before` incomplete rows in earlier pieces, each row gets the draws it has in the whole table.
        """
        positions = np.flatnonzero(np.isnan(rows).any(axis=1))
        size = max(4, _BLOCK_CELLS // (layout.width * accuracy.draws))
        turns = (before + np.arange(len(positions))) % size
        blocks = [slice(start, start + size) for start in range(0, len(positions), size)]
        return [cls._of(rows[positions[block]], positions[block], turns[block], layout) for block in blocks]

    @classmethod
    def _of(cls, rows: np.ndarray, positions: np.ndarray, turns: np.ndarray, layout: Layout) -> Self:
        missing, patterns = np.unique(np.isnan(rows[:, layout.first_slots]), axis=0, return_inverse=True)
        slots = np.where(missing & layout.jointly_gaussian, layout.first_slots, 0)
        most = max(1, np.count_nonzero(slots, axis=1).max())
        zeros_last = np.sort(slots, axis=1)[:, ::-1]
        return cls(
            np.ascontiguousarray(np.nan_to_num(rows)),
            positions,
            patterns.ravel(),
            np.ascontiguousarray(missing),
            zeros_last[:, :most].copy(),
            turns,
        )

    def with_nans(self, layout: Layout) -> np.ndarray:
        """The (rows, width) rows as they were given."""
        rows = self.rows.copy()
        after_the_one = rows[:, 1:]
        after_the_one[np.repeat(self.missing[self.patterns], layout.n_slots, axis=1)] = np.nan
        return rows


class Completion:
    """Each row of a block as weighted complete points, in each cluster.

    Attributes:
        log_densities: (clusters, rows), each cluster's own log density of what was observed.
    """

    def __init__(self, network: MixtureNetwork, gaps: IncompleteRows, accuracy: GapAccuracy) -> None:
        self._network, self._gaps = network, gaps
        self._plan = _plan(network, gaps, accuracy)
        self._gaussians = _gaussian_factors(network, gaps)
        self._counts, grids = _grids(network, gaps, self._plan, accuracy)
        self._spans = spans_of(self._counts.sum(axis=1))
        self._starts = spans_of(self._counts.ravel())[:, 0]
        general = self._general_points(accuracy)
        self._points, log_volumes = complete(
            network.for_kernels, self._plan, self._gaussians, gaps.rows, self._counts, grids, *general
        )
        log_masses = log_volumes + network.point_log_densities(self._points, self._spans)
        top = np.maximum.reduceat(log_masses, self._starts)
        self._masses = np.exp(log_masses - self._for_each_point(top))
        self._totals = np.add.reduceat(self._masses, self._starts).reshape(self._counts.shape)
        self.log_densities: np.ndarray = top.reshape(self._counts.shape) + np.log(self._totals)

    def add_to(self, sums: WeightedSums, weights: np.ndarray) -> None:
        """Add the rows' expected sums, with their (clusters, rows) weights."""
        self._network.add_points(self._points, self._spans, self._point_weights(weights), sums)
        # Numbers that were not drawn stand at their conditional means, so their covariance is still owed.
        roots, numbers, width = self._gaussians.roots, self._gaps.numbers, self._network.layout.width
        pattern_weights = np.array([np.bincount(self._gaps.patterns, own) for own in weights])
        pattern_weights[:, self._plan.drawn] = 0
        covariances = np.where(_pairs_in_use(numbers), roots @ roots.swapaxes(2, 3), 0)
        covariances *= pattern_weights[:, :, None, None]
        cells = (numbers[:, :, None] * width + numbers[:, None, :]).ravel()  # in the flattened moments
        for moments, covariance in zip(sums.moments, covariances, strict=True):
            moments += np.bincount(cells, covariance.ravel(), width * width).reshape(width, width)

    def expected_rows(self, memberships: np.ndarray) -> np.ndarray:
        """Return (rows, width): what decodes to each row's expected values, given its memberships.

        `memberships` is (clusters, rows).
        """
        structure, weights = self._network.structure, self._point_weights(memberships)[:, None]

        def average(values: np.ndarray) -> np.ndarray:
            totals = np.add.reduceat(values * weights, self._starts)
            means: np.ndarray = totals.reshape(*self._counts.shape, -1).sum(axis=0)
            return means

        expected = average(self._points)
        for index in np.flatnonzero(structure.layout.transformed & self._gaps.missing.any(axis=0)):
            kind, node = structure.kinds[index], structure.nodes[index]
            values = kind.decode(node.column, self._points[:, node.slots])
            expected[:, node.slots] = kind.encode(node.column, average(values[:, None])[:, 0])
        return expected

    def one_point_each(self) -> np.ndarray:
        """Return (clusters, rows, width): a point for each row, picked in proportion to its weight."""
        # Each row's points weigh 1 together, so the n-th row's take the running total from n to n + 1.
        running = np.cumsum(self._point_weights(np.ones(self._counts.shape)))
        uniforms = np.random.default_rng(0).uniform(1e-6, 1 - 1e-6, self._counts.size)
        picked = np.searchsorted(running, np.arange(self._counts.size) + uniforms)
        return self._points[picked].reshape(*self._counts.shape, -1)

    def _general_points(self, accuracy: GapAccuracy) -> tuple[np.ndarray, np.ndarray]:
        """The points and log volumes of the rows that the kernel cannot fill, one cluster after another."""
        network, gaps, plan = self._network, self._gaps, self._plan
        rows = np.flatnonzero(plan.general[gaps.patterns])
        if not rows.size:
            return np.empty((0, network.layout.width)), np.empty(0)
        counts = self._counts[0, rows]
        row_of = np.repeat(rows, counts)
        ranks = np.arange(len(row_of)) - np.repeat(spans_of(counts)[:, 0], counts)  # among a row's points
        patterns = gaps.patterns[row_of]
        normals = plan.normals.take(plan.first_draws[row_of] + ranks, axis=0)
        log_shares = np.full(len(ranks), -np.log(accuracy.draws))
        lone = np.flatnonzero(_lone_numbers(network, gaps, plan)[patterns])
        knots, log_weights = _hermite(accuracy.hermite)
        own_slots = network.layout.first_slots[gaps.missing.argmax(axis=1)][patterns[lone]]
        normals[lone, own_slots], log_shares[lone] = knots[ranks[lone]], log_weights[ranks[lone]]
        order = DrawingOrder.of(network.structure, gaps.missing & plan.general[:, None])
        points = np.tile(gaps.rows.take(row_of, axis=0), (network.n_clusters, 1, 1))
        log_volumes = [
            log_shares - draw_gaps(network, cluster, order, patterns, normals, own)
            for cluster, own in enumerate(points)
        ]
        return points.reshape(-1, network.layout.width), np.concatenate(log_volumes)

    def _point_weights(self, weights: np.ndarray) -> np.ndarray:
        """Share out (clusters, rows) weights among each row's points."""
        shared: np.ndarray = self._masses * self._for_each_point(weights / self._totals)
        return shared

    def _for_each_point(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values.ravel(), self._counts.ravel())


def observed_log_densities(network: MixtureNetwork, rows: np.ndarray) -> np.ndarray:
    """Return (clusters, rows): each cluster's own log density of the values in (rows, width) rows."""
    is_complete = ~np.isnan(rows).any(axis=1)
    if is_complete.all():
        return network.log_densities(rows)
    densities = np.empty((network.n_clusters, len(rows)))
    densities[:, is_complete] = network.log_densities(rows[is_complete])
    for gaps in IncompleteRows.blocks(rows, network.layout, SCORING):
        densities[:, gaps.positions] = Completion(network, gaps, SCORING).log_densities
    return densities


def imputed(network: MixtureNetwork, rows: np.ndarray) -> np.ndarray:
    """Return (rows, width) encoded rows with their expected values in the gaps."""
    filled = rows.copy()
    for gaps in IncompleteRows.blocks(rows, network.layout, IMPUTING):
        completion = Completion(network, gaps, IMPUTING)
        _, memberships = independent_posterior(network.weights, completion.log_densities)
        filled[gaps.positions] = completion.expected_rows(memberships)
    return filled


def _pairs_in_use(numbers: np.ndarray) -> np.ndarray:
    """Return (patterns, most, most): true where neither of two (patterns, most) slots is padding."""
    in_use = numbers > 0
    return in_use[:, :, None] & in_use[:, None, :]


@cache
def _hermite(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Return points, and the logarithms of their weights, that average over a standard normal."""
    knots, weights = roots_hermitenorm(n_points)
    return knots, np.log(weights / weights.sum())


def _lone_numbers(network: MixtureNetwork, gaps: IncompleteRows, plan: FillingPlan) -> np.ndarray:
    """Return (patterns,): true where the one gap is a number whose integrand is about a normal density."""
    layout = network.layout
    smooth = layout.near_gaussian & (layout.n_slots == 1) & ~(~layout.near_gaussian @ network.structure.arcs)
    lone: np.ndarray = plan.general & (gaps.missing.sum(axis=1) == 1) & (gaps.missing @ smooth)
    return lone


def _plan(network: MixtureNetwork, gaps: IncompleteRows, accuracy: GapAccuracy) -> FillingPlan:
    structure, layout, missing = network.structure, network.layout, gaps.missing
    # Each of these masks is (patterns, nodes).
    has_observed_descendant = ~missing @ structure.ancestry
    matters = ~missing | has_observed_descendant | accuracy.fill_all
    angles = missing & layout.circular & structure.compiled & matters
    numbers = missing & layout.jointly_gaussian
    has_non_gaussian_child = (matters & ~layout.jointly_gaussian) @ structure.arcs
    needs_draws = numbers & (has_non_gaussian_child | accuracy.draw_all)
    kernel_fills = structure.compiled & (layout.circular | layout.jointly_gaussian) & ~layout.transformed
    kernel_ignores_child = (layout.near_gaussian & ~layout.jointly_gaussian) @ structure.arcs
    general = (missing & ~kernel_fills).any(axis=1) | (numbers & kernel_ignores_child).any(axis=1)
    drawn = general | needs_draws.any(axis=1) | (angles.sum(axis=1) > 1)
    # With few draws each, rows take different ones, so that their errors cancel.
    first_draws = gaps.turns * accuracy.draws % _DRAWS
    normals = even_normals(layout.width, _DRAWS) if drawn.any() else np.empty((0, 0))
    order = np.array(structure.order, dtype=np.int64)
    return FillingPlan(
        gaps.patterns, missing, gaps.numbers, drawn, general, angles, order, normals, first_draws
    )


def _gaussian_factors(network: MixtureNetwork, gaps: IncompleteRows) -> GaussianFactors:
    quadratic, numbers = network.quadratic_form(network.layout.jointly_gaussian), gaps.numbers
    # (clusters, patterns, most, most): the precision matrix of each pattern's missing numbers.
    precisions = quadratic[:, numbers[:, :, None], numbers[:, None, :]]
    factors = np.linalg.cholesky(np.where(_pairs_in_use(numbers), precisions, np.eye(numbers.shape[1])))
    half_log_determinants = np.log(factors.diagonal(axis1=2, axis2=3)).sum(axis=2)
    log_volumes = np.count_nonzero(numbers, axis=1) * np.log(2 * np.pi) / 2 - half_log_determinants
    roots = np.linalg.inv(factors).swapaxes(2, 3)
    return GaussianFactors(*map(np.ascontiguousarray, (quadratic, roots, log_volumes)))


def _grids(
    network: MixtureNetwork, gaps: IncompleteRows, plan: FillingPlan, accuracy: GapAccuracy
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (clusters, rows) numbers of points, and the (clusters, rows, 3) grids of lone angles.

    A grid is finer where the angle or its children are sharper, and spans only where the angle has mass.
    """
    layout, coefficients = network.layout, network.coefficients
    by_pattern = np.select(
        [_lone_numbers(network, gaps, plan), plan.drawn], [accuracy.hermite, accuracy.draws], 1
    )
    counts = np.tile(by_pattern[gaps.patterns], (network.n_clusters, 1))
    grids = np.zeros((*counts.shape, 3))
    on_grid = plan.angles & ~plan.drawn[:, None]
    slot_precisions = np.repeat(network.precisions, layout.n_slots, axis=1)
    for node in np.flatnonzero(on_grid.any(axis=0)):
        rows, slot = np.flatnonzero(on_grid[gaps.patterns, node]), layout.first_slots[node]
        means = coefficients[:, slot : slot + 2] @ gaps.rows[rows].T
        own = network.precisions[:, node, None] * (means**2).sum(axis=1)
        children = ((coefficients[:, 1:, slot : slot + 2] ** 2).sum(axis=2) * slot_precisions).sum(axis=1)
        reach = np.where(own > _TIGHT, _DEVIATIONS / np.sqrt(np.maximum(own, _TIGHT)), np.pi)
        wanted = accuracy.grid * np.sqrt(own + children[:, None]) * reach / np.pi
        size = np.ceil(np.clip(wanted, 4 * accuracy.grid, 16 * accuracy.draws))
        counts[:, rows] = size
        grids[:, rows, 0] = slot
        grids[:, rows, 1] = np.arctan2(means[:, 1], means[:, 0]) - reach
        grids[:, rows, 2] = 2 * reach / size
    return counts, grids
