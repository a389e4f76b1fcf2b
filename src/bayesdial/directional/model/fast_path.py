"""Hand a network and its sums to the compiled kernels, in the form that they take."""

from functools import lru_cache

import numpy as np

from bayesdial.directional.model.structure import Structure
from bayesdial.directional.model.sums import WeightedSums
from bayesdial.directional.nodes.interface import QuadraticKind
from bayesdial.directional.nodes.kernels import GAMMA, LOGIT, NO_SUMS, PROJECTED, KernelNetwork, KernelSums
from bayesdial.directional.nodes.masses import KindWithMasses
from bayesdial.directional.nodes.parameters import NetworkParameters


def kernel_network(structure: Structure, parameters: NetworkParameters) -> KernelNetwork:
    layout, peaks = structure.layout, np.zeros(parameters.precisions.shape)
    for kind, batch in structure.batches:
        if isinstance(kind, QuadraticKind):
            peaks[:, batch.indices] = kind.log_peak(parameters.precisions[:, batch.indices])
        elif isinstance(kind, KindWithMasses):
            scales = layout.scales[batch.indices]
            peaks[:, batch.indices] = kind.log_peak(parameters.precisions[:, batch.indices], scales)
    # Copies, because numba would compile every kernel again for arrays that are read-only.
    coefficients, precisions = parameters.coefficients.copy(), parameters.precisions.copy()
    n_slots, scales = layout.n_slots.copy(), layout.scales.copy()
    return KernelNetwork(*_shared_by_clusters(structure), coefficients, precisions, peaks, n_slots, scales)


def kernel_sums(structure: Structure, sums: WeightedSums) -> KernelSums:
    """Return the arrays of `sums` that the kernels add to."""
    by_code = {kind.kernel_code: sums.by_kind[kind.name] for kind, _ in structure.batches}
    return KernelSums(
        sums.moments,
        *by_code.get(PROJECTED, (NO_SUMS.pulls, NO_SUMS.curvatures)),
        *by_code.get(GAMMA, (NO_SUMS.gammas,)),
        *by_code.get(LOGIT, (NO_SUMS.logits,)),
    )


@lru_cache(maxsize=64)
def _shared_by_clusters(structure: Structure) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The nodes' codes, first slots, designs and their lengths, which stay the same throughout EM."""
    codes = np.array([kind.kernel_code for kind in structure.kinds], dtype=np.int64)
    return codes, structure.layout.first_slots.copy(), *structure.layout.designs(structure.graph)
