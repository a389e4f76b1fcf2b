"""Adaptive ridge logistic regression of each label on the summaries, tuned by inner validation.

The penalty weakens step by step, and each step shares it out by the last step's coefficients: a summary
that mattered is held less tightly. That tends to the lasso, without its hard zeros.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize

from bayesdial.runtime.threads import checkpoint, map_threads
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.refinement.factors import Linear
from bayesdial.sequences.refinement.folds import Folds
from bayesdial.sequences.refinement.summaries import summaries, support
from bayesdial.sequences.states.schema import Schema

MOST_COLUMNS = 4096
MOST_CELLS = 2**25
_LEAST_SUPPORT = 3
# For a design whose rows have a mean squared length of one.
_PENALTIES = 4.0 ** np.arange(2, -6, -1)
# Added to each column's variance, so that scaling does not blow a rare column up.
_VARIANCE_FLOOR = 0.01
# Keeps the intercept finite for a state that a fold lacks.
_INTERCEPT_PENALTY = 0.1
# A label leaves the path at this multiple of its best held-out loss, or after two steps with no gain.
_CLEARLY_WORSE = 1.02


@dataclass(frozen=True, eq=False)
class Regression:
    """The mean of the folds' models, and their held-out log-probabilities [sequence, label state]."""

    linear: Linear
    held_out: np.ndarray
    loss: float


def regress(schema: Schema, pieces: Pieces, folds: Folds, n_jobs: int | None) -> Regression:
    design = _Design(schema, pieces, n_jobs)
    sizes = np.array(schema.label_sizes)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    truth = np.hstack([pieces.data.labels[:, [label]] == np.arange(size) for label, size in enumerate(sizes)])
    masks = folds.masks

    fitted = np.zeros((len(masks), design.rows.shape[1], len(owner)))
    best_loss, best_step = np.full(len(sizes), np.inf), np.zeros(len(sizes), int)
    held_out, best = np.zeros(truth.shape), fitted[0].copy()
    active = np.ones(len(sizes), bool)
    for step, penalty in enumerate(_PENALTIES):
        states = active[owner]
        solve = partial(_next_fit, design, truth[:, states], sizes[active], penalty)
        fitted[:, :, states] = map_threads(solve, zip(masks, fitted[:, :, states], strict=True), n_jobs)
        logs = np.zeros(truth.shape)
        for held, weights in zip(masks, fitted, strict=True):
            logs[held] = _log_probabilities(design.rows[held], weights, sizes)
        loss = -np.bincount(owner, (logs * truth * design.weights[:, None]).sum(0))
        better = active & (loss < best_loss)
        best_loss[better], best_step[better] = loss[better], step
        held_out, best = (
            np.where(better[owner], logs, held_out),
            np.where(better[owner], fitted.mean(0), best),
        )
        active &= (step - best_step < 2) & (loss < best_loss * _CLEARLY_WORSE)
        if not active.any():
            break
    return Regression(design.linear(best), held_out, float(best_loss.sum()))


class _Design:
    """A column of ones, then the best-supported summaries, centred and scaled."""

    def __init__(self, schema: Schema, pieces: Pieces, n_jobs: int | None) -> None:
        self.weights = pieces.data.weights_or_ones
        supports = map_threads(partial(support, pieces), schema.feature_nodes, n_jobs)
        ranked = np.concatenate(supports)
        chosen = np.zeros(len(ranked), bool)
        chosen[np.argsort(-ranked, kind="stable")[: min(MOST_COLUMNS, MOST_CELLS // len(pieces))]] = True
        kept = np.split(chosen & (ranked >= _LEAST_SUPPORT), np.cumsum([len(s) for s in supports])[:-1])
        self._columns = {node: np.flatnonzero(mask) for node, mask in enumerate(kept) if mask.any()}
        ends = 1 + np.cumsum([len(columns) for columns in self._columns.values()], dtype=int)
        self._places = {
            node: slice(end - len(c), end) for (node, c), end in zip(self._columns.items(), ends, strict=True)
        }
        self.rows = np.ones((len(pieces), max(ends, default=1)), np.float32)

        def fill(node: int) -> np.ndarray:
            values = summaries(pieces, node, self._columns[node])
            centres = np.average(values, axis=0, weights=self.weights)
            self.rows[:, self._places[node]] = values - centres
            return centres

        self._centres = dict(zip(self._columns, map_threads(fill, self._columns, n_jobs), strict=True))
        variances = (
            np.einsum("ij,ij,i->j", self.rows, self.rows, self.weights, dtype=float)[1:] / self.weights.sum()
        )
        scales = 1 / np.sqrt(variances + _VARIANCE_FLOOR)
        scales /= np.sqrt(max(1e-12, variances @ scales**2))
        self._scales = np.concatenate([[1.0], scales])
        self.rows *= self._scales
        self.variances = np.maximum(variances * scales**2, 1e-12)[:, None]

    def linear(self, weights: np.ndarray) -> Linear:
        slopes = weights * self._scales[:, None]
        return Linear(
            self._columns, self._centres, {node: slopes[p] for node, p in self._places.items()}, slopes[0]
        )


def _log_probabilities(rows: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    logits, starts = (rows @ weights.astype(np.float32)).astype(float), np.cumsum(sizes) - sizes
    logits -= np.repeat(np.maximum.reduceat(logits, starts, axis=1), sizes, axis=1)
    return logits - np.repeat(np.log(np.add.reduceat(np.exp(logits), starts, axis=1)), sizes, axis=1)


def _prior_variances(design: _Design, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each summary's freedom [summary, label state]: as its last coefficients, and one on average."""
    squares = np.add.reduceat(weights[1:] ** 2, np.cumsum(sizes) - sizes, axis=1)
    relevance = np.sqrt(squares / design.variances) if squares.any() else np.ones_like(squares)
    mean = np.maximum((relevance * design.variances).sum(0), 1e-12)
    return np.repeat(relevance / mean + 1e-3, sizes, axis=1)


def _next_fit(
    design: _Design, truth: np.ndarray, sizes: np.ndarray, penalty: float, fold: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """From a fold's (held-out mask, last weights), minimise its log-loss plus the penalty."""
    held, last = fold
    rows, used = design.rows, ~held[:, None]
    counted = np.where(used, design.weights[:, None], 0.0)
    ridge = np.vstack(
        [np.full(truth.shape[1], _INTERCEPT_PENALTY), penalty / _prior_variances(design, last, sizes)]
    )
    # The optimiser sees each weight in units of its curvature.
    units = 1 / np.sqrt(0.15 * counted.sum() * np.vstack([[1.0], design.variances]) + ridge)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        weights = flat.reshape(last.shape) * units
        logs = _log_probabilities(rows, weights, sizes)
        errors = ((np.exp(logs) - truth) * counted).astype(np.float32)
        gradient = (errors.T @ rows).T + ridge * weights
        return 0.5 * (ridge * weights**2).sum() - (logs * counted)[truth & used].sum(), (
            gradient * units
        ).ravel()

    options = {"maxiter": 50, "ftol": 1e-4, "maxcor": 6}
    found = optimize.minimize(objective, (last / units).ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(last.shape) * units
