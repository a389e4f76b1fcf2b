"""How good predictions are: confusion, calibration, and learners side by side."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesdial.errors import DataError
from bayesdial.evaluation.comparison import BASELINE, Evaluation
from bayesdial.report.frames import pandas_as_polars
from bayesdial.report.sequences.evaluations import check_evaluation
from bayesdial.report.style import canvas, palette, text
from bayesdial.report.style.heat_map import heat_map
from bayesdial.sequences.results.frames import marginal_name
from bayesdial.sequences.results.metrics import METRIC_TITLES
from bayesdial.sequences.states.encoding import learn_states
from bayesdial.sequences.states.labels import label_frame
from bayesdial.sequences.states.pairing import SequenceKeys
from bayesdial.sequences.states.schema import find_column

METRICS = METRIC_TITLES | {
    "micro_f1": "micro F1",
    "log_loss": "log-loss",
    "roc_auc": "area under the ROC curve",
    "seconds": "seconds to learn",
    "tests": "independence tests",
    "families": "families counted",
}
_BINS = 10
_Z = 1.96  # the normal quantile of a 95% interval


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One label's true and predicted classes, and the probability that each prediction was given."""

    label: str
    classes: list[str]
    truth: np.ndarray  # [sequence], as positions in `classes`
    predicted: np.ndarray  # likewise
    confidence: np.ndarray  # [sequence]
    origin: str  # what a title says of the sequences, such as " (held out)"

    @classmethod
    def of(
        cls, results: Evaluation | pl.DataFrame, label: str | None, truth: Any, learner: str | None
    ) -> Self:
        results = pandas_as_polars(results)
        if isinstance(results, Evaluation):
            learner = results.chosen_learner(learner)
            table, known = results.predictions[learner], results.truth
            origin = f" ({text.short(learner)}, held out)"
        elif isinstance(results, pl.DataFrame) and truth is not None:
            keys = SequenceKeys(results.to_series(0), np.arange(results.height))
            own_name = str(getattr(truth, "name", None))
            name = label or (own_name if own_name in results.columns[1:] else "y")
            table, known, origin = results, label_frame(truth, keys, [name]), ""
        else:
            raise DataError(
                "Give what bayesdial.evaluate returns, or a predict_table and the labels as truth=."
            )
        if label is None and known.width > 1:
            raise DataError(f"There are several labels. Name one of: {', '.join(known.columns)}.")
        actual = find_column(known, known.columns[0] if label is None else label, "label")
        guessed = find_column(table, actual.name, "label")
        states, guesses = learn_states(actual), learn_states(guessed)
        # A class that is predicted but never true still needs its place.
        never_true = guessed.filter(states.encode(guessed) == states.size).unique().sort()
        states = replace(states, values=(*states.values, *never_true))
        chances = [find_column(table, marginal_name(guessed.name, s), "probability") for s in guesses.states]
        confidence = np.column_stack(chances)[np.arange(table.height), guesses.encode(guessed)]
        return cls(
            actual.name, states.states, states.encode(actual), states.encode(guessed), confidence, origin
        )

    @property
    def right(self) -> np.ndarray:
        """For each sequence, whether its prediction is right."""
        return np.asarray(self.truth == self.predicted)


def plot_confusion(
    results: Evaluation | pl.DataFrame,
    label: str | None = None,
    *,
    truth: Any = None,
    learner: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Count one label's true classes against the predicted ones. Colour is the share of the true class.

    `results` is an evaluation (by default its first `learner`), or a `predict_table` with its `truth`.
    """
    return draw_confusion(Outcomes.of(results, label, truth, learner), ax)


def draw_confusion(outcomes: Outcomes, ax: Axes | None = None) -> Figure:
    names = [text.short(name) for name in outcomes.classes]
    counts = np.zeros((len(names),) * 2, int)
    np.add.at(counts, (outcomes.truth, outcomes.predicted), 1)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    ax = heat_map(
        ax, shares, names, names, Normalize(0, 1), "share of the true class", lambda *c: f"{counts[c]:,}"
    )
    title = f"{text.short(outcomes.label)}: {text.percent(outcomes.right.mean())} right{outcomes.origin}"
    return canvas.finished(ax, title, "predicted", "true")


def plot_calibration(
    results: Evaluation | pl.DataFrame,
    label: str | None = None,
    *,
    truth: Any = None,
    learner: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw how often a label's prediction is right against the probability that it was given.

    There are ten equal bins, each with a 95% Wilson interval. The arguments are those of `plot_confusion`.
    """
    return draw_calibration(Outcomes.of(results, label, truth, learner), ax)


def draw_calibration(outcomes: Outcomes, ax: Axes | None = None) -> Figure:
    bins = np.minimum((outcomes.confidence * _BINS).astype(int), _BINS - 1)
    filled, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    stated, right = (np.bincount(bins, values) / counts for values in (outcomes.confidence, outcomes.right))
    low, high = _wilson_interval(right, counts)

    ax = canvas.axes(ax, (3.6, 3.1))
    (points,) = ax.plot(stated, right, "o", color=palette.BLUE, markersize=4.5, zorder=3, clip_on=False)
    ax.vlines(stated, low, high, color=palette.BLUE, linewidth=0.8)
    (ideal,) = ax.plot([0, 1], [0, 1], "--", color=canvas.MUTED, linewidth=0.8)
    bars = ax.bar((filled + 0.5) / _BINS, counts / counts.sum(), 0.92 / _BINS, color=canvas.FAINT, zorder=0)
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    canvas.legend(ax, [points, ideal, bars[0]], ["observed", "ideal", "all sequences"])
    title = f"{text.short(outcomes.label)}: calibration{outcomes.origin}"
    return canvas.finished(ax, title, "probability of the predicted class", "share")


def _wilson_interval(shares: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends [bin] for `shares` [bin] of successes among `counts` [bin] trials."""
    shrinkage = 1 + _Z**2 / counts
    centre = (shares + _Z**2 / counts / 2) / shrinkage
    half = _Z * np.sqrt(shares * (1 - shares) / counts + (_Z / counts / 2) ** 2) / shrinkage
    return centre - half, centre + half


def plot_learners(
    evaluation: Evaluation, metric: str = "global_accuracy", *, ax: Axes | None = None
) -> Figure:
    """Compare the learners on a column of `evaluation.summary`, best first, with a tick for each fold."""
    check_evaluation(evaluation)
    if metric not in METRICS:
        raise DataError(f"The metric {metric!r} is unknown. Use: {', '.join(METRICS)}.")
    higher_is_better = metric in ("global_accuracy", "mean_accuracy", "macro_f1", "micro_f1", "roc_auc")
    summary = evaluation.summary.drop_nulls(metric).sort(
        metric, descending=higher_is_better, maintain_order=True
    )
    names = [text.short(name) for name in summary["learner"]]
    ax = canvas.axes(ax, (3.3 + canvas.inches_for(names), 1.15 + 0.25 * len(names)))
    tick: dict[str, Any] = {"marker": "|", "color": canvas.MUTED, "linestyle": "none"}
    for place, (name, value) in enumerate(summary["learner", metric].iter_rows()):
        folds = evaluation.folds.filter(learner=name)[metric]
        ax.axhline(place, color=canvas.FAINT, linewidth=0.6, zorder=0)
        ax.plot(folds, [place] * len(folds), **tick)
        ax.plot(value, place, "o", color=palette.GREY if name == BASELINE else palette.BLUE, markersize=6)
        written = f"{value:.3f}" if value < 10 else text.number(value)
        ax.text(1.02, place, written, transform=ax.get_yaxis_transform(), va="center", size=canvas.SMALL)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    handles = [Line2D([], [], marker="o", color=palette.BLUE, linestyle="none"), Line2D([], [], **tick)]
    canvas.legend(ax, handles, ["all folds", "one fold"])
    better = "higher" if higher_is_better else "lower"
    return canvas.finished(ax, "Learners on held-out sequences", f"{METRICS[metric]} ({better} is better)")
