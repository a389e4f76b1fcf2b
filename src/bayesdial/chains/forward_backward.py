"""The compiled passes along the tracks of a hidden chain.

They share these arguments: `initial` [state], `transitions` [gap, from, to], `gaps` [row], which names the
gap that leads to each row or is -1 where a track starts, and `log_densities` [state, row].
"""

import math

import numpy as np

from bayesdial.runtime.compiled import kernel

# No state is ever less probable than this before a row is seen, so that a row that only one state explains
# cannot make a track impossible. It matters only where the chain forbids a change, as in a step of length 0.
_LEAST_CHANCE = 1e-150


@kernel
def forward(
    initial: np.ndarray, transitions: np.ndarray, gaps: np.ndarray, log_densities: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log-likelihoods [row], filtered probabilities [row, state] and ratios [row, state].

    A row's likelihood is given the earlier rows. A ratio is its density in a state over that likelihood.
    Every row is scaled to a sum of one, so no length of track underflows.
    """
    size, n_rows = log_densities.shape
    logs, filtered, ratios = np.empty(n_rows), np.empty((n_rows, size)), np.empty((n_rows, size))
    for row in range(n_rows):
        gap, top = gaps[row], -np.inf
        for state in range(size):
            top = max(top, log_densities[state, row])
        total = 0.0
        for state in range(size):
            chance = initial[state]
            if gap >= 0:
                chance = 0.0
                for source in range(size):
                    chance += filtered[row - 1, source] * transitions[gap, source, state]
            ratios[row, state] = math.exp(log_densities[state, row] - top)
            filtered[row, state] = max(chance, _LEAST_CHANCE) * ratios[row, state]
            total += filtered[row, state]
        logs[row], scale = top + math.log(total), 1 / total
        for state in range(size):
            filtered[row, state] *= scale
            ratios[row, state] *= scale
    return logs, filtered, ratios


@kernel
def backward(
    transitions: np.ndarray, gaps: np.ndarray, ratios: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """Turn filtered `probabilities` [row, state] into smoothed ones, in place.

    Returns the derivatives of the log-likelihood by the transitions [gap, from, to].
    """
    n_rows, size = probabilities.shape
    slopes = np.zeros(transitions.shape)
    # From each state, in proportion: the likelihood of the later rows, and of those with this row too.
    later, onwards = np.ones(size), np.empty(size)
    for row in range(n_rows - 1, -1, -1):
        gap, total = gaps[row], 0.0
        for state in range(size):
            probabilities[row, state] *= later[state]
            total += probabilities[row, state]
        scale = 1 / total
        for state in range(size):
            probabilities[row, state] *= scale
            onwards[state] = ratios[row, state] * later[state] * scale
        if gap < 0:
            later.fill(1.0)
            continue
        for source in range(size):
            before, likelihood = probabilities[row - 1, source], _LEAST_CHANCE
            for state in range(size):
                likelihood += (transitions[gap, source, state] + _LEAST_CHANCE) * onwards[state]
                slopes[gap, source, state] += before * onwards[state]
            later[source] = likelihood
    return slopes


@kernel
def best_path(
    initial: np.ndarray, transitions: np.ndarray, gaps: np.ndarray, log_densities: np.ndarray
) -> np.ndarray:
    """Return the most probable states [row]. Of equally good ones, the lower wins."""
    size, n_rows = log_densities.shape
    log_transitions = np.log(np.maximum(transitions, _LEAST_CHANCE))
    came_from, path = np.zeros((n_rows, size), np.int16), np.empty(n_rows, np.int64)
    scores, before = np.empty(size), np.empty(size)
    for row in range(n_rows):
        scores, before = before, scores
        for state in range(size):
            best = -np.inf
            if gaps[row] < 0:
                best = math.log(max(initial[state], _LEAST_CHANCE))
            else:
                for source in range(size):
                    score = before[source] + log_transitions[gaps[row], source, state]
                    if score > best:
                        best, came_from[row, state] = score, source
            scores[state] = best + log_densities[state, row]
        # The best end so far: it stands if the track ends here.
        path[row] = scores.argmax()
        # Keeping the best at 0 saves the digits that one wild row would take from all the later ones.
        top = scores[path[row]]
        for state in range(size):
            scores[state] -= top
    for row in range(n_rows - 1, 0, -1):
        if gaps[row] >= 0:
            path[row - 1] = came_from[row, path[row]]
    return path


@kernel
def drawn_path(
    initial: np.ndarray, transitions: np.ndarray, gaps: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Return states [row], drawn with one of the `uniforms` [row] each."""
    path = np.empty(len(gaps), np.int64)
    for row in range(len(gaps)):
        chances = initial if gaps[row] < 0 else transitions[gaps[row], path[row - 1]]
        state, left = 0, uniforms[row] - chances[0]
        while left >= 0 and state < len(chances) - 1:
            state += 1
            left -= chances[state]
        path[row] = state
    return path
