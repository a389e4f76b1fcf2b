"""An empirical-Bayes model of a family's rates, which vary around the feature's parent-free rates.

A rate is an exit rate times a jump probability. Exit rates are Gamma and jump probabilities Dirichlet
around their parent-free values, each with the strength that makes the data likeliest. A parent is then
charged only for the variation that it brings, not for every rate in its table. "Evidence" is the
log marginal likelihood.
"""

import math
from collections.abc import Callable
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
# Whole counts below this recur in a large table, and each is worked out once.
_RECURRING = 256
# From here on Stirling's series is exact to rounding, and a difference of two log Γ is not.
_LARGE_BASE = 500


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
    time, size = statistics.time, statistics.time.shape[1]
    exits = statistics.jumps @ np.ones(size)
    jump_counts, exit_counts = _distinct(statistics.jumps.reshape(len(time), -1)), _distinct(exits)
    columns, counts, repeats = jump_counts
    all_jumps = np.bincount(columns, counts * repeats, size**2).reshape(size, size)
    exit_rates = _parent_free_exit_rates(all_jumps.sum(-1), time.sum(0))
    shares = (all_jumps + 0.5) * statistics.has_rate
    shares /= np.maximum(shares.sum(-1, keepdims=True), 0.5)
    expected_exits, all_exits = time * exit_rates, all_jumps.sum(-1)

    def of_exits(strength: float) -> float:
        """The evidence of when states were left, under Gamma priors."""
        rising = _log_rising(np.full(size, strength), *exit_counts)
        waiting = np.sum((exits + strength) * np.log1p(expected_exits / strength))
        return float(rising - waiting + all_exits @ np.log(exit_rates / strength))

    def of_jumps(strength: float) -> float:
        """The evidence of where the jumps went, under Dirichlet priors."""
        imagined_exits = strength * (size - 1)
        rising = _log_rising(imagined_exits * shares.ravel(), *jump_counts)
        return rising - _log_rising(np.full(size, imagined_exits), *exit_counts)

    exit_evidence, exit_strength = _best_strength(of_exits)
    jump_evidence, jump_strength = _best_strength(of_jumps)
    return _RatePrior(exit_rates, exit_strength, shares, jump_strength, exit_evidence + jump_evidence)


def _best_strength(evidence_at: Callable[[float], float]) -> tuple[float, float]:
    """The best evidence, and its strength.

    Walks up the strengths from a usual one while the evidence rises, or down if the first step does not.
    """
    best, best_place = -math.inf, -1
    place, step = _USUAL_PLACE, 1
    while 0 <= place < len(STRENGTHS):
        evidence = evidence_at(STRENGTHS[place])
        if evidence > best:
            best, best_place = evidence, place
            place += step
        elif best_place == _USUAL_PLACE and step == 1:
            place, step = _USUAL_PLACE - 1, -1
        else:
            break
    return best, STRENGTHS[best_place]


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


def _distinct(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The counts above zero in a table [row, column], as three lists: column, count, and how often it occurs.

    A large table has few different counts, so the evidence at each strength costs little.
    """
    rows, width = table.shape
    occurrences = np.zeros((width, min(_RECURRING, rows)), np.int64)
    columns, counts, repeats = np.empty(table.size, np.int64), np.empty(table.size), np.empty(table.size)
    listed = _list_distinct(table, occurrences, columns, counts, repeats)
    return columns[:listed], counts[:listed], repeats[:listed]


@kernel
def _list_distinct(
    table: np.ndarray, occurrences: np.ndarray, columns: np.ndarray, counts: np.ndarray, repeats: np.ndarray
) -> int:
    """Fill the lists of `_distinct`, and return their length. `occurrences` [column, count] starts at 0."""
    rows, (width, most) = len(table), occurrences.shape
    listed = 0
    for row in range(rows):
        for column in range(width):
            count = table[row, column]
            if count < most and count == int(count):
                occurrences[column, int(count)] += 1
            else:
                columns[listed], counts[listed], repeats[listed] = column, count, 1.0
                listed += 1
    for column in range(width):
        for whole in range(1, most):
            if occurrences[column, whole]:
                columns[listed], counts[listed], repeats[listed] = column, whole, occurrences[column, whole]
                listed += 1
    return listed


@kernel
def _log_rising(bases: np.ndarray, columns: np.ndarray, counts: np.ndarray, repeats: np.ndarray) -> float:
    """Σ log Γ(base + count) − log Γ(base) over the lists of `_distinct`, given the bases [column]."""
    of_bases = np.empty(len(bases))
    for column in range(len(bases)):
        of_bases[column] = math.lgamma(bases[column])
    total = 0.0
    for entry in range(len(counts)):
        base, count = bases[columns[entry]], counts[entry]
        top = base + count
        if base < _LARGE_BASE:
            rising = math.lgamma(top) - of_bases[columns[entry]]
        else:
            rising = (base - 0.5) * math.log1p(count / base) + count * (math.log(top) - 1)
            rising -= count / (12 * base * top)
        total += repeats[entry] * rising
    return total
