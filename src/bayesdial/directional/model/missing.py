"""Integrate missing values out, within each cluster.

Missing numbers are jointly Gaussian given the rest, which is exact. One missing angle is summed over a
grid. Several missing angles, or a missing number that is a parent of an angle, take importance sampling
with fixed draws. So does a missing value of a kind that the compiled kernels do not know.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayesdial.directional.model.gap_kernels import FillingPlan, GaussianFactors, complete
from bayesdial.directional.model.network import MixtureNetwork, spans_of
from bayesdial.directional.model.posterior import independent_posterior
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.layout import Layout

_DRAWS = 1024
_BLOCK_CELLS = 400_000
# Past this concentration an angle has no mass to speak of beyond so many standard deviations.
_TIGHT, _DEVIATIONS = 64.0, 12.0


@dataclass(frozen=True, slots=True)
class GapAccuracy:
    """How thoroughly gaps are integrated out. Fitting does it often, and so more coarsely than scoring."""

    draws: int  # for a row that takes importance sampling
    grid: float  # grid points on a full circle, for each square root of concentration
    fill_all: bool  # fill even the angles with no observed descendant, which no density needs
    draw_all: bool = False  # give draws, never a mean and a covariance


SCORING = GapAccuracy(_DRAWS, 8, fill_all=False)
IMPUTING = GapAccuracy(_DRAWS, 8, fill_all=True)
FITTING = GapAccuracy(32, 5, fill_all=True)
SEARCHING = GapAccuracy(32, 5, fill_all=True, draw_all=True)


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
        self._points, log_volumes = complete(
            network.for_kernels, self._plan, self._gaussians, gaps.rows, self._counts, grids
        )
        self._fill_uncompiled(log_volumes, accuracy.draws)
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
        """Return (rows, width): each row's expected value, given its (clusters, rows) memberships."""
        weighted = np.add.reduceat(self._points * self._point_weights(memberships)[:, None], self._starts)
        expected: np.ndarray = weighted.reshape(*self._counts.shape, -1).sum(axis=0)
        return expected

    def one_point_each(self) -> np.ndarray:
        """Return (clusters, rows, width): a point for each row, picked in proportion to its weight."""
        # Each row's points weigh 1 together, so the n-th row's take the running total from n to n + 1.
        running = np.cumsum(self._point_weights(np.ones(self._counts.shape)))
        uniforms = np.random.default_rng(0).uniform(1e-6, 1 - 1e-6, self._counts.size)
        picked = np.searchsorted(running, np.arange(self._counts.size) + uniforms)
        return self._points[picked].reshape(*self._counts.shape, -1)

    def _fill_uncompiled(self, log_volumes: np.ndarray, draws: int) -> None:
        """Redo the rows with a gap that the kernel cannot fill: each kind draws its own, parents first."""
        structure, gaps = self._network.structure, self._gaps
        rows = np.flatnonzero(gaps.missing[gaps.patterns][:, ~structure.compiled].any(axis=1))
        if not rows.size:
            return
        missing = np.repeat(gaps.missing[gaps.patterns[rows]], draws, axis=0)
        normals = self._plan.normals[_runs(self._plan.first_draws[rows], draws)]
        for cluster, starts in enumerate(self._starts.reshape(self._counts.shape)):
            points = np.repeat(gaps.rows[rows], draws, axis=0)
            own_log_volumes = np.full(len(points), -np.log(draws))
            for index in structure.order:
                node, lacking = structure.nodes[index], np.flatnonzero(missing[:, index])
                design = points[np.ix_(lacking, node.design)]
                points[lacking, node.slots], log_densities = structure.kinds[index].fill_gaps(
                    self._network.local(index, cluster), design, normals[lacking, node.slots]
                )
                own_log_volumes[lacking] -= log_densities
            places = _runs(starts[rows], draws)
            self._points[places], log_volumes[places] = points, own_log_volumes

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


def _runs(starts: np.ndarray, length: int) -> np.ndarray:
    """Return `length` consecutive numbers from each of the starts, one run after another."""
    runs: np.ndarray = starts[:, None] + np.arange(length)
    return runs.ravel()


def _pairs_in_use(numbers: np.ndarray) -> np.ndarray:
    """Return (patterns, most, most): true where neither of two (patterns, most) slots is padding."""
    in_use = numbers > 0
    return in_use[:, :, None] & in_use[:, None, :]


@cache
def _normals(width: int) -> np.ndarray:
    """Return (draws, width) fixed standard normals that are spread more evenly than random ones."""
    from scipy.stats import qmc

    uniforms = qmc.Sobol(width, seed=0).random(_DRAWS)
    return np.ascontiguousarray(ndtri(np.clip(uniforms, 1e-6, 1 - 1e-6)))


def _plan(network: MixtureNetwork, gaps: IncompleteRows, accuracy: GapAccuracy) -> FillingPlan:
    structure, layout, missing = network.structure, network.layout, gaps.missing
    # Each of these masks is (patterns, nodes).
    has_observed_descendant = ~missing @ structure.ancestry
    matters = ~missing | has_observed_descendant | accuracy.fill_all
    angles = missing & layout.circular & structure.compiled & matters
    numbers = missing & layout.jointly_gaussian
    has_non_gaussian_child = (matters & ~layout.jointly_gaussian) @ structure.arcs
    needs_draws = (numbers & (has_non_gaussian_child | accuracy.draw_all)) | (missing & ~structure.compiled)
    drawn = needs_draws.any(axis=1) | (angles.sum(axis=1) > 1)
    # With few draws each, rows take different ones, so that their errors cancel.
    first_draws = gaps.turns * accuracy.draws % _DRAWS
    normals = _normals(network.layout.width) if drawn.any() else np.empty((0, 0))
    order = np.array(structure.order, dtype=np.int64)
    return FillingPlan(gaps.patterns, missing, gaps.numbers, drawn, angles, order, normals, first_draws)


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
    counts = np.tile(np.where(plan.drawn, accuracy.draws, 1)[gaps.patterns], (network.n_clusters, 1))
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
