"""Adaptive ridge logistic regression of each label on the summaries, tuned by inner validation.

The penalty weakens step by step, and each step shares it out by the last step's coefficients: a summary
that mattered is held less tightly. That tends to the lasso, without its hard zeros.

All labels are fitted side by side: the axis "label state" holds their states end to end.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import optimize

from bayesdial.runtime.threads import checkpoint, map_threads
from bayesdial.sequences.evidence.linear import LinearScore
from bayesdial.sequences.evidence.summaries import summaries
from bayesdial.sequences.refinement.folds import Folds
from bayesdial.sequences.refinement.regression import Examples, Regression, best_supported

# Limits on the design matrix: its summaries, and its sequences × summaries.
MOST_COLUMNS = 4096
MOST_CELLS = 2**25
# For a design whose rows have a mean squared length of one.
_PENALTIES = 4.0 ** np.arange(2, -6, -1)
# Added to each column's variance, so that scaling does not blow a rare column up.
_VARIANCE_FLOOR = 0.01
# Keeps the intercept finite for a state that a fold lacks.
_INTERCEPT_PENALTY = 0.1
# A label leaves the path at this multiple of its best held-out loss, or after two steps with no gain.
_CLEARLY_WORSE = 1.02
# A typical p·(1 − p), which is the curvature of one sequence's log-loss.
_USUAL_CURVATURE = 0.15


def fit_logistic(examples: Examples, nodes: Sequence[int], folds: Folds, n_jobs: int | None) -> Regression:
    """Follow the path of penalties in every fold, and give each label its best step by held-out loss.

    The summaries are those of the features `nodes`, and the coefficients are the mean of the folds'.
    """
    design = _DesignMatrix(examples, nodes, n_jobs)
    sizes = np.array(examples.sizes)
    label_of_state = np.repeat(np.arange(len(sizes)), sizes)
    truth, masks = examples.indicators, [held[examples.cases.owners] for held in folds.masks]

    # The coefficients at the current step [fold, column, label state].
    by_fold = np.zeros((len(masks), design.rows.shape[1], len(label_of_state)))
    best_loss, best_step = np.full(len(sizes), np.inf), np.zeros(len(sizes), int)
    best_logs, best_by_fold = np.zeros(truth.shape), np.zeros(by_fold.shape)
    on_path = np.ones(len(sizes), bool)
    for step, penalty in enumerate(_PENALTIES):
        states = on_path[label_of_state]
        solve = partial(_next_fit, design, truth[:, states], sizes[on_path], penalty)
        by_fold[:, :, states] = map_threads(solve, zip(masks, by_fold[:, :, states], strict=True), n_jobs)
        logs = np.zeros(truth.shape)
        for held, coefficients in zip(masks, by_fold, strict=True):
            logs[held] = _log_probabilities(design.rows[held], coefficients, sizes)
        loss = -np.bincount(label_of_state, (logs * truth * design.weights[:, None]).sum(0))

        improved = on_path & (loss < best_loss)
        best_loss[improved], best_step[improved] = loss[improved], step
        best_logs = np.where(improved[label_of_state], logs, best_logs)
        best_by_fold = np.where(improved[label_of_state], by_fold, best_by_fold)
        on_path &= (step - best_step < 2) & (loss < best_loss * _CLEARLY_WORSE)
        if not on_path.any():
            break

    deviations = examples.deviations * design.weights[:, None] / design.weights.sum()
    support = np.zeros(by_fold.shape[1:])
    for held, coefficients in zip(masks, best_by_fold, strict=True):
        support += coefficients * (design.rows[held].T @ deviations[held])
    slopes, intercepts = design.unscaled(best_by_fold.mean(0))
    return Regression(
        slopes,
        intercepts - examples.log_frequencies,
        best_logs - examples.log_frequencies,
        {node: examples.by_label(support[place].sum(0)) for node, place in design.places.items()},
        float(best_loss.sum()),
    )


class _DesignMatrix:
    """The design matrix: a column of ones, then the best-supported summaries, centred and scaled.

    Attributes:
        rows: The matrix [sequence, column], in single precision.
        weights: How many times each sequence counts [sequence].
        places: Where each feature's summaries lie among the columns.
        variances: Those of the scaled summaries [summary, 1]; they add up to one.
    """

    def __init__(self, examples: Examples, nodes: Sequence[int], n_jobs: int | None) -> None:
        cases, self.weights = examples.cases, examples.weights
        room = min(MOST_COLUMNS, MOST_CELLS // len(cases))
        self._columns = best_supported(cases, nodes, room, n_jobs)
        self.places, width = {}, 1
        for node, columns in self._columns.items():
            self.places[node] = slice(width, width + len(columns))
            width += len(columns)
        self.rows = np.ones((len(cases), width), np.float32)

        def fill(node: int) -> tuple[np.ndarray, np.ndarray]:
            values = summaries(cases, node, self._columns[node])
            centres: np.ndarray = np.average(values, axis=0, weights=self.weights)
            self.rows[:, self.places[node]] = values - centres
            return centres, examples.class_means(values).round(3)

        self._means = dict(zip(self._columns, map_threads(fill, self._columns, n_jobs), strict=True))
        squares = np.einsum("ij,ij,i->j", self.rows, self.rows, self.weights, dtype=float)
        variances = squares[1:] / self.weights.sum()
        scales = 1 / np.sqrt(variances + _VARIANCE_FLOOR)
        scales /= np.sqrt(max(1e-12, variances @ scales**2))
        self._scales = np.concatenate([[1.0], scales])
        self.rows *= self._scales
        self.variances = np.maximum(variances * scales**2, 1e-12)[:, None]

    def unscaled(self, coefficients: np.ndarray) -> tuple[dict[int, LinearScore], np.ndarray]:
        """From coefficients [column, label state] of the matrix, the features' own and the intercepts."""
        unscaled = coefficients * self._scales[:, None]
        by_feature = {
            node: LinearScore(self._columns[node], centres, unscaled[self.places[node]], usual=usual)
            for node, (centres, usual) in self._means.items()
        }
        return by_feature, unscaled[0]


def _log_probabilities(rows: np.ndarray, coefficients: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each label's log-softmax [sequence, label state] of rows [sequence, column] times coefficients."""
    logits: np.ndarray = (rows @ coefficients.astype(np.float32)).astype(float)
    first_states = np.cumsum(sizes) - sizes
    logits -= np.repeat(np.maximum.reduceat(logits, first_states, axis=1), sizes, axis=1)
    logits -= np.repeat(np.log(np.add.reduceat(np.exp(logits), first_states, axis=1)), sizes, axis=1)
    return logits


def _prior_variances(design: _DesignMatrix, coefficients: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How loosely each summary is held [summary, label state].

    That grows with its last coefficients [column, label state] for the label, and is one on average.
    """
    first_states = np.cumsum(sizes) - sizes
    squares = np.add.reduceat(coefficients[1:] ** 2, first_states, axis=1)
    relevance = np.sqrt(squares / design.variances) if squares.any() else np.ones_like(squares)
    mean = np.maximum((relevance * design.variances).sum(0), 1e-12)
    return np.repeat(relevance / mean + 1e-3, sizes, axis=1)


def _next_fit(
    design: _DesignMatrix,
    truth: np.ndarray,
    sizes: np.ndarray,
    penalty: float,
    fold: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """The coefficients [column, label state] with the least penalised log-loss outside one fold.

    `fold` holds the fold's mask [sequence] and its coefficients from the last step, where the search starts.
    """
    held, last = fold
    rows, used = design.rows, ~held[:, None]
    weights = np.where(used, design.weights[:, None], 0.0)
    ridge = np.vstack(
        [np.full(truth.shape[1], _INTERCEPT_PENALTY), penalty / _prior_variances(design, last, sizes)]
    )
    # The optimiser sees each coefficient in units of its curvature, and so needs fewer steps.
    units = 1 / np.sqrt(_USUAL_CURVATURE * weights.sum() * np.vstack([[1.0], design.variances]) + ridge)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        coefficients = flat.reshape(last.shape) * units
        logs = _log_probabilities(rows, coefficients, sizes)
        loss = 0.5 * (ridge * coefficients**2).sum() - (logs * weights)[truth & used].sum()
        errors = ((np.exp(logs) - truth) * weights).astype(np.float32)
        gradient = (errors.T @ rows).T + ridge * coefficients
        return loss, (gradient * units).ravel()

    options = {"maxiter": 50, "ftol": 1e-4, "maxcor": 6}
    found = optimize.minimize(objective, (last / units).ravel(), jac=True, method="L-BFGS-B", options=options)
    best: np.ndarray = found.x.reshape(last.shape) * units
    return best
