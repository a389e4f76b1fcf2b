"""Ridge regression of the class indicators on summaries.

One eigendecomposition gives the fit under every penalty, for every label, and also the exact predictions for
each fold of a fit to the other folds.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import linalg

from bayesdial.runtime.threads import checkpoint, map_threads
from bayesdial.sequences.evidence.linear import LinearScore
from bayesdial.sequences.evidence.summaries import summaries
from bayesdial.sequences.refinement.folds import Folds
from bayesdial.sequences.refinement.regression import Examples, Regression, best_supported
from bayesdial.sequences.trends.states import TrendStates

# For a design whose rows have a mean squared length of one.
PENALTIES = 10 ** np.arange(2, -3.1, -0.5)
# Limits on the design matrix: its cells, and its shorter side, which is that of the matrix to decompose.
_MOST_CELLS, _MOST_RANK = 2**26, 3000
# Folds cost little here, and with few sequences it matters that each fit sees nearly all of them.
_FOLDS = 20
# Added to a summary's variance, so that scaling does not blow a rare one up.
_STATE_VARIANCE_FLOOR, _TREND_VARIANCE_FLOOR = 0.01, 1e-6
# A trend summary counts up to this many standard deviations from its mean.
_TREND_LIMIT = 4.0
_LEAST_ERROR = 0.02
# The Gram matrix is summed in so many parts whatever the threads, so that its rounding is always the same.
_GRAM_PARTS = 4
# A pass over the design costs about the same for any number of targets up to this.
_TARGETS_A_PASS = 100


def ridge_on_states(examples: Examples, nodes: Sequence[int], most: int, n_jobs: int | None) -> Regression:
    """Regress on at most so many summaries of the features' states."""
    columns = best_supported(examples.cases, nodes, _room(examples, most), n_jobs)

    def values(node: int) -> np.ndarray:
        return summaries(examples.cases, node, columns[node])

    return _fit(examples, columns, values, _STATE_VARIANCE_FLOOR, None, n_jobs)


def ridge_on_trends(
    examples: Examples, trends: dict[int, TrendStates], most: int, n_jobs: int | None
) -> Regression:
    """Regress on the summaries of trend states: on all, or on a seeded choice of at most so many."""
    cases, grid = examples.cases, next(iter(trends.values())).grid
    reach = grid.points if cases.ended.any() else min(grid.points, int(cases.ages.max() / grid.step + 1.5))
    columns = {node: states.distinct_columns(reach) for node, states in trends.items()}
    share, rng = _room(examples, most) / sum(map(len, columns.values())), np.random.default_rng(0)
    if share < 1:
        columns = {
            node: np.sort(rng.choice(own, max(1, int(share * len(own))), replace=False))
            for node, own in columns.items()
        }

    def values(node: int) -> np.ndarray:
        return trends[node].shares(cases, columns[node])

    return _fit(examples, columns, values, _TREND_VARIANCE_FLOOR, _TREND_LIMIT, n_jobs)


def _room(examples: Examples, most: int) -> int:
    count = len(examples.cases)
    return min(most, _MOST_CELLS // count, most if count <= _MOST_RANK else _MOST_RANK)


def _fit(
    examples: Examples,
    columns: dict[int, np.ndarray],
    values_of: Callable[[int], np.ndarray],
    variance_floor: float,
    limit: float | None,
    n_jobs: int | None,
) -> Regression:
    """`values_of` gives a feature's summaries [case, column], with NaN for no evidence."""
    weights, roots = examples.weights, np.sqrt(examples.weights)[:, None]
    mean_of = (weights / weights.sum()).astype(np.float32)
    ends = np.cumsum([len(own) for own in columns.values()], dtype=int)
    places = {
        node: slice(end - len(own), end) for (node, own), end in zip(columns.items(), ends, strict=True)
    }
    # The scaled summaries [case, column], each row times the root of its weight; how they were scaled.
    design = np.empty((len(weights), ends.max(initial=0)), np.float32)
    means, spreads = np.empty(design.shape[1]), np.empty(design.shape[1])

    def fill(node: int) -> LinearScore:
        values, place = values_of(node).astype(np.float32, copy=False), places[node]
        known = ~np.isnan(values)
        values[~known] = 0
        centres = (mean_of @ values) / np.maximum(mean_of @ known, 1e-30)
        values -= centres
        values *= known
        usual = examples.class_means(values)
        if not known.all():
            usual /= np.maximum(examples.class_means(known.astype(np.float32)), 1e-30)
        spreads[place] = spread = np.sqrt(mean_of @ values**2 + np.float32(variance_floor))
        limits = None if limit is None else limit * spread
        if limits is not None:
            np.clip(values, -limits, limits, out=values)
        means[place] = mean = mean_of @ values
        design[:, place] = (values - mean) / spread * roots.astype(np.float32)
        usual = (usual + centres[:, None]).round(3)
        wide_limits = None if limits is None else limits.astype(float)
        return LinearScore(columns[node], centres.astype(float), np.empty(0), wide_limits, usual)

    unfitted = dict(zip(columns, map_threads(fill, columns, n_jobs), strict=True))
    squares = np.einsum("ij,ij->j", design, design).astype(float) / weights.sum()
    length = np.sqrt(max(squares.sum(), 1e-6))
    design /= np.float32(length)
    masks = Folds.deal(examples.groups, 0, weights, _FOLDS).masks
    targets = examples.deviations * roots
    fit = RidgePath(design, roots[:, 0], masks, n_jobs)

    residuals = fit.held_out_residuals(targets)
    errors = examples.by_label((residuals**2).sum(axis=1))
    best = np.repeat(errors.argmin(axis=0), examples.sizes)
    residuals = np.take_along_axis(residuals, best[None, None], axis=0)[0]
    # As in discriminant analysis, scores become log-odds on division by their error variance.
    mean_errors = errors.min(axis=0) / weights.sum() / np.maximum(np.array(examples.sizes) - 1, 1)
    gains = np.repeat(1 / np.maximum(mean_errors, _LEAST_ERROR), examples.sizes)
    slopes = fit.slopes(targets, PENALTIES[best]) * gains / (spreads[:, None] * length)
    support = np.zeros(slopes.shape)
    if examples.cases.ended.all():
        support = fit.held_out_support(targets, residuals, PENALTIES[best])
    support = examples.by_label(support * gains) / weights.sum()
    slopes = slopes.astype(np.float32).astype(float)
    varies = squares > 1e-6
    return Regression(
        {
            node: replace(own, slopes=slopes[places[node]]).only(varies[places[node]])
            for node, own in unfitted.items()
            if varies[places[node]].any()
        },
        intercepts=-means @ slopes,
        held_out=(targets - residuals) / roots * gains,
        support={node: support[place].sum(axis=0) for node, place in places.items()},
        loss=float(errors.min(axis=0).sum()),
    )


class RidgePath:
    """Ridge fits with a free intercept.

    The design [case, column] and the targets [case, target] are centred, and then each row is multiplied by
    its case's entry in `roots`, the root of its weight. `masks` holds each fold's cases [case].
    """

    def __init__(
        self, design: np.ndarray, roots: np.ndarray, masks: list[np.ndarray], n_jobs: int | None = None
    ) -> None:
        self._design, self._masks, self._n_jobs = design, masks, n_jobs
        is_wide = design.shape[0] <= design.shape[1]
        parts = np.array_split(design if is_wide else design.T, _GRAM_PARTS, axis=1)
        gram = reduce(operator.iadd, map_threads(lambda part: part @ part.T, parts, n_jobs))
        checkpoint()
        values, vectors = linalg.eigh(gram, overwrite_a=True, check_finite=False, driver="evd")
        # Smaller eigenvalues are rounding, and no penalty is weak enough to let them count.
        kept = values > max(1e-6 * PENALTIES[-1], 2e-7 * values.max(initial=0.0))
        self._values, vectors = values[kept].astype(float), vectors[:, kept]
        # The design's left singular vectors [case, direction], and the direction of the intercept [case].
        self._basis = vectors if is_wide else design @ (vectors / np.sqrt(values[kept]))
        self._constant = roots / np.linalg.norm(roots)
        self._basis -= np.outer(self._constant, self._constant @ self._basis).astype(design.dtype)

    def held_out_residuals(self, targets: np.ndarray) -> np.ndarray:
        """Each case's residuals [penalty, case, target] under the fit to the other folds.

        If H turns targets into fitted values, those of fold f are (I − H[f, f])⁻¹ times its plain residuals.
        """
        basis, dtype = self._basis, self._basis.dtype
        kept = self._values / (self._values + PENALTIES[:, None])
        along = basis.T @ targets.astype(dtype)
        residuals = np.array([targets - basis @ (own[:, None] * along).astype(dtype) for own in kept])

        def leave_out(held: np.ndarray) -> None:
            # The intercept belongs to H. Without it, a fold's own labels would leak into its predictions.
            directions = np.column_stack([self._constant[held].astype(dtype), basis[held]])
            for own, plain in zip(kept, residuals, strict=True):
                plain[held] = _solve_with_hat(directions * np.sqrt([1, *own], dtype=dtype), plain[held])

        map_threads(leave_out, self._masks, self._n_jobs)
        return residuals

    def held_out_support(
        self, targets: np.ndarray, residuals: np.ndarray, penalties: np.ndarray
    ) -> np.ndarray:
        """The sum over cases of a target times a column's part in its held-out prediction [column, target].

        `residuals` [case, target] are the held-out ones under each target's own penalty [target].
        """
        design, together = self._design, max(1, _TARGETS_A_PASS // len(penalties))

        def of_folds(masks: list[np.ndarray]) -> np.ndarray:
            # With a fold's targets replaced by their held-out predictions, the fit is that without the fold.
            replaced = np.hstack([targets - residuals * held[:, None] for held in masks])
            without = np.hsplit(self.slopes(replaced, np.tile(penalties, len(masks))), len(masks))
            products = (design[held].T @ targets[held].astype(design.dtype) for held in masks)
            return reduce(operator.iadd, map(np.multiply, without, products))

        batches = [self._masks[start : start + together] for start in range(0, len(self._masks), together)]
        return reduce(operator.iadd, map_threads(of_folds, batches, self._n_jobs))

    def slopes(self, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """The coefficients [column, target], for each target under its own penalty [target]."""
        dtype = self._design.dtype
        along = (self._basis.T @ targets.astype(dtype)) / (self._values[:, None] + penalties)
        return np.asarray(self._design.T @ (self._basis @ along.astype(dtype)), float)


def _solve_with_hat(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(I − F Fᵀ)⁻¹ values, for F [case, direction], through a system as small as F's shorter side."""
    cases, directions = factor.shape
    if cases <= directions:
        return np.asarray(np.linalg.solve(np.eye(cases) - factor @ factor.T, values))
    return np.asarray(
        values + factor @ np.linalg.solve(np.eye(directions) - factor.T @ factor, factor.T @ values)
    )
