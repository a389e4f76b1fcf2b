"""Ridge logistic regression of each label on the summaries, with its penalty chosen by inner validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import linalg, optimize

from bayesdial.sequences.pieces import Pieces
from bayesdial.sequences.refinement.folds import Folds
from bayesdial.sequences.refinement.model import Linear
from bayesdial.sequences.refinement.summaries import summaries, support
from bayesdial.sequences.schema import Schema
from bayesdial.threads import checkpoint, map_threads

MOST_COLUMNS = 2048
MOST_COMPONENTS = 512
_LEAST_SUPPORT = 3
# For a design whose rows have a mean squared length of one.
_PENALTIES = 4.0 ** np.arange(3, -7, -1)
# Added to each column's variance, so that scaling does not blow a rare column up.
_VARIANCE_FLOOR = 0.01


@dataclass(frozen=True, eq=False)
class Regression:
    """A linear model, and its log-probabilities [sequence, label state] for sequences that it had not seen."""

    linear: Linear
    held_out: np.ndarray
    loss: float


def regress(schema: Schema, pieces: Pieces, folds: Folds, n_jobs: int | None) -> Regression:
    design = _Design(schema, pieces, n_jobs)
    sizes = np.array(schema.label_sizes)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    truth = np.hstack([pieces.data.labels[:, [label]] == np.arange(size) for label, size in enumerate(sizes)])
    masks = folds.masks

    best_loss, best_step = np.full(len(sizes), np.inf), np.zeros(len(sizes), int)
    held_out, best_mean = np.zeros(truth.shape), np.zeros((design.rows.shape[1], len(owner)))
    fitted = np.zeros((len(masks), *best_mean.shape))
    for step, penalty in enumerate(_PENALTIES):
        # A label leaves the path once weakening the penalty has twice failed to help.
        active = step - best_step <= 2
        if not active.any():
            break
        states = active[owner]
        solve = partial(_fit_without, design.rows, truth[:, states], sizes[active], penalty)
        fitted[:, :, states] = map_threads(solve, zip(masks, fitted[:, :, states], strict=True), n_jobs)
        logs = np.zeros(truth.shape)
        for held, weights in zip(masks, fitted, strict=True):
            logs[held] = _log_softmax(design.rows[held] @ weights, sizes)
        loss = -np.bincount(owner, (logs * truth).sum(0))
        better = active & (loss < best_loss)
        best_loss[better], best_step[better] = loss[better], step
        held_out[:, better[owner]], best_mean[:, better[owner]] = (
            logs[:, better[owner]],
            fitted.mean(0)[:, better[owner]],
        )
    final = _fit(design.rows, truth, sizes, _PENALTIES[best_step][owner], best_mean)
    return Regression(design.linear(final), held_out, float(best_loss.sum()))


class _Design:
    """The scaled summaries on their main axes, after a column of ones.

    Ridge regression does not mind the rotation, and its Hessian is then almost diagonal.
    """

    def __init__(self, schema: Schema, pieces: Pieces, n_jobs: int | None) -> None:
        nodes = schema.feature_nodes
        supports = map_threads(partial(support, pieces), nodes, n_jobs)
        ranked = np.concatenate(supports)
        chosen = np.zeros(len(ranked), bool)
        chosen[np.argsort(-ranked, kind="stable")[:MOST_COLUMNS]] = True
        kept = np.split(chosen & (ranked >= _LEAST_SUPPORT), np.cumsum([len(s) for s in supports])[:-1])
        self._columns = {node: np.flatnonzero(kept[node]) for node in nodes if kept[node].any()}
        blocks = map_threads(lambda node: summaries(pieces, node, self._columns[node]), self._columns, n_jobs)
        self._centres = {node: block.mean(0) for node, block in zip(self._columns, blocks, strict=True)}
        scaled = np.hstack([np.empty((len(pieces), 0)), *blocks], dtype=np.float32)
        del blocks
        scaled -= scaled.mean(0)
        variances = scaled.var(0, dtype=float)
        scales = 1 / np.sqrt(variances + _VARIANCE_FLOOR)
        scales /= np.sqrt(max(1e-12, (variances * scales**2).sum()))
        scaled *= scales
        axes = _main_axes(scaled)
        self._to_slopes = scales[:, None] * axes
        self.rows = np.hstack([np.ones((len(pieces), 1), np.float32), scaled @ axes])

    def linear(self, weights: np.ndarray) -> Linear:
        slopes = np.split(self._to_slopes @ weights[1:], np.cumsum([len(c) for c in self._columns.values()]))
        return Linear(
            self._columns, self._centres, dict(zip(self._columns, slopes[:-1], strict=True)), weights[0]
        )


def _main_axes(scaled: np.ndarray) -> np.ndarray:
    """Unit vectors [column, axis] with the most variance, from the smaller of the two Gram matrices."""
    if not scaled.size:
        return np.zeros((0, 0), np.float32)
    wide = scaled.shape[0] < scaled.shape[1]
    values, vectors = linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled, driver="evd")
    kept = np.flatnonzero(values > 1e-5 * max(values[-1], 1e-6))[-MOST_COMPONENTS:]
    return scaled.T @ vectors[:, kept] / np.sqrt(values[kept]) if wide else vectors[:, kept]


def _log_softmax(logits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    starts = np.cumsum(sizes) - sizes
    shifted = logits - np.repeat(np.maximum.reduceat(logits, starts, axis=1), sizes, axis=1)
    return shifted - np.repeat(np.log(np.add.reduceat(np.exp(shifted), starts, axis=1)), sizes, axis=1)


def _fit_without(
    rows: np.ndarray,
    truth: np.ndarray,
    sizes: np.ndarray,
    penalty: float,
    fold: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    held, start = fold
    return _fit(rows[~held], truth[~held], sizes, np.full(truth.shape[1], penalty), start)


def _fit(
    rows: np.ndarray, truth: np.ndarray, sizes: np.ndarray, penalties: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Minimise the log-loss plus the ridge penalty, with each weight scaled by its curvature."""
    ridge = np.tile(penalties, (rows.shape[1], 1))
    ridge[0] = 0.1  # keeps the intercept finite for a state that the fold lacks
    units = 1 / np.sqrt(0.15 * np.einsum("ij,ij->j", rows, rows)[:, None] + ridge)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        checkpoint()
        weights = flat.reshape(start.shape) * units
        logs = _log_softmax((rows @ weights.astype(np.float32)).astype(float), sizes)
        gradient = rows.T @ (np.exp(logs) - truth).astype(np.float32) + ridge * weights
        return 0.5 * (ridge * weights**2).sum() - logs[truth].sum(), (gradient * units).ravel()

    options = {"maxiter": 60, "ftol": 1e-5, "maxcor": 6}
    found = optimize.minimize(
        objective, (start / units).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape) * units
