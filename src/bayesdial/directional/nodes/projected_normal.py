"""Projected-normal nodes, fitted by Newton's method: their log-likelihood is concave.

Coefficients here are (..., q, 2): a row for each design term, a column for each coordinate of the mean.
"""

from dataclasses import dataclass

import numpy as np

from bayesdial.directional.model.kernels import PROJECTED, Nodes, Sums, visit_points
from bayesdial.directional.nodes.regression import RIDGE

_MOST_PASSES = 40


@dataclass(frozen=True, eq=False)
class WeightedPoints:
    """Complete encoded rows with weights. Cluster k owns those from spans[k, 0] to spans[k, 1]."""

    points: np.ndarray
    weights: np.ndarray
    spans: np.ndarray


def within_cap(coefficients: np.ndarray, moments: np.ndarray, cap: np.ndarray | float) -> np.ndarray:
    """Shrink coefficients until the mean of |Bu|² is at most the cap. `moments` is Σ w u uᵀ."""
    size = (coefficients * (moments @ coefficients)).sum(axis=(-2, -1)) / moments[..., 0, 0]
    return coefficients * np.sqrt(cap / np.maximum(size, cap))[..., None, None]


def newton_step(
    coefficients: np.ndarray,
    moments: np.ndarray,
    pulls: np.ndarray,
    curvatures: np.ndarray,
    cap: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a step that ends within the cap, and the gain in log-likelihood that it promises."""
    size, count = pulls.shape[-1], moments[..., 0, 0]
    gradient = pulls - (moments @ coefficients).reshape(pulls.shape)
    hessian = RIDGE * count[..., None, None] * np.eye(size) - curvatures
    hessian[..., ::2, ::2] += moments
    hessian[..., 1::2, 1::2] += moments
    step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
    # The quadratic model is not trusted for more than about one unit of log-likelihood a row.
    step /= np.sqrt(np.maximum((step * gradient).sum(axis=-1) / count / 2, 1))[..., None]
    capped = within_cap(coefficients + step.reshape(coefficients.shape), moments, cap) - coefficients
    step = capped.reshape(pulls.shape)
    return capped, (step * (gradient - (hessian @ step[..., None])[..., 0] / 2)).sum(axis=-1)


def fit(
    data: WeightedPoints, slot: int, design: list[int], start: np.ndarray, cap: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's coefficients and weighted log-likelihood, for the angle at `slot`.

    A cluster is done when a further step promises less than `tolerance`.
    """
    narrow = WeightedPoints(data.points.take([*design, slot, slot + 1], axis=1), data.weights, data.spans)
    n_clusters = len(start)
    best, trial, values = start.copy(), start.copy(), np.full(n_clusters, -np.inf)
    steps, promised = np.zeros(start.shape), np.zeros(n_clusters)
    active = np.arange(n_clusters)
    for _ in range(_MOST_PASSES):
        reached, moments, pulls, curvatures = _evaluate(narrow, trial[active], active)
        # A start that is past the cap must not be the mark to beat.
        allowed = within_cap(trial[active], moments, cap)
        outside = np.isinf(values[active]) & ~np.isclose(allowed, trial[active]).all(axis=(1, 2))
        rose = (reached >= values[active]) & ~outside
        up, down = active[rose], active[~rose]
        best[up], values[up] = trial[up], reached[rose]
        steps[up], promised[up] = newton_step(best[up], moments[rose], pulls[rose], curvatures[rose], cap)
        steps[down], promised[down] = steps[down] / 2, promised[down] / 2
        best[active[outside]], promised[active[outside]] = allowed[outside], np.inf
        trial = best + steps
        active = np.flatnonzero(promised > tolerance)
        if not active.size:
            break
    return best, values


def _evaluate(data: WeightedPoints, coefficients: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the log-likelihood and the sums of some clusters, on points that are a design and its angle."""
    n, size = coefficients.shape[:2]
    dense = np.zeros((n, size + 2, size + 2))
    dense[:, size:, :size] = coefficients.swapaxes(1, 2)
    last, unused = np.array([size]), np.zeros((n, 1))
    nodes = Nodes(np.array([PROJECTED]), last, np.arange(size).reshape(1, -1), last, dense, unused, unused)
    sums = Sums(np.zeros(dense.shape), np.zeros((n, 1, 2 * size)), np.zeros((n, 1, 2 * size, 2 * size)))
    spans = data.spans[clusters]
    densities = np.empty(int((spans[:, 1] - spans[:, 0]).sum()))
    visit_points(nodes, data.points, spans, data.weights, sums, densities)
    values, done = np.empty(n), 0
    for k, (start, end) in enumerate(spans.tolist()):
        values[k] = data.weights[start:end] @ densities[done : done + end - start]
        done += end - start
    return values, sums.moments[:, :size, :size], sums.pulls[:, 0], sums.curvatures[:, 0]
