"""The fast path: compiled passes over encoded rows, for the kinds of node that have a code here.

They give what those kinds' own `log_density` and `statistics` give, and pass over every other node.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesdial.runtime.compiled import kernel

NOT_COMPILED, GAUSSIAN, VON_MISES, PROJECTED, GAMMA, LOGIT = -1, 0, 1, 2, 3, 4
MOST_LOG_RATIO = (
    200.0  # of a positive value to its mean; a greater one counts as this, so that sums are finite
)

_BLOCK = 256  # rows handled at a time, so that their columns stay in the cache
_STRIDE = _BLOCK + 8  # columns a power of two apart would evict one another
_NEGLIGIBLE = 1e-7  # a row with less weight is left out of a cluster's sums
_LOG_ROUND_OFF = -37.0  # a smaller share adds nothing to a sum of 1
_HALF_LOG_TAU = 0.5 * math.log(math.tau)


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

    moments: np.ndarray  # (clusters, width, width) Σ w F Fᵀ
    pulls: np.ndarray  # (clusters, projected nodes, 2q) Σ w E[r] v
    curvatures: np.ndarray  # (clusters, projected nodes, 2q, 2q) Σ w Var[r] v vᵀ
    gammas: np.ndarray  # (clusters, positive nodes, 1 + q, 1 + q) see `KindWithMasses.statistics`
    logits: np.ndarray  # (clusters, bounded nodes, 1 + q, 1 + q) likewise


NO_SUMS = KernelSums(*(np.empty((0,) * n_axes) for n_axes in (3, 3, 4, 4, 4)))


@kernel
def radial_terms(along: float) -> tuple[float, float]:
    """Return log(φ(t) + tΦ(t)) and the expected radius, for a mean that reaches t along the ray."""
    if along > 8.0:
        return math.log(along), along + 1.0 / along
    if along > -10.0:
        below = 0.5 * math.erfc(-along / math.sqrt(2.0))
        mass = math.exp(-0.5 * along * along - _HALF_LOG_TAU) + along * below
        return math.log(mass), along + below / mass
    # The tail of the continued fraction for Mills' ratio is the radius itself, with no cancellation.
    radius = 0.0
    for depth in range(14, 1, -1):
        radius = depth / (radius - along)
    return -math.log(1.0 - along * (radius - along)) - 0.5 * along * along - _HALF_LOG_TAU, radius


@kernel
def radial_terms_of_each(along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`radial_terms` for (rows,) values."""
    log_masses, radii = np.empty(len(along)), np.empty(len(along))
    for i in range(len(along)):
        log_masses[i], radii[i] = radial_terms(along[i])
    return log_masses, radii


@kernel
def _transpose(rows: np.ndarray, columns: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for slot in range(rows.shape[1]):
            columns[slot, i] = rows[i, slot]


@kernel
def _predict(coefficients: np.ndarray, design: np.ndarray, columns: np.ndarray, mean: np.ndarray) -> None:
    """Write one linear predictor to `mean` (rows,), from (width,) coefficients and (width, rows) columns."""
    intercept = coefficients[0]
    for i in range(len(mean)):
        mean[i] = intercept
    # Four terms to a pass where there are enough, since loading and storing the mean is the main cost.
    position = 1
    while position + 4 <= len(design):
        a, b, c, d = design[position], design[position + 1], design[position + 2], design[position + 3]
        at_a, at_b, at_c, at_d = coefficients[a], coefficients[b], coefficients[c], coefficients[d]
        for i in range(len(mean)):
            mean[i] += (at_a * columns[a, i] + at_b * columns[b, i]) + (
                at_c * columns[c, i] + at_d * columns[d, i]
            )
        position += 4
    for a in design[position:]:
        at_a = coefficients[a]
        for i in range(len(mean)):
            mean[i] += at_a * columns[a, i]


@kernel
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
            excess = math.exp(log_ratio) - 1.0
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
            if columns[mark, i] > 0.0:
                terms[i], losses[i] = log_mass, -1.0
    for i in range(n):
        out[i] += terms[i]


@kernel
def _block_density(
    network: KernelNetwork, k: int, columns: np.ndarray, out: np.ndarray, notes: np.ndarray
) -> None:
    """Write cluster k's log density to `out`, and what the sums will need of each row to `notes`.

    `columns` is (width, rows), `out` is (rows,) and `notes` is (nodes, 2, rows). A projected normal's notes
    are its hidden radius's mean and variance. An angle whose cosine and sine are both 0 is left out.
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
        for i in range(n):
            along, across = first[i] * own[i] + second[i] * sine[i], second[i] * own[i] - first[i] * sine[i]
            log_mass, radius = radial_terms(along)
            if abs(own[i]) + abs(sine[i]) > 0.0:
                out[i] += log_mass - 0.5 * across * across - _HALF_LOG_TAU
            notes[node, 0, i] = radius
            notes[node, 1, i] = min(max(2.0 - radius * (radius - along), 0.0), 1.0)


@kernel
def _add_products(scaled: np.ndarray, out: np.ndarray) -> None:
    products = np.dot(scaled.T, scaled)
    for a in range(len(products)):
        for b in range(len(products)):
            out[a, b] += products[a, b]


@kernel
def _add_inside(
    network: KernelNetwork,
    node: int,
    rows: np.ndarray,
    kept: np.ndarray,
    weights: np.ndarray,
    notes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the `kept` rows that are at no mass to the statistics of a positive or bounded node."""
    size, design = network.sizes[node], network.designs[node]
    bend = 0.5 * network.scales[node] if network.kinds[node] == GAMMA else 0.0
    scaled, n, loss = np.empty((len(kept), 1 + size)), 0, out[0, 0]
    for i in kept:
        if notes[1, i] >= 0.0:
            root = math.sqrt(weights[i] * (1.0 + bend * notes[0, i]))
            scaled[n, 0] = weights[i] * notes[0, i] / root
            for position in range(size):
                scaled[n, 1 + position] = root * rows[i, design[position]]
            loss += weights[i] * notes[1, i]
            n += 1
    if n:
        _add_products(scaled[:n], out)
    out[0, 0] = loss


@kernel
def _block_sums(
    network: KernelNetwork, k: int, rows: np.ndarray, weights: np.ndarray, notes: np.ndarray, sums: KernelSums
) -> None:
    """Add (rows, width) rows with (rows,) weights to cluster k's sums. `_block_density` gives `notes`."""
    # Most rows belong to few clusters, so gathering those that count saves most of the arithmetic.
    kept, n = np.empty(len(rows), np.int64), 0
    for i in range(len(rows)):
        kept[n] = i
        n += 1 if weights[i] > _NEGLIGIBLE else 0
    if n == 0:
        return
    scaled = np.empty((n, rows.shape[1]))
    for at in range(n):
        i = kept[at]
        root = math.sqrt(weights[i])
        for slot in range(rows.shape[1]):
            scaled[at, slot] = root * rows[i, slot]
    _add_products(scaled, sums.moments[k])
    projected = gammas = logits = 0
    for node in range(len(network.kinds)):
        if network.kinds[node] == GAMMA:
            _add_inside(network, node, rows, kept[:n], weights, notes[node], sums.gammas[k, gammas])
            gammas += 1
        if network.kinds[node] == LOGIT:
            _add_inside(network, node, rows, kept[:n], weights, notes[node], sums.logits[k, logits])
            logits += 1
        if network.kinds[node] != PROJECTED:
            continue
        slot, design, pull = network.slots[node], network.designs[node], sums.pulls[k, projected]
        scaled = np.empty((n, 2 * network.sizes[node]))
        for at in range(n):
            i = kept[at]
            reach, root = weights[i] * notes[node, 0, i], math.sqrt(weights[i] * notes[node, 1, i])
            cosine, sine = rows[i, slot], rows[i, slot + 1]
            for position in range(network.sizes[node]):
                parent = rows[i, design[position]]
                pull[2 * position] += reach * parent * cosine
                pull[2 * position + 1] += reach * parent * sine
                scaled[at, 2 * position] = root * parent * cosine
                scaled[at, 2 * position + 1] = root * parent * sine
        _add_products(scaled, sums.curvatures[k, projected])
        projected += 1


@kernel
def expect_rows(
    network: KernelNetwork,
    log_weights: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    sums: KernelSums,
) -> float:
    """All three parts of an E-step in one pass: add to `sums`, and return the log-likelihood.

    `log_weights` is (clusters,), `rows` is (rows, width) with no gaps, and `row_weights` is (rows,).
    """
    n_clusters, total = len(log_weights), 0.0
    columns, shares = np.empty((rows.shape[1], _STRIDE)), np.empty((n_clusters, _BLOCK))
    notes = np.empty((n_clusters, len(network.kinds), 2, _BLOCK))
    top, mass = np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        n, block_weights = len(block), row_weights[start : start + _BLOCK]
        _transpose(block, columns)
        for i in range(n):
            top[i], mass[i] = -np.inf, 0.0
        for k in range(n_clusters):
            _block_density(network, k, columns, shares[k, :n], notes[k])
            for i in range(n):
                shares[k, i] += log_weights[k]
                top[i] = max(top[i], shares[k, i])
        for k in range(n_clusters):
            for i in range(n):
                gap = shares[k, i] - top[i]
                shares[k, i] = math.exp(gap) if gap > _LOG_ROUND_OFF else 0.0
                mass[i] += shares[k, i]
        for i in range(n):
            total += block_weights[i] * (top[i] + math.log(mass[i]))
        for k in range(n_clusters):
            for i in range(n):
                shares[k, i] = block_weights[i] * shares[k, i] / mass[i]
            _block_sums(network, k, block, shares[k, :n], notes[k], sums)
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
    """For each cluster k, write the log density of the points from spans[k, 0] to spans[k, 1] to `out`.

    `points` is (points, width), and the clusters' results follow one another in `out`.
    Unless the (points,) `weights` are empty, also add the points to `sums`.
    """
    columns, notes = np.empty((points.shape[1], _STRIDE)), np.empty((len(network.kinds), 2, _BLOCK))
    done = 0
    for k in range(len(spans)):
        for start in range(spans[k, 0], spans[k, 1], _BLOCK):
            block = points[start : min(start + _BLOCK, spans[k, 1])]
            _transpose(block, columns)
            _block_density(network, k, columns, out[done : done + len(block)], notes)
            if len(weights):
                _block_sums(network, k, block, weights[start : start + len(block)], notes, sums)
            done += len(block)
