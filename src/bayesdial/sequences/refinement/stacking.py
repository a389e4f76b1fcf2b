"""Weigh factors against each other by their conditional likelihood on sequences that they had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from bayesdial.graphs.elimination import Factor, Product, Scope, merged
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
    stacks = _stacks(bundles)
    at_truth = np.array([sum(case_weights @ factor.at(truth) for factor in bundle) for bundle in bundles])

    def weighted(logs: np.ndarray) -> tuple[np.ndarray, Product]:
        weights = np.exp(logs[kind_of] + logs[kind_count:])
        sums = [Factor(scope, np.tensordot(weights[own], tables, 1)) for scope, own, tables in stacks]
        return weights, Product([*fixed, *sums], sizes, len(truth))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        weights, posterior = weighted(logs)
        expected = np.zeros(len(bundles))
        marginals = posterior.marginals([stack.scope for stack in stacks])
        for (_, own, tables), beliefs in zip(stacks, marginals, strict=True):
            expected[own] += np.tensordot(tables, case_weights * beliefs, beliefs.ndim)
        slopes = (expected - at_truth) * weights
        loss = 0.5 * ((logs / spreads) ** 2).sum() - case_weights @ posterior.log_probability(truth)
        return loss, np.concatenate([np.bincount(kind_of, slopes), slopes]) + logs / spreads**2

    start = np.array([-1.0] * kind_count + [0.0] * len(bundles))
    bounds = [_LOG_WEIGHT_BOUNDS] * len(start)
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-4, "maxiter": 80}
    )
    return weighted(found.x)


class _Stack(NamedTuple):
    """For each of the `bundles` that has factors of this scope, their product's table [bundle, ...]."""

    scope: Scope
    bundles: list[int]
    tables: np.ndarray


def _stacks(bundles: Sequence[Sequence[Factor]]) -> list[_Stack]:
    by_scope: dict[Scope, dict[int, np.ndarray]] = {}
    for place, bundle in enumerate(bundles):
        for factor in merged(bundle):
            by_scope.setdefault(factor.scope, {})[place] = factor.table
    return [_Stack(scope, list(own), np.array([*own.values()])) for scope, own in sorted(by_scope.items())]
