"""Weigh factors against each other by their conditional likelihood on sequences that they had not seen."""

from collections.abc import Sequence

import numpy as np

from bayesdial.graphs.elimination import Factor, Product, Scope
from bayesdial.runtime.threads import checkpoint

# Prior standard deviations of log-weights: of a kind of factor around zero, and of a factor around its kind.
_KIND_SPREAD = 3.0
_OWN_SPREAD = 0.7
_LOG_WEIGHT_BOUNDS = (-12.0, 3.0)


def fit_factor_weights(
    fixed: Sequence[Factor],
    bundles: Sequence[Sequence[Factor]],
    kinds: Sequence[str],
    sizes: list[int],
    truth: np.ndarray,
    case_weights: np.ndarray,
) -> tuple[np.ndarray, Product]:
    """Return a positive weight for each bundle of factors, and the posterior under those weights.

    The `fixed` factors keep the weight 1. `truth` holds label states [case, label], and `case_weights`
    how many times each case counts [case]. A bundle's log-weight is one for its kind plus one of its own;
    the optimiser's vector holds those of the kinds first.
    """
    if not bundles:
        return np.zeros(0), Product(fixed, sizes, len(truth))
    kind_of = np.unique(kinds, return_inverse=True)[1]
    kind_count = kind_of.max() + 1
    spreads = np.array([_KIND_SPREAD] * kind_count + [_OWN_SPREAD] * len(bundles))
    members = [(place, factor) for place, bundle in enumerate(bundles) for factor in merged(bundle)]
    places = np.array([place for place, _ in members])
    at_truth = np.array([case_weights @ factor.at(truth) for _, factor in members])
    scopes = sorted({factor.scope for _, factor in members})

    def weighted(logs: np.ndarray) -> tuple[np.ndarray, Product]:
        weights = np.exp(logs[kind_of] + logs[kind_count:])
        scaled = [factor.scaled(weights[place]) for place, factor in members]
        return weights, Product(merged([*fixed, *scaled]), sizes, len(truth))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        weights, posterior = weighted(logs)
        marginals = zip(scopes, posterior.marginals(scopes), strict=True)
        beliefs = {scope: case_weights * table for scope, table in marginals}
        expected = np.array([np.vdot(beliefs[factor.scope], factor.table) for _, factor in members])
        slopes = np.bincount(places, expected - at_truth) * weights
        loss = 0.5 * ((logs / spreads) ** 2).sum() - case_weights @ posterior.log_probability(truth)
        return loss, np.concatenate([np.bincount(kind_of, slopes), slopes]) + logs / spreads**2

    # Slow to import, and a saved model has no use for it.
    from scipy import optimize

    start = np.array([-1.0] * kind_count + [0.0] * len(bundles))
    bounds = [_LOG_WEIGHT_BOUNDS] * len(start)
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-4, "maxiter": 80}
    )
    return weighted(found.x)


def merged(factors: Sequence[Factor]) -> list[Factor]:
    """The same product, with one factor for each scope."""
    tables: dict[Scope, np.ndarray] = {}
    for factor in factors:
        tables[factor.scope] = tables.get(factor.scope, 0.0) + factor.table
    return [Factor(scope, table) for scope, table in tables.items()]
