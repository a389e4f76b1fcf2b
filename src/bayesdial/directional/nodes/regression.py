"""Least squares from the moments of encoded rows, with no pass over the rows themselves."""

import math

import numpy as np

from bayesdial.runtime.compiled import kernel

# In a tight cluster 1, cos and sin are almost collinear. More would blur the slopes within a cluster that
# is tiny beside its distance from the others.
RIDGE = 1e-12


@kernel
def regress(
    moments: np.ndarray, targets: np.ndarray, designs: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress each target slot on its design in each cluster, by Cholesky's method.

    `moments` is (clusters, width, width), the mean of F Fᵀ over encoded rows F. `targets` is (targets,),
    `designs` is (targets, longest) and `sizes` is (targets,), the designs' lengths.
    Returns coefficients (clusters, targets, width) and mean squared residuals (clusters, targets).
    """
    n_clusters, most = len(moments), designs.shape[1]
    coefficients = np.zeros((n_clusters, len(targets), moments.shape[1]))
    residuals = np.empty((n_clusters, len(targets)))
    factor, solved = np.empty((most, most)), np.empty(most)
    for k in range(n_clusters):
        for fit in range(len(targets)):
            target, size = targets[fit], sizes[fit]
            # Neighbouring parent sets begin alike, and so do their Cholesky factors.
            shared = 0
            if fit > 0 and target == targets[fit - 1]:
                while shared < min(size, sizes[fit - 1]) and designs[fit, shared] == designs[fit - 1, shared]:
                    shared += 1
            for a in range(shared, size):
                for b in range(a + 1):
                    value = moments[k, designs[fit, a], designs[fit, b]]
                    for c in range(b):
                        value -= factor[a, c] * factor[b, c]
                    factor[a, b] = math.sqrt(max(value, 0.0) + RIDGE) if a == b else value / factor[b, b]
                value = moments[k, designs[fit, a], target]
                for c in range(a):
                    value -= factor[a, c] * solved[c]
                solved[a] = value / factor[a, a]
            residual = moments[k, target, target]
            for a in range(size - 1, -1, -1):
                value = solved[a]
                for c in range(a + 1, size):
                    value -= factor[c, a] * coefficients[k, fit, designs[fit, c]]
                value /= factor[a, a]
                coefficients[k, fit, designs[fit, a]] = value
                residual -= solved[a] ** 2 + RIDGE * value**2
            residuals[k, fit] = max(residual, 0.0)
    return coefficients, residuals
