"""The fast path: compiled passes over encoded rows, for the kinds of node that have a code here.

They give what those kinds' own `log_density` and `statistics` give, and pass over every other node.
Rows are taken in blocks and turned into columns, so that each inner loop runs on vector instructions.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from bayesdial.runtime.compiled import kernel, vector_kernel

NOT_COMPILED, GAUSSIAN, VON_MISES, PROJECTED, GAMMA, LOGIT = -1, 0, 1, 2, 3, 4
MOST_LOG_RATIO = (
    200.0  # of a positive value to its mean; a greater one counts as this, so that sums are finite
)

_BLOCK = 256  # rows handled at a time, so that their columns stay in the cache
_STRIDE = _BLOCK + 8  # columns a power of two apart would evict one another
_NEGLIGIBLE = 1e-7  # a row with less weight is left out of a cluster's sums
_LOG_ROUND_OFF = -37.0  # a smaller share adds nothing to a sum of 1
_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_LOG_TWO = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_FIRST_KNOT, _LAST_KNOT, _KNOTS_A_UNIT, _DEGREE = -10.0, 40.0, 16, 7  # of `_RADIAL_SERIES`


class KernelNetwork(NamedTuple):
    """A network as the kernels read it."""

    kinds: np.ndarray  # (nodes,) the codes above
    slots: np.ndarray  # (nodes,) each node's first slot
    designs: np.ndarray  # (nodes, longest) padded with zeros
    sizes: np.ndarray  # (nodes,) the designs' lengths
    coefficients: np.ndarray  # (clusters, width, width)
    precisions: np.ndarray  # (clusters, nodes) 1/σ² or κ
    peaks: (
        np.ndarray
    )  # (clusters, nodes) the log density at the linear predictor; unused for a projected normal
    n_slots: np.ndarray  # (nodes,)
    scales: np.ndarray  # (nodes,) the columns' scales


class KernelSums(NamedTuple):
    """Weighted sums over rows F, for each cluster.

    For a projected normal with design u and direction d, let v = u ⊗ d, and let r be its hidden radius.
    """

    moments: np.ndarray  # (clusters, width, width) Σ w F Fᵀ; empty if it is not wanted
    pulls: np.ndarray  # (clusters, projected nodes, 2q) Σ w E[r] v
    curvatures: np.ndarray  # (clusters, projected nodes, 2q, 2q) Σ w Var[r] v vᵀ
    gammas: np.ndarray  # (clusters, positive nodes, 1 + q, 1 + q) see `KindWithMasses.statistics`
    logits: np.ndarray  # (clusters, bounded nodes, 1 + q, 1 + q) likewise


NO_SUMS = KernelSums(*(np.empty((0,) * n_axes) for n_axes in (3, 3, 4, 4, 4)))


def _radial_series() -> np.ndarray:
    """Return (knots, 1 + degree): the Taylor series of log(φ(t) + tΦ(t)) about each knot.

    Its slope h obeys h' = 1 - t h - h², which gives each coefficient from those before it.
    """
    t = np.arange(_FIRST_KNOT * _KNOTS_A_UNIT, _LAST_KNOT * _KNOTS_A_UNIT + 1) / _KNOTS_A_UNIT
    mass = np.exp(-0.5 * t * t - _HALF_LOG_TAU) + t * ndtr(t)
    slope = [ndtr(t) / mass]
    for n in range(_DEGREE - 1):
        square = sum(slope[j] * slope[n - j] for j in range(n + 1))
        rest = -slope[n - 1] if n else 1.0
        slope.append((rest - t * slope[n] - square) / (n + 1))
    return np.column_stack([np.log(mass), *(term / (n + 1) for n, term in enumerate(slope))])


_RADIAL_SERIES = _radial_series()


@vector_kernel
def exponential(x: float) -> float:
    """exp(x) for x up to 700, and next to 0 below -700. A loop that calls `math.exp` is not vectorised."""
    x = x if x > -700.0 else -700.0
    twos = np.floor(x * (1.0 / _LOG_TWO) + 0.5)
    rest, series = x - twos * _LOG_TWO, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    # Adding 2⁵² leaves a whole number in the lowest bits, and the shift makes it a float's exponent.
    bits = np.float64(twos + (2.0**52 + 1023)).view(np.int64) << 52
    return series * float(np.int64(bits).view(np.float64))


@kernel
def _far_radial_terms(along: float) -> tuple[float, float]:
    """Past the knots, at either end."""
    if along > 0.0:
        return math.log(along), along + 1.0 / along
    # The tail of the continued fraction for Mills' ratio is the radius itself, with no cancellation.
    radius = 0.0
    for depth in range(14, 1, -1):
        radius = depth / (radius - along)
    return -math.log(1.0 - along * (radius - along)) - 0.5 * along * along - _HALF_LOG_TAU, radius


@vector_kernel
def _write_radial_terms(along: np.ndarray, log_masses: np.ndarray, radii: np.ndarray) -> None:
    # A loop with no branch is twice as fast, so the rare values past the knots are put right afterwards.
    for i in range(len(along)):
        t = min(along[i], _LAST_KNOT) if along[i] > _FIRST_KNOT else _FIRST_KNOT
        knot = np.uint32((t - _FIRST_KNOT) * _KNOTS_A_UNIT + 0.5)
        offset = t - (_FIRST_KNOT + knot / _KNOTS_A_UNIT)
        log_mass, slope = _RADIAL_SERIES[knot, _DEGREE], 0.0
        for lower in range(1, _DEGREE + 1):
            slope = slope * offset + log_mass
            log_mass = log_mass * offset + _RADIAL_SERIES[knot, _DEGREE - lower]
        log_masses[i], radii[i] = log_mass, t + slope
    for i in range(len(along)):
        if not _FIRST_KNOT < along[i] < _LAST_KNOT:
            log_masses[i], radii[i] = _far_radial_terms(along[i])


def radial_terms(along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log(φ(t) + tΦ(t)) and the expected radius, for (rows,) means that reach t along the ray."""
    log_masses, radii = np.empty(len(along)), np.empty(len(along))
    _write_radial_terms(along, log_masses, radii)
    return log_masses, radii


@kernel
def _load(rows: np.ndarray, chosen: np.ndarray, columns: np.ndarray) -> None:
    """Copy the `chosen` of (rows, width) rows into (width, block) columns."""
    for at in range(len(chosen)):
        i = chosen[at]
        for slot in range(rows.shape[1]):
            columns[slot, at] = rows[i, slot]


@vector_kernel
def _predict(coefficients: np.ndarray, design: np.ndarray, columns: np.ndarray, mean: np.ndarray) -> None:
    """Write one linear predictor to `mean` (rows,), from (width,) coefficients and (width, rows) columns."""
    intercept, last = coefficients[0], len(design) - 1
    for i in range(len(mean)):
        mean[i] = intercept
    # Four terms to a pass, since loading and storing the mean is the main cost.
    for position in range(1, last + 1, 4):
        a, b = design[position], design[min(position + 1, last)]
        c, d = design[min(position + 2, last)], design[min(position + 3, last)]
        at_a = coefficients[a]
        at_b = coefficients[b] if b != a else 0.0
        at_c = coefficients[c] if c != b else 0.0
        at_d = coefficients[d] if d != c else 0.0
        for i in range(len(mean)):
            mean[i] += (
                at_a * columns[a, i] + at_b * columns[b, i] + at_c * columns[c, i] + at_d * columns[d, i]
            )


@vector_kernel
def _add_with_masses(
    network: KernelNetwork,
    k: int,
    node: int,
    columns: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
    notes: np.ndarray,
) -> None:
    """Add the log density of a positive or bounded node to `out`.

    `terms` (rows,) comes with the linear predictors, and is overwritten. `notes` is (2, rows), and gets
    half the slope of the loss, and the loss. The loss is -1 at a mass.
    """
    n, slot, scale = len(out), network.slots[node], network.scales[node]
    own, slopes, losses = columns[slot], notes[0], notes[1]
    if network.kinds[node] == GAMMA:
        inverse = 1.0 / scale
        for i in range(n):
            log_ratio = min(scale * (own[i] - terms[i]), MOST_LOG_RATIO)
            excess = exponential(log_ratio) - 1.0
            slopes[i], losses[i] = excess * inverse, 2.0 * inverse * inverse * abs(excess - log_ratio)
    else:
        for i in range(n):
            slopes[i] = own[i] - terms[i]
            losses[i] = slopes[i] ** 2
    peak, half_precision = network.peaks[k, node], 0.5 * network.precisions[k, node]
    marks = range(slot + 1, slot + network.n_slots[node])
    inside = 1.0
    for mark in marks:
        inside -= network.coefficients[k, mark, 0]
    peak += math.log(inside)
    for i in range(n):
        terms[i] = peak - half_precision * losses[i]
    for mark in marks:
        log_mass = math.log(network.coefficients[k, mark, 0])
        for i in range(n):
            is_mass = columns[mark, i] > 0.0
            terms[i], losses[i] = (log_mass, -1.0) if is_mass else (terms[i], losses[i])
    for i in range(n):
        out[i] += terms[i]


@vector_kernel
def _add_projected_density(
    cosine: np.ndarray,
    sine: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
    notes: np.ndarray,
) -> None:
    """Add the log density of a projected normal with the (rows,) mean (`first`, `second`) to `out`.

    `notes` is (2, rows), and gets the mean and the variance of the hidden radius.
    """
    along, log_masses, radii = np.empty(len(out)), np.empty(len(out)), notes[0]
    for i in range(len(out)):
        along[i] = first[i] * cosine[i] + second[i] * sine[i]
    _write_radial_terms(along, log_masses, radii)
    for i in range(len(out)):
        across = second[i] * cosine[i] - first[i] * sine[i]
        term = log_masses[i] - 0.5 * across * across - _HALF_LOG_TAU
        out[i] += term if abs(cosine[i]) + abs(sine[i]) > 0.0 else 0.0
    for i in range(len(out)):
        notes[1, i] = min(max(2.0 - radii[i] * (radii[i] - along[i]), 0.0), 1.0)


@vector_kernel
def _block_density(
    network: KernelNetwork, k: int, columns: np.ndarray, out: np.ndarray, notes: np.ndarray
) -> None:
    """Write cluster k's log density to `out`, and what the sums will need of each row to `notes`.

    `columns` is (width, rows), `out` is (rows,) and `notes` is (nodes, 2, rows).
    An angle whose cosine and sine are both 0 is left out.
    """
    n = len(out)
    first, second = np.empty(n), np.empty(n)
    for i in range(n):
        out[i] = 0.0
    for node in range(len(network.kinds)):
        if network.kinds[node] == NOT_COMPILED:
            continue
        slot, design = network.slots[node], network.designs[node, : network.sizes[node]]
        peak, half_precision = network.peaks[k, node], 0.5 * network.precisions[k, node]
        own = columns[slot]
        _predict(network.coefficients[k, slot], design, columns, first)
        if network.kinds[node] == GAUSSIAN:
            for i in range(n):
                out[i] += peak - half_precision * (own[i] - first[i]) ** 2
            continue
        if network.kinds[node] in (GAMMA, LOGIT):
            _add_with_masses(network, k, node, columns, first, out, notes[node])
            continue
        sine = columns[slot + 1]
        _predict(network.coefficients[k, slot + 1], design, columns, second)
        if network.kinds[node] == VON_MISES:
            for i in range(n):
                term = peak - half_precision * ((own[i] - first[i]) ** 2 + (sine[i] - second[i]) ** 2)
                out[i] += term if abs(own[i]) + abs(sine[i]) > 0.0 else 0.0
            continue
        _add_projected_density(own, sine, first, second, out, notes[node])


@vector_kernel
def _dot(weights: np.ndarray, values: np.ndarray) -> float:
    """`values` may be longer than `weights`."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * values[i]
    return total


@vector_kernel
def _products(columns: np.ndarray, slots: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Write Σ w u uᵀ to the corner of `out`, where u is these slots of (width, rows) columns.

    It goes by tiles of 3 × 3 sums, which stay in registers. So `out` needs two spare rows and columns.
    """
    last = len(slots) - 1
    for a in range(0, len(slots), 3):
        a0, a1, a2 = slots[a], slots[min(a + 1, last)], slots[min(a + 2, last)]
        for b in range(0, a + 1, 3):
            b0, b1, b2 = slots[b], slots[min(b + 1, last)], slots[min(b + 2, last)]
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for i in range(len(weights)):
                x0, x1, x2 = (
                    weights[i] * columns[a0, i],
                    weights[i] * columns[a1, i],
                    weights[i] * columns[a2, i],
                )
                y0, y1, y2 = columns[b0, i], columns[b1, i], columns[b2, i]
                s00, s01, s02 = s00 + x0 * y0, s01 + x0 * y1, s02 + x0 * y2
                s10, s11, s12 = s10 + x1 * y0, s11 + x1 * y1, s12 + x1 * y2
                s20, s21, s22 = s20 + x2 * y0, s21 + x2 * y1, s22 + x2 * y2
            out[a, b], out[a, b + 1], out[a, b + 2] = s00, s01, s02
            out[a + 1, b], out[a + 1, b + 1], out[a + 1, b + 2] = s10, s11, s12
            out[a + 2, b], out[a + 2, b + 1], out[a + 2, b + 2] = s20, s21, s22
    for a in range(len(slots)):
        for b in range(a):
            out[b, a] = out[a, b]


@vector_kernel
def _add_inside(
    columns: np.ndarray,
    design: np.ndarray,
    bend: float,
    weights: np.ndarray,
    notes: np.ndarray,
    products: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the rows that are at no mass to the statistics of a positive or bounded node.

    The curvature of its loss is 1 + `bend` × half the slope. `products` is scratch space.
    """
    slopes, curvatures, loss = np.empty(len(weights)), np.empty(len(weights)), 0.0
    for i in range(len(weights)):
        weight = weights[i] if notes[1, i] >= 0.0 else 0.0
        slopes[i], curvatures[i] = weight * notes[0, i], weight * (1.0 + bend * notes[0, i])
        loss += weight * notes[1, i]
    out[0, 0] += loss
    _products(columns, design, curvatures, products)
    for a in range(len(design)):
        gradient = _dot(slopes, columns[design[a]])
        out[0, 1 + a] += gradient
        out[1 + a, 0] += gradient
        for b in range(len(design)):
            out[1 + a, 1 + b] += products[a, b]


@vector_kernel
def _add_projected_sums(
    columns: np.ndarray,
    design: np.ndarray,
    slot: int,
    weights: np.ndarray,
    notes: np.ndarray,
    products: np.ndarray,
    pulls: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Add the rows to the statistics of the projected normal at `slot`. `products` is scratch space."""
    factors = np.empty(len(weights))
    for one in range(2):
        for i in range(len(weights)):
            factors[i] = weights[i] * notes[0, i] * columns[slot + one, i]
        for a in range(len(design)):
            pulls[2 * a + one] += _dot(factors, columns[design[a]])
        for other in range(one + 1):
            for i in range(len(weights)):
                factors[i] = weights[i] * notes[1, i] * columns[slot + one, i] * columns[slot + other, i]
            _products(columns, design, factors, products)
            for a in range(len(design)):
                for b in range(len(design)):
                    curvatures[2 * a + one, 2 * b + other] += products[a, b]
                    if other != one:
                        curvatures[2 * a + other, 2 * b + one] += products[a, b]


@kernel
def _block_sums(
    network: KernelNetwork,
    k: int,
    columns: np.ndarray,
    weights: np.ndarray,
    notes: np.ndarray,
    sums: KernelSums,
) -> None:
    """Add (width, rows) columns with (rows,) weights to cluster k's sums. `_block_density` gives `notes`."""
    width = len(columns)
    products = np.empty((width + 2, width + 2))
    if len(sums.moments):
        _products(columns, np.arange(width), weights, products)
        for a in range(width):
            for b in range(width):
                sums.moments[k, a, b] += products[a, b]
    projected = gammas = logits = 0
    for node in range(len(network.kinds)):
        design, own = network.designs[node, : network.sizes[node]], notes[node]
        if network.kinds[node] == GAMMA:
            bend = 0.5 * network.scales[node]
            _add_inside(columns, design, bend, weights, own, products, sums.gammas[k, gammas])
            gammas += 1
        elif network.kinds[node] == LOGIT:
            _add_inside(columns, design, 0.0, weights, own, products, sums.logits[k, logits])
            logits += 1
        elif network.kinds[node] == PROJECTED:
            pulls, curvatures = sums.pulls[k, projected], sums.curvatures[k, projected]
            _add_projected_sums(
                columns, design, network.slots[node], weights, own, products, pulls, curvatures
            )
            projected += 1


@vector_kernel
def _share_out(log_weights: np.ndarray, row_weights: np.ndarray, shares: np.ndarray) -> float:
    """Turn (clusters, block) log densities into shares of the (rows,) weights. Return the log-likelihood."""
    n, total = len(row_weights), 0.0
    top, mass = np.empty(n), np.empty(n)
    for i in range(n):
        top[i], mass[i] = -np.inf, 0.0
    for k in range(len(log_weights)):
        log_weight = log_weights[k]
        for i in range(n):
            shares[k, i] += log_weight
            top[i] = max(top[i], shares[k, i])
    for k in range(len(log_weights)):
        for i in range(n):
            gap = shares[k, i] - top[i]
            shares[k, i] = exponential(gap) if gap > _LOG_ROUND_OFF else 0.0
            mass[i] += shares[k, i]
    for i in range(n):
        total += row_weights[i] * (top[i] + math.log(mass[i]))
    for k in range(len(log_weights)):
        for i in range(n):
            share = row_weights[i] * shares[k, i] / mass[i]
            shares[k, i] = share if share > _NEGLIGIBLE else 0.0
    return total


@kernel
def expect_rows(
    network: KernelNetwork,
    log_weights: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    sums: KernelSums,
    owed: np.ndarray,
) -> float:
    """All three parts of an E-step in one pass: add to `sums`, and return the log-likelihood.

    `log_weights` is (clusters,), `rows` is (rows, width) with no gaps, and `row_weights` is (rows,).
    A cluster with few of a block's rows is cheaper to sum once those are gathered. So their weights go
    to `owed`, which is (clusters, rows) zeros, for `visit_points` to add.
    """
    n_clusters, total = len(log_weights), 0.0
    columns, shares = np.empty((rows.shape[1], _STRIDE)), np.empty((n_clusters, _BLOCK))
    notes = np.empty((n_clusters, len(network.kinds), 2, _BLOCK))
    for start in range(0, len(rows), _BLOCK):
        n = min(_BLOCK, len(rows) - start)
        _load(rows[start : start + n], np.arange(n), columns)
        for k in range(n_clusters):
            _block_density(network, k, columns, shares[k, :n], notes[k])
        total += _share_out(log_weights, row_weights[start : start + n], shares)
        for k in range(n_clusters):
            members = 0
            for i in range(n):
                members += shares[k, i] > 0.0
            if 2 * members > n:
                _block_sums(network, k, columns, shares[k, :n], notes[k], sums)
            else:
                for i in range(n):
                    owed[k, start + i] = shares[k, i]
    return total


@kernel
def visit_points(
    network: KernelNetwork,
    points: np.ndarray,
    spans: np.ndarray,
    weights: np.ndarray,
    sums: KernelSums,
    out: np.ndarray,
) -> None:
    """Go through each cluster k's (points, width) points, which run from spans[k, 0] to spans[k, 1].

    With empty `weights`, write their log densities to `out`, one cluster after another. With weights in
    that order, add the points to `sums`, and each cluster's weighted log density to `out` (clusters,).
    """
    columns, notes = np.empty((points.shape[1], _STRIDE)), np.empty((len(network.kinds), 2, _BLOCK))
    chosen, own_weights, densities = np.empty(_BLOCK, np.int64), np.empty(_BLOCK), np.empty(_BLOCK)
    done = 0
    for k in range(len(spans)):
        at, end = spans[k, 0], spans[k, 1]
        while at < end:
            n, first = 0, done
            while at < end and n < _BLOCK:
                weight = weights[done] if len(weights) else 1.0
                chosen[n], own_weights[n] = at, weight
                n += weight > _NEGLIGIBLE
                at, done = at + 1, done + 1
            _load(points, chosen[:n], columns)
            _block_density(network, k, columns, densities[:n] if len(weights) else out[first:done], notes)
            if len(weights) and n:
                _block_sums(network, k, columns, own_weights[:n], notes, sums)
                out[k] += _dot(own_weights[:n], densities)
