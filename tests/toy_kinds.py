"""Two kinds of node that the package does not have, written as a contributor would write them."""

import numpy as np
from scipy import stats

from bayesdial.directional.nodes.gaussian import GaussianKind
from bayesdial.directional.nodes.interface import regression_rows
from bayesdial.directional.nodes.regression import regress
from bayesdial.directional.nodes.scorer import ParentScorer
from bayesdial.directional.nodes.slots import NumberKind, TransformedKind


class LaplaceKind(NumberKind):
    """Laplace noise about a linear median, fitted by reweighted least squares. Its one extra is the width."""

    name = "laplace"
    iterative = True

    def log_density(self, local, design, own):
        return stats.laplace.logpdf(own, local.mean(design), local.extras[0])[..., 0]

    def sample(self, local, design, rng):
        return rng.laplace(local.mean(design), local.extras[0])

    def fill_gaps(self, local, design, normals):
        own = local.mean(design) + local.extras[0] * stats.laplace.ppf(stats.norm.cdf(normals))
        return own, self.log_density(local, design, own)

    def n_parameters(self, batch):
        return batch.sizes + 1

    def n_extras(self, node):
        return 1

    def statistic_shapes(self, batch):
        longest_design = batch.designs.shape[1]
        return (longest_design, longest_design), (longest_design,), (1,)

    def statistics(self, local, design, own, weights):
        distances = np.abs(own - local.mean(design))
        reweighted = design.T * weights / np.maximum(distances[:, 0], 1e-6)
        return reweighted @ design, reweighted @ own[:, 0], weights @ distances

    def estimate(self, batch, moments, out):
        slots = batch.first_slots
        out.coefficients[:, slots], residuals = regress(moments, slots, batch.designs, batch.sizes)
        out.extras[:, batch.indices, 0] = np.sqrt(residuals / 2)

    def improve(self, batch, moment_sums, statistics, step_share, out):
        grams, targets, distances = statistics
        for position, node in enumerate(batch.nodes):
            size, own = len(node.design), out.coefficients[:, node.slots.start]
            best = np.linalg.solve(grams[:, position, :size, :size], targets[:, position, :size, None])
            own[:, node.design] += step_share * (best[..., 0] - own[:, node.design])
            out.extras[:, node.index, 0] = distances[:, position, 0] / moment_sums[:, 0, 0]

    def scorer(self, data):
        return LaplaceScorer(data)

    def parameter_rows(self, local):
        yield from regression_rows("median", local.node, self.unstandardised(local))
        yield "width", None, local.node.column.scale * local.extras[0]

    def is_possible(self, local):
        return local.extras[0] > 0


class LaplaceScorer(ParentScorer):
    def log_likelihoods(self, batch):
        """Score the least-squares fit, with the width that suits it best."""
        sample, totals = self.data.sample, np.zeros(len(batch.sizes))
        coefficients, _ = regress(self.data.moments, batch.first_slots, batch.designs, batch.sizes)
        for cluster, (start, end) in enumerate(sample.spans):
            points, weights = sample.points[start:end], sample.weights[start:end]
            distances = np.abs(points[:, batch.first_slots] - points @ coefficients[cluster].T)
            totals -= self.data.counts[cluster] * (np.log(2 * np.average(distances, 0, weights)) + 1)
        return totals


class LogNormalKind(TransformedKind, GaussianKind):
    """A Gaussian on the logarithm, which is also what its children see."""

    name = "log-normal"
    transform_name = "log"

    def in_range(self, column, values):
        return values > 0

    def transform(self, column, values):
        return np.log(np.where(values > 0, values, np.nan))

    def untransform(self, column, transformed):
        return np.exp(transformed)

    def log_derivative(self, column, values):
        return -self.transform(column, values)

    def label(self, node):
        return self.name
