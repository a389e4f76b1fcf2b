"""What the kinds with a limited range share: masses at its ends, and a regression between them.

A *mass* is a value with a probability of its own, such as no rain. The first slot holds the transformed
value, or 0 at a mass. Each mass has a further slot, its *mark*, which is 1 there and 0 elsewhere, and whose
intercept is its probability. The other rows are *inside*, and have the log density
log(1 - masses) + peak - precision × loss / 2, where the loss grows with the distance from the predictor.
"""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesdial.directional.nodes.interface import DesignTerm, ParameterRow
from bayesdial.directional.nodes.layout import Column, MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters
from bayesdial.directional.nodes.regression import RIDGE, regress
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData, WeightedPoints
from bayesdial.directional.nodes.slots import TransformedKind, spread_states

# No cluster rules a mass out, or all that lies between them, so that every row has a finite score.
_LEAST_SHARE = 1e-6
# A cluster that is nearly all masses has too few rows inside for a spread, or for each coefficient.
_FEWEST_INSIDE = 3


class KindWithMasses(TransformedKind):
    """In the abstract methods, `scale` is the column's, and all arrays broadcast."""

    iterative = True
    scored_quickly = True
    near_gaussian = True

    @abstractmethod
    def loss(self, residuals: np.ndarray, scale: float) -> np.ndarray:
        """The loss of slots that lie so far above their predictor. It is about their square."""

    @abstractmethod
    def slope_and_curvature(self, residuals: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
        """Half the slope of the loss, and the positive curvature that Newton's method is to use."""

    @abstractmethod
    def log_peak(self, precisions: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        """The log density of a slot that equals its predictor."""

    @abstractmethod
    def best_precision(self, mean_losses: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        """The precision of highest likelihood."""

    @abstractmethod
    def noise(self, local: LocalParameters, normals: np.ndarray) -> np.ndarray:
        """The residuals at the same quantiles as these standard normals."""

    def predictor_above_mean(self, variances: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
        """About how far the predictor lies above the mean of residuals with these variances."""
        return np.zeros(variances.shape)

    def loss_after_step(self, losses: np.ndarray, promised: np.ndarray) -> np.ndarray:
        """An upper limit on the loss, after a step that promised to take so much from it."""
        return losses

    def mean_losses(self, rows: "InsideRows", coefficients: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return (clusters, fits) for least-squares fits with (clusters, fits, width) coefficients."""
        return variances

    # Its slots.

    def terms(self, column: Column) -> list[DesignTerm]:
        marks = [DesignTerm(f"{column.name} = {mass:g}", is_mark=True) for mass in column.masses]
        return [*super().terms(column), *marks]

    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        marks = values[:, None] == np.array(column.masses)
        slots = np.hstack([np.where(marks.any(axis=1)[:, None], 0, super().encode(column, values)), marks])
        slots[np.isnan(slots[:, 0])] = np.nan
        return slots

    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        values = super().decode(column, slots)
        for mass, marks in zip(column.masses, slots[:, 1:].T, strict=True):
            values[marks > 0.5] = mass
        return values

    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        return np.where(np.isin(values, column.masses), 0, super().log_jacobian(column, values))

    def encoded_step(self, column: Column) -> float:
        """None for the whole column, since it depends on the value: see `most_precision`."""
        return 0.0

    def rounded(self, column: Column, values: np.ndarray) -> np.ndarray:
        """A value from inside stays inside, so that rounding adds nothing to a mass."""
        nearest = super().rounded(column, values)
        inwards = super().rounded(column, nearest + column.step * np.sign(values - nearest))
        for choice in (inwards, values):
            nearest = np.where(np.isnan(self.transform(column, nearest)), choice, nearest)
        return np.where(np.isin(values, column.masses), values, nearest)

    # Its distribution.

    def log_density(self, local: LocalParameters, design: np.ndarray, own: np.ndarray) -> np.ndarray:
        scale, log_shares, marks = local.node.column.scale, np.log(_shares(local)), own[..., 1:]
        losses = self.loss(own[..., 0] - design @ local.coefficients[0], scale)
        peak = log_shares[0] + self.log_peak(np.asarray(local.precision), scale)
        densities: np.ndarray = np.where(
            marks.any(axis=-1), marks @ log_shares[1:], peak - local.precision * losses / 2
        )
        return densities

    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shares = _shares(local)
        shares[shares < 2 * _LEAST_SHARE] = 0
        states = rng.choice(len(shares), len(design), p=shares / shares.sum())
        return self._slots(local, design, rng.standard_normal(len(design)), np.eye(len(shares))[states, 1:])

    def fill_marks(self, local: LocalParameters, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = _shares(local)
        if len(shares) == 1:
            return super().fill_marks(local, normals)
        states, log_chances = spread_states(shares[None], np.zeros(len(normals), int), normals[:, 0])
        return np.eye(len(shares))[states, 1:], log_chances

    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        marks, log_chances = self.fill_marks(local, normals[:, 1:])
        own = self._slots(local, design, normals[:, 0], marks)
        given_inside = self.log_density(local, design, own) - np.log(_shares(local)[0])
        return own, log_chances + np.where(marks.any(axis=1), 0, given_inside)

    def _slots(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray, marks: np.ndarray
    ) -> np.ndarray:
        inside = design @ local.coefficients[0] + self.noise(local, normals)
        return np.column_stack([np.where(marks.any(axis=1), 0, inside), marks])

    # Fitting.

    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        counts: np.ndarray = batch.sizes + batch.layout.n_slots[batch.indices]
        return counts

    def statistic_shapes(self, batch: NodeBatch) -> tuple[tuple[int, ...], ...]:
        size = 1 + batch.designs.shape[1]
        return ((size, size),)

    def statistics(
        self, local: LocalParameters, design: np.ndarray, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """One matrix of sums over the rows inside: the loss, bordered by its gradient and its curvature."""
        scale, residuals = local.node.column.scale, own[:, 0] - design @ local.coefficients[0]
        inside = np.where(own[:, 1:].any(axis=1), 0, weights)
        slopes, curvatures = self.slope_and_curvature(residuals, scale)
        gradient, loss = (inside * slopes) @ design, inside @ self.loss(residuals, scale)
        hessian = (design.T * inside * curvatures) @ design
        return (np.block([[loss, gradient], [gradient[:, None], hessian]]),)

    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        """Least squares. The moments cannot give the slopes of a node with masses, which start at 0."""
        slots, has_masses = batch.first_slots, batch.layout.n_slots[batch.indices] > 1
        shares, means = _fit_masses(batch, moments, out)
        coefficients, variances = regress(moments, slots, batch.designs, np.where(has_masses, 1, batch.sizes))
        coefficients[:, has_masses, 0] = means[:, has_masses]
        variances = np.where(has_masses, moments[:, slots, slots] / shares - means**2, variances)
        # With next to no rows inside, the whole column's spread is the only guide.
        self.write_least_squares(batch, coefficients, np.where(shares > 1e-3, variances, 1), means, out)

    def write_least_squares(
        self,
        batch: NodeBatch,
        coefficients: np.ndarray,
        variances: np.ndarray,
        means: np.ndarray,
        out: NetworkParameters,
    ) -> None:
        """Adopt (clusters, batch, width) coefficients, with (clusters, batch) variances and mean slots."""
        slots, scales = batch.first_slots, batch.layout.scales[batch.indices]
        variances = np.maximum(variances, 1 / self.most_precision(batch, means))
        out.coefficients[:, slots] = coefficients
        out.coefficients[:, slots, 0] += self.predictor_above_mean(variances, scales)
        out.precisions[:, batch.indices] = 1 / variances

    def improve(
        self,
        batch: NodeBatch,
        moment_sums: np.ndarray,
        statistics: tuple[np.ndarray, ...],
        step_share: float,
        out: NetworkParameters,
    ) -> None:
        (sums,), counts = statistics, moment_sums[:, :1, 0]
        shares, means = _fit_masses(batch, moment_sums / counts[:, :, None], out)
        n_inside = shares * counts  # (clusters, batch)
        terms = np.arange(batch.designs.shape[1])
        free = terms < np.where(can_fit_slopes(batch, n_inside), batch.sizes, 1)[:, :, None]
        gradients = np.where(free, sums[:, :, 0, 1:], 0)
        hessians = np.where(free[..., None] & free[..., None, :], sums[:, :, 1:, 1:], 0)
        hessians[..., terms, terms] += RIDGE * np.maximum(hessians[..., :1, 0], 1)
        steps = np.linalg.solve(hessians, gradients[..., None])[..., 0]
        node, term = np.nonzero(terms < batch.sizes[:, None])
        own_slots, design_slots = batch.first_slots[node], batch.designs[node, term]
        out.coefficients[:, own_slots, design_slots] += step_share * steps[:, node, term]

        promised = step_share * (2 - step_share) * (steps * gradients).sum(axis=2)
        losses = self.loss_after_step(sums[:, :, 0, 0], promised) / n_inside
        best = self.best_precision(np.maximum(losses, 1e-30), batch.layout.scales[batch.indices])
        current = out.precisions[:, batch.indices]
        # The cap moves with the cluster. It never forces a precision down, which could lose likelihood.
        caps = np.where(n_inside >= _FEWEST_INSIDE, self.most_precision(batch, means), 0)
        out.precisions[:, batch.indices] = np.minimum(best, np.maximum(caps, current))

    def most_precision(self, batch: NodeBatch, means: np.ndarray) -> np.ndarray:
        """Return (clusters, batch): half a rounding step as a precision, at (clusters, batch) mean slots."""
        variances = np.tile(batch.layout.least_variance[batch.indices], (len(means), 1))
        for index in set(batch.indices.tolist()):
            column, own = batch.layout.columns[index], batch.indices == index
            if column.step:
                typical = self.untransform(column, column.centre + column.scale * means[:, own])
                steps = column.step * np.exp(self.log_derivative(column, typical)) / column.scale
                variances[:, own] = np.maximum(variances[:, own], np.minimum(steps, 1e3) ** 2 / 4)
        precisions: np.ndarray = 1 / variances
        return precisions

    def scorer(self, data: SearchData) -> ParentScorer:
        return InsideScorer(data, self)

    # What the user sees.

    def mass_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        for mass, share in zip(local.node.column.masses, _shares(local)[1:], strict=True):
            yield "mass", f"{mass:g}", share

    def is_possible(self, local: LocalParameters) -> bool:
        return bool(local.precision > 0 and (_shares(local) > 0).all())


class InsideRows:
    """The rows in which one node is at no mass, during a structure step."""

    def __init__(self, data: SearchData, index: int) -> None:
        self.data, self.column = data, data.layout.columns[index]
        self.slot, *self._marks = data.layout.slots_of[index]
        self.counts, self.moments, self.sample_scale = data.counts, data.moments, 1.0
        if self._marks:
            sums = np.array([(points.T * weights) @ points for points, weights in self.by_cluster])
            counts = np.maximum(sums[:, 0, 0], 1e-9)
            self.counts, self.moments = counts * data.sample_scale, sums / counts[:, None, None]
            self.moments[:, 0, 0], self.sample_scale = 1, data.sample_scale

    @cached_property
    def by_cluster(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each cluster's (points, width) rows of the sample, and their (points,) weights."""
        sample: WeightedPoints = self.data.sample
        inside = sample.points[:, self._marks].sum(axis=1) == 0
        kept = [start + np.flatnonzero(inside[start:end]) for start, end in sample.spans]
        return [(sample.points[own], sample.weights[own]) for own in kept]


class InsideScorer(ParentScorer):
    """Scores least-squares fits to the rows inside. The masses are left out, as no parent moves them."""

    def __init__(self, data: SearchData, kind: KindWithMasses) -> None:
        super().__init__(data)
        self._kind = kind
        self._held = {node.index: node.parents for node in data.nodes_by_kind.get(kind.name, [])}
        self._inside = {index: InsideRows(data, index) for index in self._held}

    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        if not len(batch.indices):
            return np.empty(0)
        kind, rows = self._kind, self._inside[int(batch.indices[0])]
        losses = np.maximum(kind.mean_losses(rows, *self._least_squares(batch, rows)), 1e-30)
        means = rows.moments[:, 0, batch.first_slots]
        precisions = kind.best_precision(losses, rows.column.scale)
        precisions = np.minimum(precisions, kind.most_precision(batch, means))
        per_row = kind.log_peak(precisions, rows.column.scale) - precisions * losses / 2
        # Scaling a sample up also scales up what a parameter gains by chance, half a unit each.
        chance = (rows.sample_scale - 1) * len(rows.counts) * batch.sizes / 2
        totals: np.ndarray = rows.counts @ per_row - chance
        return totals

    def write_fit(self, node: MixtureNode, out: NetworkParameters) -> None:
        if self._held[node.index] == node.parents:
            out.copy_node(node, self.data.parameters)
            return
        batch, rows = NodeBatch.of(node.layout, [node.index], [node.parents]), self._inside[node.index]
        coefficients, variances = self._least_squares(batch, rows)
        variances[rows.counts < _FEWEST_INSIDE] = 1
        means = rows.moments[:, 0, batch.first_slots]
        self._kind.write_least_squares(batch, coefficients, variances, means, out)

    def _least_squares(self, batch: NodeBatch, rows: InsideRows) -> tuple[np.ndarray, np.ndarray]:
        slots = batch.first_slots
        coefficients, variances = regress(rows.moments, slots, batch.designs, batch.sizes)
        sloped = can_fit_slopes(batch, rows.counts[:, None] / rows.sample_scale)
        if sloped.all():
            return coefficients, variances
        flat, flat_variances = regress(rows.moments, slots, batch.designs, np.ones_like(batch.sizes))
        return np.where(sloped[:, :, None], coefficients, flat), np.where(sloped, variances, flat_variances)


def can_fit_slopes(batch: NodeBatch, n_inside: np.ndarray) -> np.ndarray:
    """Return (clusters, batch): false where the masses leave too few rows, of (clusters, batch) inside."""
    enough: np.ndarray = (batch.layout.n_slots[batch.indices] == 1) | (
        n_inside >= _FEWEST_INSIDE * batch.sizes
    )
    return enough


def _shares(local: LocalParameters) -> np.ndarray:
    """Return (1 + masses,): the probability of a value inside, and then that of each mass."""
    masses = local.coefficients[1:, 0]
    return np.array([1 - masses.sum(), *masses])


def _fit_masses(
    batch: NodeBatch, moments: np.ndarray, out: NetworkParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Write the masses to `out`. Return the (clusters, batch) shares of rows inside, and their mean slots."""
    shares = np.ones((len(moments), len(batch.indices)))
    for position in np.flatnonzero(batch.layout.n_slots[batch.indices] > 1):
        _, *marks = batch.layout.slots_of[batch.indices[position]]
        masses = np.clip(moments[:, 0, marks], 0, 1)
        shares[:, position] = np.maximum(1 - masses.sum(axis=1), 1e-12)
        floored = np.maximum(np.column_stack([shares[:, position], masses]), _LEAST_SHARE)
        out.coefficients[:, marks, 0] = floored[:, 1:] / floored.sum(axis=1, keepdims=True)
    return shares, np.where(shares > 1e-9, moments[:, 0, batch.first_slots] / shares, 0)
