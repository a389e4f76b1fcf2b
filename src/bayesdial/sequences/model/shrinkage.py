"""An empirical-Bayes model of a family's rates, which vary around the feature's parent-free rates.

A rate is an exit rate times a jump probability. Exit rates are Gamma and jump probabilities Dirichlet
around their parent-free values, each with the strength that makes the data likeliest. A parent is then
charged only for the variation that it brings, not for every rate in its table.
"""

import math

import numpy as np
from scipy.special import gammaln

from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.requests import Statistics

# Prior strengths, in imaginary jumps for each rate. The last makes the parents as good as irrelevant.
STRENGTHS = 2.0 ** np.array([-1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 22])


def log_evidence(statistics: Statistics) -> float:
    """The log marginal likelihood at the best strengths."""
    return _fit(statistics)[0]


def shrunk_rates(statistics: Statistics) -> np.ndarray:
    """Posterior mean rates [parent states, from, to]."""
    _, exit_strength, jump_strength, exits, shares = _fit(statistics)
    left = statistics.jumps.sum(-1)
    exit_rates = (left + exit_strength) / (statistics.time + exit_strength / exits)
    imagined = jump_strength * max(1, len(exits) - 1)
    return (exit_rates / (left + imagined))[..., None] * (statistics.jumps + imagined * shares)


def table_evidence(counts: np.ndarray) -> float:
    """The log marginal likelihood of cases [parent states, state], at the best strength."""
    return _fit_table(counts)[0]


def shrunk_table(counts: np.ndarray) -> np.ndarray:
    """Posterior mean probabilities [parent states, state], Dirichlet around the parent-free ones."""
    imagined = _fit_table(counts)[1]
    return (counts + imagined) / (counts.sum(-1, keepdims=True) + imagined.sum())


def _fit_table(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """The best evidence, and the imaginary cases of each state that give it."""
    shares = (counts.sum(0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1])
    seen = counts[counts.any(axis=1)]

    def evidence(imagined: np.ndarray) -> float:
        cells = gammaln(imagined + seen) - gammaln(imagined)
        return float(cells.sum() - (gammaln(imagined.sum() + seen.sum(-1)) - gammaln(imagined.sum())).sum())

    best = max((strength * len(shares) * shares for strength in STRENGTHS), key=evidence)
    return evidence(best), best


def _fit(statistics: Statistics) -> tuple[float, float, float, np.ndarray, np.ndarray]:
    jumps, time = statistics.jumps.sum(0), statistics.time.sum(0)
    # Half a jump at the feature's mean pace keeps unseen states finite in any unit of time.
    mean_stay = (time.sum() or 1.0) / (jumps.sum() + 1)
    exits = (jumps.sum(-1) + 0.5) / (time + 0.5 * mean_stay)
    shares = (jumps + 0.5) * (1 - np.eye(len(time)))
    shares /= np.maximum(shares.sum(-1, keepdims=True), 0.5)
    counts = statistics.jumps.astype(np.float64, copy=False)
    for_exits, exit_strength = _best_strength(counts, statistics.time, exits, shares, STRENGTHS, True)
    for_jumps, jump_strength = _best_strength(counts, statistics.time, exits, shares, STRENGTHS, False)
    return for_exits + for_jumps, exit_strength, jump_strength, exits, shares


@kernel
def _log_rising(base: float, count: float) -> float:
    """log Γ(base + count) − log Γ(base); most counts in a large table are small."""
    if count > 8 or count != int(count):
        return math.lgamma(base + count) - math.lgamma(base)
    product = 1.0
    for step in range(int(count)):
        product *= base + step
    return math.log(product)


@kernel
def _exit_evidence(jumps: np.ndarray, time: np.ndarray, exits: np.ndarray, strength: float) -> float:
    total = 0.0
    for configuration in range(len(time)):
        for state in range(len(exits)):
            left, held = jumps[configuration, state].sum(), time[configuration, state]
            if left > 0 or held > 0:
                imagined = strength / exits[state]
                total += _log_rising(strength, left) - left * math.log(imagined + held)
                total -= strength * math.log1p(held / imagined)
    return total


@kernel
def _jump_evidence(jumps: np.ndarray, shares: np.ndarray, strength: float) -> float:
    size = len(shares)
    total, imagined = 0.0, strength * (size - 1)
    # In a large table the same small whole counts recur, so their terms are looked up.
    listed = min(len(jumps) // 2, int(8 * jumps.sum() / jumps.size) + 8)
    logs = np.zeros((size + 1, listed + 1))
    for state in range(size):
        bases = np.append(imagined * shares[state], imagined)
        for target in range(size + 1):
            for count in range(listed if bases[target] > 0 else 0):
                logs[target, count + 1] = logs[target, count] + math.log(bases[target] + count)
        for configuration in range(len(jumps)):
            left = 0.0
            for target in range(size):
                count = jumps[configuration, state, target]
                left += count
                is_listed = count <= listed and count == int(count)
                total += logs[target, int(count)] if is_listed else _log_rising(bases[target], count)
            is_listed = left <= listed and left == int(left)
            total -= logs[size, int(left)] if is_listed else _log_rising(imagined, left)
    return total


@kernel
def _best_strength(
    jumps: np.ndarray,
    time: np.ndarray,
    exits: np.ndarray,
    shares: np.ndarray,
    strengths: np.ndarray,
    of_exits: bool,
) -> tuple[float, float]:
    """Walk up the strengths from a usual one, or else down, while the evidence rises."""
    best, found, place, step = -np.inf, -1, 4, 1
    start = place
    while 0 <= place < len(strengths):
        strength = strengths[place]
        value = (
            _exit_evidence(jumps, time, exits, strength)
            if of_exits
            else _jump_evidence(jumps, shares, strength)
        )
        if value > best:
            best, found = value, place
            place += step
        elif found == start and step == 1:
            place, step = start - 1, -1
        else:
            break
    return best, strengths[found]
