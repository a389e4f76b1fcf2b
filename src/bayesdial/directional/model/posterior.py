"""The second part of an E-step: from each row's density in each cluster to its memberships."""

import numpy as np

# A row whose most probable cluster has at least this probability is said to have a clear membership.
CLEAR_MEMBERSHIP = 0.9


def independent_posterior(weights: np.ndarray, log_densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply Bayes' rule to each row alone, given (clusters,) weights and (clusters, rows) log densities.

    Returns the (rows,) log-likelihoods and the (clusters, rows) probabilities of membership.
    """
    joint = log_densities + np.log(weights)[:, None]
    top = joint.max(axis=0)
    odds = np.exp(joint - top)
    totals = odds.sum(axis=0)
    return top + np.log(totals), odds / totals
