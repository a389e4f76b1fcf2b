"""Weigh factors against each other by their conditional likelihood on sequences that they had not seen."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from bayesdial.graphs.elimination import Factor, Product
from bayesdial.runtime.threads import checkpoint

# Prior standard deviations of log-weights: of a kind of factor around zero, and of a factor around its kind.
_KIND_SPREAD = 3.0
_OWN_SPREAD = 0.7
_LOG_WEIGHT_BOUNDS = (-12.0, 3.0)


def fit_factor_weights(
    fixed: Sequence[Factor],
    factors: Sequence[Factor],
    kinds: Sequence[str],
    sizes: list[int],
    truth: np.ndarray,
    case_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a positive weight for each of `factors`, and each case's log-probability of the truth.

    The `fixed` factors keep the weight 1. `truth` holds label states [case, label], and `case_weights`
    how many times each case counts [case]. A factor's log-weight is one for its kind plus one of its own;
    the optimiser's vector holds those of the kinds first.
    """
    kind_of = np.unique(kinds, return_inverse=True)[1]
    kind_count = kind_of.max() + 1
    spreads = np.array([_KIND_SPREAD] * kind_count + [_OWN_SPREAD] * len(factors))
    at_truth = np.array([(case_weights * factor.at(truth)).sum() for factor in factors])
    scopes = sorted({factor.scope for factor in factors})

    def weighted(logs: np.ndarray) -> tuple[np.ndarray, Product]:
        weights = np.exp(logs[kind_of] + logs[kind_count:])
        scaled = [factor.scaled(weight) for factor, weight in zip(factors, weights, strict=True)]
        return weights, Product([*fixed, *scaled], sizes, len(truth))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        weights, posterior = weighted(logs)
        marginals = zip(scopes, posterior.marginals(scopes), strict=True)
        beliefs = {scope: case_weights * table for scope, table in marginals}
        expected = np.array([np.vdot(beliefs[factor.scope], factor.table) for factor in factors])
        slopes = (expected - at_truth) * weights
        loss = 0.5 * ((logs / spreads) ** 2).sum() - (case_weights * posterior.log_probability(truth)).sum()
        return loss, np.concatenate([np.bincount(kind_of, slopes), slopes]) + logs / spreads**2

    start = np.array([-1.0] * kind_count + [0.0] * len(factors))
    bounds = [_LOG_WEIGHT_BOUNDS] * len(start)
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6, "maxiter": 80}
    )
    weights, posterior = weighted(found.x)
    return weights, posterior.log_probability(truth)
