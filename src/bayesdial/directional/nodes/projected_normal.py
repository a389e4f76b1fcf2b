"""The projected-normal node: an angle that is the direction of a draw from N₂(Bu, I), for a design u.

The length of that draw is a hidden radius. The log-likelihood is concave in B, so Newton's method fits it.
The free functions take B transposed, as (..., design, 2). The node has no precision of its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesdial.directional.nodes import kernels, von_mises
from bayesdial.directional.nodes.interface import ParameterRow, regression_rows
from bayesdial.directional.nodes.layout import Layout, MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData, WeightedPoints
from bayesdial.directional.nodes.slots import AngleKind, unit_vectors
from bayesdial.graphs.dag import Parents

_RIDGE = 1e-9
_MOST_PASSES = 40
_SEARCH_TOLERANCE = 0.05


class ProjectedNormalKind(AngleKind):
    name = "projected-normal"
    iterative = True
    kernel_code = kernels.PROJECTED

    def log_density(self, local: LocalParameters, design: np.ndarray, own: np.ndarray) -> np.ndarray:
        mean = local.mean(design)
        along = mean[..., 0] * own[..., 0] + mean[..., 1] * own[..., 1]
        across = mean[..., 1] * own[..., 0] - mean[..., 0] * own[..., 1]
        log_masses, _ = kernels.radial_terms(along.ravel())
        densities: np.ndarray = log_masses.reshape(along.shape) - (across**2 + np.log(2 * np.pi)) / 2
        return densities

    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _directions(local.mean(design) + rng.standard_normal((2, len(design))).T)

    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own = _directions(local.mean(design) + normals)
        return own, self.log_density(local, design, own)

    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        return batch.n_coefficients

    def statistic_shapes(self, batch: NodeBatch) -> tuple[tuple[int, ...], ...]:
        size = 2 * batch.designs.shape[1]
        return (size,), (size, size)

    def statistics(
        self, local: LocalParameters, design: np.ndarray, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The pulls Σ w E[r] v and the curvatures Σ w Var[r] v vᵀ, where r is the radius and v = u ⊗ own."""
        along = (local.mean(design) * own).sum(axis=1)
        _, radii = kernels.radial_terms(along)
        variances = np.clip(2 - radii * (radii - along), 0, 1)
        products = (design[:, :, None] * own[:, None, :]).reshape(len(own), 2 * design.shape[1])
        return (weights * radii) @ products, (products.T * weights * variances) @ products

    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        _resemble_von_mises(batch.layout, batch.indices, moments, out.coefficients)

    def improve(
        self,
        batch: NodeBatch,
        moment_sums: np.ndarray,
        statistics: tuple[np.ndarray, ...],
        step_share: float,
        out: NetworkParameters,
    ) -> None:
        # All nodes take their step at once, so shorter designs are padded, and the padding is masked out.
        designs = batch.designs
        in_use = np.arange(designs.shape[1]) < batch.sizes[:, None]  # (batch, longest)
        own_slots = batch.first_slots[:, None] + np.arange(2)  # (batch, 2)
        current = out.coefficients[:, own_slots[:, None, :], designs[:, :, None]]
        design_sums = moment_sums[:, designs[:, :, None], designs[:, None, :]]
        pulls, curvatures = statistics
        steps, _ = newton_step(
            np.where(in_use[:, :, None], current, 0),
            np.where(in_use[:, :, None] & in_use[:, None, :], design_sums, 0),
            pulls,
            curvatures,
            batch.layout.most_concentration[batch.indices],
        )
        node, term = np.nonzero(in_use)
        out.coefficients[:, own_slots[node], designs[node, term, None]] += step_share * steps[:, node, term]

    def scorer(self, data: SearchData) -> ParentScorer:
        return ProjectedNormalScorer(data)

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        yield from regression_rows("mean_cos", local.node, local.coefficients[0])
        yield from regression_rows("mean_sin", local.node, local.coefficients[1])


class _ScoredFit(NamedTuple):
    coefficients: np.ndarray  # (clusters, 2, width)
    log_likelihood: float  # over all rows


class ProjectedNormalScorer(ParentScorer):
    """Fits each set of parents to the sample, starting from the most similar fit that is known."""

    def __init__(self, data: SearchData) -> None:
        super().__init__(data)
        layout, sample = data.layout, data.sample
        totals = sample.moments[:, 0]
        counts = totals[:, 0]
        self._von_mises_on_all = von_mises.root_log_likelihoods(layout, data.moments[:, 0], data.counts)
        self._von_mises_on_sample = von_mises.root_log_likelihoods(layout, totals / counts[:, None], counts)
        self._as_roots = np.zeros(data.moments.shape)
        _resemble_von_mises(layout, np.flatnonzero(layout.circular), data.moments, self._as_roots)
        self._held = {
            node.index: node.parents for node in data.nodes_by_kind.get(ProjectedNormalKind.name, [])
        }
        self._fits: dict[int, dict[Parents, _ScoredFit]] = {}

    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        return np.array([self._fit(node).log_likelihood for node in batch.nodes])

    def write_fit(self, node: MixtureNode, out: NetworkParameters) -> None:
        out.coefficients[:, node.slots] = self._fit(node).coefficients

    def _fit(self, node: MixtureNode) -> _ScoredFit:
        fits = self._fits.setdefault(node.index, {})
        if node.parents not in fits:
            fits[node.parents] = self._new_fit(node)
        return fits[node.parents]

    def _new_fit(self, node: MixtureNode) -> _ScoredFit:
        layout, scale, design = node.layout, self.data.sample_scale, node.design.tolist()
        cap = layout.most_concentration[node.index]
        found, values = fit(
            self.data.sample, node.slots.start, design, self._start(node), cap, _SEARCH_TOLERANCE
        )
        coefficients = np.zeros((len(found), 2, layout.width))
        coefficients[:, :, design] = found.swapaxes(1, 2)
        # Only the gain over a von Mises comes from the sample. Scaling it up also scales up what a
        # parameter gains by chance, half a unit each, so that excess is taken off.
        gain = scale * (values.sum() - self._von_mises_on_sample[node.index])
        chance = (scale - 1) * len(found) * (len(design) - 1)
        return _ScoredFit(coefficients, self._von_mises_on_all[node.index] + gain - chance)

    def _start(self, node: MixtureNode) -> np.ndarray:
        """Return (clusters, design, 2) coefficients whose means are closest to those of a similar fit."""
        parents, design = node.parents, node.design
        known = {Parents(): self._as_roots[:, node.slots]}
        if node.index in self._held:
            known[self._held[node.index]] = self.data.parameters.coefficients[:, node.slots]
        known |= {others: found.coefficients for others, found in self._fits[node.index].items()}
        # Losing a parent disturbs a fit more than gaining one does.
        nearest = min(known, key=lambda others: 1.5 * len(others - parents) + len(parents - others))
        if nearest <= parents:
            return known[nearest][:, :, design].swapaxes(1, 2)
        products = self.data.moments[:, design]
        gram = products[:, :, design] + _RIDGE * np.eye(len(design))
        return np.linalg.solve(gram, products @ known[nearest].swapaxes(1, 2))


def _directions(vectors: np.ndarray) -> np.ndarray:
    """Return (rows, 2) vectors at unit length."""
    return unit_vectors(np.arctan2(vectors[:, 1], vectors[:, 0]))


def _resemble_von_mises(layout: Layout, angles: np.ndarray, moments: np.ndarray, out: np.ndarray) -> None:
    """Write intercepts that mimic a von Mises fit. `moments` and `out` are (clusters, width, width)."""
    direction, kappa, _ = von_mises.fit_angles(layout, angles, moments[:, 0])
    slots = layout.first_slots[angles]
    out[:, slots, 0] = np.sqrt(kappa) * np.cos(direction)
    out[:, slots + 1, 0] = np.sqrt(kappa) * np.sin(direction)


def within_cap(coefficients: np.ndarray, moments: np.ndarray, cap: np.ndarray | float) -> np.ndarray:
    """Shrink coefficients until the mean of |Bu|² is at most the cap.

    `moments` is (..., design, design) Σ w u uᵀ.
    """
    size = (coefficients * (moments @ coefficients)).sum(axis=(-2, -1)) / moments[..., 0, 0]
    shrunk: np.ndarray = coefficients * np.sqrt(cap / np.maximum(size, cap))[..., None, None]
    return shrunk


def newton_step(
    coefficients: np.ndarray,
    moments: np.ndarray,
    pulls: np.ndarray,
    curvatures: np.ndarray,
    cap: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a step that ends within the cap, and the gain in log-likelihood that it promises.

    The step has the shape of `coefficients`. `moments` is (..., design, design) Σ w u uᵀ, `pulls` is
    (..., 2 × design) and `curvatures` is (..., 2 × design, 2 × design).
    """
    size, count = pulls.shape[-1], moments[..., 0, 0]
    gradient = pulls - (moments @ coefficients).reshape(pulls.shape)
    hessian = _RIDGE * count[..., None, None] * np.eye(size) - curvatures
    hessian[..., ::2, ::2] += moments
    hessian[..., 1::2, 1::2] += moments
    step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
    # The quadratic model is not trusted for more than about one unit of log-likelihood per row.
    step /= np.sqrt(np.maximum((step * gradient).sum(axis=-1) / count / 2, 1))[..., None]
    capped = within_cap(coefficients + step.reshape(coefficients.shape), moments, cap) - coefficients
    step = capped.reshape(pulls.shape)
    return capped, (step * (gradient - (hessian @ step[..., None])[..., 0] / 2)).sum(axis=-1)


def fit(
    data: WeightedPoints, slot: int, design: list[int], start: np.ndarray, cap: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cluster's coefficients and weighted log-likelihood, for the angle at `slot`.

    `start` and the coefficients are (clusters, design, 2).
    A cluster is done when a further step promises less than `tolerance`.
    """
    narrow, moments = data.of_slots([*design, slot, slot + 1]), data.moments[:, design][:, :, design]
    # A start that is past the cap must not be the mark to beat.
    trial = within_cap(start, moments, cap)
    best, values = trial.copy(), np.full(len(start), -np.inf)
    steps, promised = np.zeros(start.shape), np.zeros(len(start))
    active = np.arange(len(start))
    for _ in range(_MOST_PASSES):
        reached, pulls, curvatures = _evaluate(narrow, trial[active], active)
        rose = reached >= values[active]
        up, down = active[rose], active[~rose]
        best[up], values[up] = trial[up], reached[rose]
        steps[up], promised[up] = newton_step(best[up], moments[up], pulls[rose], curvatures[rose], cap)
        steps[down], promised[down] = steps[down] / 2, promised[down] / 2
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
    unused = np.zeros((n, 1))
    lone_node = kernels.KernelNetwork(
        kinds=np.array([kernels.PROJECTED]),
        slots=np.array([size]),
        designs=np.arange(size).reshape(1, -1),
        sizes=np.array([size]),
        coefficients=dense,
        precisions=unused,
        peaks=unused,
        n_slots=np.array([2]),
        scales=np.ones(1),
    )
    sums = kernels.NO_SUMS._replace(
        pulls=np.zeros((n, 1, 2 * size)),
        curvatures=np.zeros((n, 1, 2 * size, 2 * size)),
    )
    spans, values = data.spans[clusters], np.zeros(n)
    weights = np.concatenate([data.weights[start:end] for start, end in spans.tolist()])
    kernels.visit_points(lone_node, data.points, spans, weights, sums, values)
    return values, sums.pulls[:, 0], sums.curvatures[:, 0]
