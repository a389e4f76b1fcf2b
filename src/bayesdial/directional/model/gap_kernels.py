"""The fast path for gaps: compiled loops that turn incomplete rows into points, for `missing` to sum over.

`complete` fills Gaussian numbers and angles. `guide_numbers` serves `drawn_gaps`, which fills any kind.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesdial.directional.nodes.kernels import GAUSSIAN, KernelNetwork
from bayesdial.runtime.compiled import kernel

_HALF_LOG_TAU = 0.5 * math.log(math.tau)


class FillingPlan(NamedTuple):
    """How to fill each row. Rows with the same gaps share a pattern."""

    patterns: np.ndarray  # (rows,)
    missing: np.ndarray  # (patterns, nodes) bool
    numbers: np.ndarray  # (patterns, most) the slots of the missing numbers, padded with zeros
    drawn: np.ndarray  # (patterns,) bool: random draws rather than a grid and exact algebra
    general: np.ndarray  # (patterns,) bool: those of the drawn that are left to `drawn_gaps`
    angles: np.ndarray  # (patterns, nodes) bool: the missing angles to fill; others are left out
    order: np.ndarray  # nodes, parents first
    normals: np.ndarray  # (draws, width) fixed standard normals
    first_draws: np.ndarray  # (rows,) where each row starts in `normals`


class GaussianFactors(NamedTuple):
    """The product of the Gaussian factors, exp(-Fᵀ Q F / 2), for each cluster."""

    quadratic: np.ndarray  # (clusters, width, width) Q
    roots: np.ndarray  # (clusters, patterns, most, most) upper triangular R; R Rᵀ is the gaps' covariance
    log_volumes: np.ndarray  # (clusters, patterns) their integral over its value at the mean


class NormalGuide(NamedTuple):
    """One cluster's near-Gaussian nodes, as if they were Gaussian. See `DrawingOrder` for the masks."""

    guided: np.ndarray  # (patterns, nodes) bool
    guiding: np.ndarray  # (patterns, nodes) bool
    slots: np.ndarray  # (nodes,) each node's first slot
    n_slots: np.ndarray  # (nodes,)
    coefficients: np.ndarray  # (width, width)
    means: np.ndarray  # (nodes,) of the noise
    precisions: np.ndarray  # (nodes,) likewise


@kernel
def _factorise(
    guide: NormalGuide,
    pattern: int,
    point: np.ndarray,
    free: np.ndarray,
    factor: np.ndarray,
    pulls: np.ndarray,
) -> int:
    """Find the normal distribution of a point's guided numbers, which stand at 0, and return their count.

    Their slots go to `free`, the Cholesky factor L of their precision to `factor`, and Lᵀ mean to `pulls`.
    """
    guided, guiding, slots, n_slots, coefficients, means, precisions = guide

    def is_inside(node: int) -> bool:
        """Whether the node is at none of its masses."""
        marks = 0.0
        for mark in range(slots[node] + 1, slots[node] + n_slots[node]):
            marks += point[mark]
        return marks == 0.0

    size = 0
    for node in range(len(slots)):
        if guided[pattern, node] and is_inside(node):
            free[size], pulls[size] = slots[node], 0.0
            for b in range(size + 1):
                factor[size, b] = 0.0
            size += 1
    for node in range(len(slots)):
        if not (guiding[pattern, node] and is_inside(node)):
            continue
        slot = slots[node]
        residual = point[slot] - means[node]
        for c in range(len(point)):
            residual -= coefficients[slot, c] * point[c]
        for a in range(size):
            weighted = precisions[node] * ((free[a] == slot) - coefficients[slot, free[a]])
            pulls[a] -= weighted * residual
            for b in range(a + 1 if weighted else 0):
                factor[a, b] += weighted * ((free[b] == slot) - coefficients[slot, free[b]])
    for a in range(size):
        for b in range(a + 1):
            value = factor[a, b]
            for c in range(b):
                value -= factor[a, c] * factor[b, c]
            factor[a, b] = math.sqrt(max(value, 1e-12)) if a == b else value / factor[b, b]
        for c in range(a):
            pulls[a] -= factor[a, c] * pulls[c]
        pulls[a] /= factor[a, a]
    return size


@kernel
def guide_numbers(
    guide: NormalGuide,
    patterns: np.ndarray,
    normals: np.ndarray,
    points: np.ndarray,
    log_densities: np.ndarray,
) -> None:
    """Draw the guided numbers of (points, width) rows from as many `normals`, and add to `log_densities`."""
    n_nodes, width = len(guide.slots), points.shape[1]
    free, factor, pulls = np.empty(n_nodes, np.int64), np.empty((n_nodes, n_nodes)), np.empty(n_nodes)
    factorised, pattern, size, log_peak = np.empty(width), -1, 0, 0.0
    for i in range(len(points)):
        # The draws for one row mostly start from the same point.
        is_new = patterns[i] != pattern
        for c in range(width):
            is_new |= factorised[c] != points[i, c]
            factorised[c] = points[i, c]
        if is_new:
            pattern, log_peak = patterns[i], 0.0
            size = _factorise(guide, pattern, factorised, free, factor, pulls)
            for a in range(size):
                log_peak += math.log(factor[a, a]) - _HALF_LOG_TAU
        log_densities[i] += log_peak
        for a in range(size - 1, -1, -1):
            value = pulls[a] + normals[i, free[a]]
            for c in range(a + 1, size):
                value -= factor[c, a] * points[i, free[c]]
            points[i, free[a]] = value / factor[a, a]
            log_densities[i] -= 0.5 * normals[i, free[a]] ** 2


@kernel
def _draw_angles(
    network: KernelNetwork, k: int, plan: FillingPlan, pattern: int, noise: np.ndarray, point: np.ndarray
) -> float:
    """Draw the missing angles from projected normals that resemble their nodes; return the log density.

    `noise` and `point` are (width,). A missing number stands at its mean, and widens its children.
    """
    log_density, variances = 0.0, np.zeros(len(point))
    for node in plan.order:
        slot, circular = network.slots[node], network.kinds[node] != GAUSSIAN
        if not (plan.angles[pattern, node] if circular else plan.missing[pattern, node]):
            continue
        first, second, variance = 0.0, 0.0, 1.0 / max(network.precisions[k, node], 1e-12)
        for position in range(network.sizes[node]):
            parent = network.designs[node, position]
            one = network.coefficients[k, slot, parent]
            two = network.coefficients[k, slot + 1, parent] if circular else 0.0
            first, second = first + one * point[parent], second + two * point[parent]
            variance += (one * one + two * two) * variances[parent]
        if not circular:
            point[slot], variances[slot] = first, variance
            continue
        length = math.hypot(first, second) / math.sqrt(variance)
        turn = math.atan2(noise[slot + 1], length + noise[slot])
        angle = math.atan2(second, first) + turn
        point[slot], point[slot + 1] = math.cos(angle), math.sin(angle)
        along, across = length * math.cos(turn), length * math.sin(turn)
        mass = math.exp(-0.5 * along * along - _HALF_LOG_TAU) + 0.5 * along * math.erfc(-along * 0.5**0.5)
        log_density += math.log(mass) - 0.5 * across * across - _HALF_LOG_TAU
    return log_density


@kernel
def complete(
    network: KernelNetwork,
    plan: FillingPlan,
    gaussians: GaussianFactors,
    rows: np.ndarray,
    counts: np.ndarray,
    grids: np.ndarray,
    general_points: np.ndarray,
    general_log_volumes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return counts[k, i] points for each cluster and row, and the log of the volume each stands for.

    `rows` is (rows, width) with 0 in its gaps, `counts` is (clusters, rows) and `grids` is
    (clusters, rows, 3): the slot, the first value and the step of an angle on a grid; slot 0 means none.
    The results are (points, width) and (points,), ordered by cluster and then by row.
    Those of the general patterns are given, in the same order, and are copied into their places.
    """
    total, width, most = 0, rows.shape[1], plan.numbers.shape[1]
    for count in counts.ravel():
        total += count
    points, log_volumes, whitened = np.empty((total, width)), np.empty(total), np.empty(most)
    quadratic, roots, numbers, normals = gaussians.quadratic, gaussians.roots, plan.numbers, plan.normals
    at = copied = 0
    for k in range(len(counts)):
        for i in range(len(rows)):
            pattern, slot, size = plan.patterns[i], int(grids[k, i, 0]), 0
            if plan.general[pattern]:
                for _ in range(counts[k, i]):
                    for c in range(width):
                        points[at, c] = general_points[copied, c]
                    log_volumes[at] = general_log_volumes[copied]
                    at, copied = at + 1, copied + 1
                continue
            drawn, log_volume = plan.drawn[pattern], gaussians.log_volumes[k, pattern]
            while size < most and numbers[pattern, size] > 0:
                size += 1
            direction = turn = 1.0 + 0.0j
            if drawn:
                log_volume -= math.log(counts[k, i])
            if slot:
                direction = complex(math.cos(grids[k, i, 1]), math.sin(grids[k, i, 1]))
                turn = complex(math.cos(grids[k, i, 2]), math.sin(grids[k, i, 2]))
                log_volume += math.log(grids[k, i, 2])
            for draw in range(plan.first_draws[i], plan.first_draws[i] + counts[k, i]):
                for c in range(width):
                    points[at, c] = rows[i, c]
                log_volumes[at] = log_volume
                if drawn:
                    log_volumes[at] -= _draw_angles(network, k, plan, pattern, normals[draw], points[at])
                    for a in range(size):
                        points[at, numbers[pattern, a]] = 0.0
                elif slot:
                    points[at, slot], points[at, slot + 1] = direction.real, direction.imag
                    direction *= turn
                # The missing numbers are R (z - Rᵀ Q F), with z = 0 unless they are drawn.
                for a in range(size):
                    whitened[a] = normals[draw, numbers[pattern, a]] if drawn else 0.0
                    log_volumes[at] += 0.5 * whitened[a] ** 2
                for a in range(size):
                    pull = 0.0
                    for c in range(width):
                        pull += quadratic[k, numbers[pattern, a], c] * points[at, c]
                    for b in range(a, size):
                        whitened[b] -= roots[k, pattern, a, b] * pull
                for a in range(size):
                    for b in range(a, size):
                        points[at, numbers[pattern, a]] += roots[k, pattern, a, b] * whitened[b]
                at += 1
    return points, log_volumes
