"""The Gaussian node: a number that is a linear function of its design, plus normal noise.

With an angle among its parents it is called a Mardia-Sutton node. Its precision is 1/σ².
"""

from collections.abc import Iterator

import numpy as np

from bayesdial.directional.nodes import kernels
from bayesdial.directional.nodes.interface import ParameterRow, QuadraticKind, regression_rows
from bayesdial.directional.nodes.layout import MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters
from bayesdial.directional.nodes.regression import regress
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData
from bayesdial.directional.nodes.slots import NumberKind


class GaussianKind(NumberKind, QuadraticKind):
    name = "gaussian"
    jointly_gaussian = True
    near_gaussian = True
    kernel_code = kernels.GAUSSIAN

    def log_peak(self, precisions: np.ndarray) -> np.ndarray:
        peaks: np.ndarray = np.log(precisions / (2 * np.pi)) / 2
        return peaks

    def root_moments(self, local: LocalParameters) -> tuple[np.ndarray, np.ndarray]:
        return local.coefficients[:, 0], np.array([[1 / local.precision]])

    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _with_noise(local, design, rng.standard_normal((len(design), 1)))

    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own = _with_noise(local, design, normals)
        return own, self.log_density(local, design, own)

    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        counts: np.ndarray = batch.sizes + 1
        return counts

    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        slots = batch.first_slots
        out.coefficients[:, slots], residuals = regress(moments, slots, batch.designs, batch.sizes)
        variances = np.maximum(residuals, batch.layout.least_variance[batch.indices])
        out.precisions[:, batch.indices] = 1 / variances

    def scorer(self, data: SearchData) -> ParentScorer:
        return GaussianScorer(data)

    def label(self, node: MixtureNode) -> str:
        has_angle_parent = any(node.layout.circular[parent] for parent in node.parents)
        return "mardia-sutton" if has_angle_parent else self.name

    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        yield from regression_rows("mean", local.node, self.unstandardised(local))
        yield "sd", None, local.node.column.scale / np.sqrt(local.precision)


class GaussianScorer(ParentScorer):
    def log_likelihoods(self, batch: NodeBatch) -> np.ndarray:
        _, residuals = regress(self.data.moments, batch.first_slots, batch.designs, batch.sizes)
        per_row = log_likelihood_per_row(residuals, batch.layout.least_variance[batch.indices])
        totals: np.ndarray = self.data.counts @ per_row
        return totals


def log_likelihood_per_row(residuals: np.ndarray, least_variance: np.ndarray | float) -> np.ndarray:
    """The mean log-likelihood of fits with these mean squared residuals, of any shape."""
    variances = np.maximum(residuals, least_variance)
    per_row: np.ndarray = -(np.log(2 * np.pi * variances) + residuals / variances) / 2
    return per_row


def _with_noise(local: LocalParameters, design: np.ndarray, normals: np.ndarray) -> np.ndarray:
    own: np.ndarray = local.mean(design) + normals / np.sqrt(local.precision)
    return own
