"""An empirical-Bayes model of a family's rates, which vary around the feature's parent-free rates.

A rate is an exit rate times a jump probability. Exit rates are Gamma and jump probabilities Dirichlet
around their parent-free values, each with the strength that makes the data likeliest. A parent is then
charged only for the variation that it brings, not for every rate in its table. "Evidence" is the
log marginal likelihood.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.counting.requests import FamilyStatistics

# Prior strengths, in imaginary jumps for each rate. The last makes the parents as good as irrelevant.
STRENGTHS = 2.0 ** np.array([-1, 0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 22])
# The place in `STRENGTHS` at which the search for the best one starts.
_USUAL_PLACE = 4
# A state that is this many times briefer than its feature's mean stay keeps a pace of its own.
_FAR_BRIEFER = 1000
# Past this, a sum of integer counts could overflow.
_LARGEST_WHOLE = 2**32


class _RatePrior(NamedTuple):
    """The prior that makes a family's statistics likeliest, and their evidence under it.

    Attributes:
        exit_rates: The parent-free rate of leaving each state [state].
        shares: The parent-free probabilities of the jumps [from, to].
    """

    exit_rates: np.ndarray
    exit_strength: float
    shares: np.ndarray
    jump_strength: float
    evidence: float


def log_evidence(statistics: FamilyStatistics) -> float:
    """The log marginal likelihood at the best strengths."""
    return _fit_rates(statistics).evidence


def shrunk_rates(statistics: FamilyStatistics) -> np.ndarray:
    """Posterior mean rates [parent states, from, to]."""
    prior = _fit_rates(statistics)
    exits = statistics.jumps.sum(-1)
    imagined_time = prior.exit_strength / prior.exit_rates
    exit_rates = (exits + prior.exit_strength) / (statistics.time + imagined_time)
    imagined_exits = prior.jump_strength * max(1, len(prior.shares) - 1)
    jumps = statistics.jumps + imagined_exits * prior.shares
    rates: np.ndarray = (exit_rates / (exits + imagined_exits))[..., None] * jumps
    return rates


def table_evidence(counts: np.ndarray) -> float:
    """The log marginal likelihood of cases [parent states, state], at the best strength."""
    evidence, _ = _fit_table(counts)
    return evidence


def shrunk_table(counts: np.ndarray) -> np.ndarray:
    """Posterior mean probabilities [parent states, state], Dirichlet around the parent-free ones."""
    _, imagined = _fit_table(counts)
    table: np.ndarray = (counts + imagined) / (counts.sum(-1, keepdims=True) + imagined.sum())
    return table


def _fit_table(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """The best evidence, and the imaginary cases of each state that give it."""
    shares = (counts.sum(0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1])
    seen = counts[counts.any(axis=1)]

    def evidence(imagined: np.ndarray) -> float:
        cells = gammaln(imagined + seen) - gammaln(imagined)
        rows = gammaln(imagined.sum() + seen.sum(-1)) - gammaln(imagined.sum())
        return float(cells.sum() - rows.sum())

    best = max((strength * len(shares) * shares for strength in STRENGTHS), key=evidence)
    return evidence(best), best


def _fit_rates(statistics: FamilyStatistics) -> _RatePrior:
    jumps, time = statistics.jumps.sum(0), statistics.time.sum(0)
    exit_rates = _parent_free_exit_rates(jumps.sum(-1), time)
    shares = (jumps + 0.5) * statistics.has_rate
    shares /= np.maximum(shares.sum(-1, keepdims=True), 0.5)
    counts = _whole_if_exact(statistics.jumps)
    of_exits, exit_strength = _best_strength(counts, statistics.time, exit_rates, shares, STRENGTHS, True)
    of_jumps, jump_strength = _best_strength(counts, statistics.time, exit_rates, shares, STRENGTHS, False)
    return _RatePrior(exit_rates, exit_strength, shares, jump_strength, of_exits + of_jumps)


def _parent_free_exit_rates(exits: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The rate of leaving each state [state], from its exits [state] and its time [state]."""
    # Half a jump at the feature's mean pace keeps unseen states finite in any unit of time.
    mean_stay = (time.sum() or 1.0) / (exits.sum() + 1)
    rates: np.ndarray = (exits + 0.5) / (time + 0.5 * mean_stay)
    is_brief = time * _FAR_BRIEFER < exits * mean_stay
    if is_brief.any():
        # That half jump would outlast all stays in a far briefer state. A few may be brief by chance.
        is_brief &= (time > 0) & (time * _FAR_BRIEFER**2 < exits**3 * mean_stay)
        rates[is_brief] = exits[is_brief] / time[is_brief]
    return rates


def _whole_if_exact(counts: np.ndarray) -> np.ndarray:
    """The counts as integers if that loses nothing. The kernels take either, and are faster on integers."""
    whole = np.empty(counts.shape, np.int64)
    return whole if _copy_whole(counts.ravel(), whole.ravel()) else counts


@kernel
def _copy_whole(counts: np.ndarray, whole: np.ndarray) -> bool:
    """Copy counts [cell] into integers [cell], and stop at the first that is not a whole number."""
    for cell in range(len(counts)):
        whole[cell] = counts[cell]
        if whole[cell] != counts[cell] or counts[cell] > _LARGEST_WHOLE:
            return False
    return True


@kernel
def _log_rising(base: float, count: float) -> float:
    """log Γ(base + count) − log Γ(base). For a small whole count, as most are, a product is quicker."""
    if count > 8 or count != int(count):
        return math.lgamma(base + count) - math.lgamma(base)
    product = 1.0
    for step in range(int(count)):
        product *= base + step
    return math.log(product)


@kernel
def _exit_evidence(jumps: np.ndarray, time: np.ndarray, exit_rates: np.ndarray, strength: float) -> float:
    """The evidence of when states were left, under Gamma priors with these means [state]."""
    total = 0.0
    for configuration in range(len(time)):
        for state in range(len(exit_rates)):
            exits, held = jumps[configuration, state].sum(), time[configuration, state]
            if exits > 0 or held > 0:
                imagined_time = strength / exit_rates[state]
                total += _log_rising(strength, exits) - exits * math.log(imagined_time + held)
                total -= strength * math.log1p(held / imagined_time)
    return total


@kernel
def _jump_evidence(jumps: np.ndarray, shares: np.ndarray, strength: float) -> float:
    """The evidence of where the jumps went, under Dirichlet priors with these means [from, to]."""
    size = len(shares)
    total, imagined_exits = 0.0, strength * (size - 1)
    # In a large table the same small whole counts recur, so `_log_rising` is listed up to this count,
    # for each target and then for the sum over targets.
    most = int(min(len(jumps) // 2, 8 * jumps.sum() / jumps.size + 8))
    listed = np.zeros((size + 1, most + 1))
    for state in range(size):
        bases = np.append(imagined_exits * shares[state], imagined_exits)
        for target in range(size + 1):
            if bases[target] > 0:
                for count in range(most):
                    listed[target, count + 1] = listed[target, count] + math.log(bases[target] + count)
        for configuration in range(len(jumps)):
            exits = 0
            for target in range(size):
                seen = jumps[configuration, state, target]
                exits += seen
                is_listed = seen <= most and seen == int(seen)
                total += listed[target, int(seen)] if is_listed else _log_rising(bases[target], seen)
            is_listed = exits <= most and exits == int(exits)
            total -= listed[size, int(exits)] if is_listed else _log_rising(imagined_exits, exits)
    return total


@kernel
def _best_strength(
    jumps: np.ndarray,
    time: np.ndarray,
    exit_rates: np.ndarray,
    shares: np.ndarray,
    strengths: np.ndarray,
    of_exits: bool,
) -> tuple[float, float]:
    """The best evidence of the exits or of the jumps, and its strength.

    Walks up the strengths from a usual one while the evidence rises, or down if the first step does not.
    `jumps` is [parent states, from, to], and `time` [parent states, state].
    """
    best, best_place = -np.inf, -1
    place, step = _USUAL_PLACE, 1
    while 0 <= place < len(strengths):
        if of_exits:
            evidence = _exit_evidence(jumps, time, exit_rates, strengths[place])
        else:
            evidence = _jump_evidence(jumps, shares, strengths[place])
        if evidence > best:
            best, best_place = evidence, place
            place += step
        elif best_place == _USUAL_PLACE and step == 1:
            place, step = _USUAL_PLACE - 1, -1
        else:
            break
    return best, strengths[best_place]
