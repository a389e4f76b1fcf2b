"""Compare learners on held-out sequences, beside the majority baseline."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from bayesdial.errors import DataError
from bayesdial.evaluation.binary_relevance import BinaryRelevance
from bayesdial.evaluation.early import EarlyPoints
from bayesdial.evaluation.label_scores import (
    LabelGuesses,
    class_counts,
    guesses_by_frequency,
    guesses_in,
    over_labels,
)
from bayesdial.evaluation.splits import Split, make_splits, without_overlap
from bayesdial.runtime import progress
from bayesdial.runtime.seeds import RandomState, seed_of
from bayesdial.sequences.data.overlap import Overlaps
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.names import resolve_learner
from bayesdial.sequences.results.metrics import Metrics
from bayesdial.sequences.states.encoding import learn_states
from bayesdial.sequences.states.labels import group_numbers, label_frame, with_labels
from bayesdial.sequences.states.pairing import SequenceKeys, in_order
from bayesdial.sequences.states.plausibility import warn_of_wrong_roles
from bayesdial.sequences.states.schema import Schema

BASELINE = "majority"

Candidate = str | Learner | CTBNClassifier


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Held-out results. Printing it shows `summary`.

    Attributes:
        summary: A row for each learner and for the baseline: the four metrics over all held-out sequences
            together; the mean learning seconds, tests and families of a fold; and micro F1, log-loss and
            the area under the ROC curve.
        folds: The same for each learner and fold.
        by_label: Each learner's accuracy, log_loss and roc_auc on each label.
        predictions: Each learner's `predict_table` of the held-out sequences, in the order of the data.
        truth: Those sequences' labels.
        by_class: For each learner, label and class: its sequences, recall, precision and roc_auc.
        early: With `early=`: learner, label, events or time, the sequences still running, accuracy, log_loss.
    """

    summary: pl.DataFrame
    folds: pl.DataFrame
    by_label: pl.DataFrame
    predictions: dict[str, pl.DataFrame]
    truth: pl.DataFrame
    by_class: pl.DataFrame = field(default_factory=pl.DataFrame, kw_only=True)
    early: pl.DataFrame | None = field(default=None, kw_only=True)

    def chosen_learner(self, name: str | None) -> str:
        """The name, once it is checked; by default the first learner's."""
        if name is not None and name not in self.predictions:
            raise DataError(f"There is no learner {name!r}. Use: {', '.join(self.predictions)}.")
        return next(iter(self.predictions)) if name is None else name

    def __repr__(self) -> str:
        with pl.Config(
            tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, tbl_hide_dataframe_shape=True
        ):
            return str(self.summary)


@dataclass(frozen=True, eq=False)
class _FoldResult:
    """One learner on one fold."""

    guesses: list[LabelGuesses]
    brier: np.ndarray  # (held-out sequences,)
    cost: dict[str, float] = field(default_factory=lambda: {"seconds": 0.0, "tests": 0, "families": 0})
    table: pl.DataFrame | None = None


def name_of(candidate: Candidate) -> str:
    """What an evaluation calls a learner that was given no name."""
    return " ".join(str(candidate).split())


def evaluate(
    X: Any,
    y: Any,
    learners: Candidate | Sequence[Candidate] | Mapping[str, Candidate] = "auto",
    *,
    folds: Any = 5,
    test_size: float | None = None,
    groups: Any = None,
    random_state: RandomState = 0,
    client: Any = None,
    early: str | None = None,
    at: Sequence[float] | None = None,
    binary_relevance: bool = False,
    **settings: Any,
) -> Evaluation:
    """Fit each learner on the same training folds, and measure it on the rest.

    Args:
        X: Sequences, or a file or frame that `read_sequences` reads.
        y: Their labels, in any form that `fit` takes. Labels, groups and folds with ids are paired by id.
        learners: Names, learner objects or whole classifiers; a mapping gives them your own names.
        folds: The number of shuffled folds, each sequence's fold, or a scikit-learn splitter.
        test_size: Hold out this share once, in place of folds.
        groups: Related sequences stay on one side, here and in a learner's inner validation.
        early: "events" or "time": also judge sequences that are still running, by how much was seen.
        at: The numbers of events, or the times since the start, at which to judge them.
        binary_relevance: Also fit each learner to every label separately, as a baseline that knows of no
            dependence between labels. Its name is the learner's, followed by " (binary relevance)".
        settings: Passed to each `CTBNClassifier`, such as `angles` or `bins`.
    """
    X, y = with_labels(X, y)
    keys, seed = SequenceKeys.of(X), seed_of(random_state)
    labels = label_frame(y, keys)
    warn_of_wrong_roles(X, labels)
    joint = _models(learners, seed, settings)
    models: dict[str, CTBNClassifier | BinaryRelevance] = dict(joint)
    if binary_relevance:
        models |= {f"{name} (binary relevance)": BinaryRelevance(model) for name, model in joint.items()}
    units = None if groups is None else group_numbers(groups, keys)
    folds, overlaps = in_order(folds, keys, "folds"), Overlaps.of(X)
    splits = make_splits(len(X), folds, test_size, units, seed % 2**32)
    if overlaps is not None:
        is_shuffled = groups is None and (test_size is not None or isinstance(folds, Integral))
        splits = without_overlap(splits, overlaps, is_shuffled)
    schema = Schema((), tuple(map(learn_states, labels)))
    truth = schema.encode_labels(labels)
    if early is None and at is not None:
        raise DataError('at needs its scale. Add early="events" or early="time".')
    points = None if early is None else EarlyPoints.of(X, early, at)

    outcomes: dict[str, list[_FoldResult]] = {name: [] for name in [*models, BASELINE]}
    beginnings: dict[str, list[tuple[float, list[LabelGuesses]]]] = {name: [] for name in outcomes}
    total = len(splits) * len(models)
    for fold, (train, test) in enumerate(splits):
        training, held_out = X[train], X[test]
        for number, (name, unfitted) in enumerate(models.items()):
            progress.report("Fitting and testing", fold * len(models) + number, total)
            start = time.perf_counter()
            model = clone(unfitted).fit(
                training, labels[train], None if units is None else units[train], client
            )
            cost = {
                "seconds": time.perf_counter() - start,
                "tests": model.n_tests_,
                "families": model.n_families_,
            }
            result = model.assess(held_out, labels[test])
            guesses = guesses_in(result.predictions, schema, truth[test])
            outcomes[name].append(_FoldResult(guesses, result.brier, cost, result.predictions))
            if points is not None:
                beginnings[name] += points.guesses(model, held_out, schema, truth[test])
        outcomes[BASELINE].append(_majority(schema, truth[train], truth[test]))
        if points is not None:
            beginnings[BASELINE] += points.baseline(X, train, test, schema, truth)
    progress.report("Fitting and testing", total, total)
    evaluation = _collected(outcomes, splits, labels)
    return evaluation if points is None else replace(evaluation, early=points.table(beginnings))


def _models(
    learners: Candidate | Sequence[Candidate] | Mapping[str, Candidate], seed: int, settings: dict[str, Any]
) -> dict[str, CTBNClassifier]:
    """Return an unfitted classifier for each learner, by name."""
    if not isinstance(learners, Mapping):
        listed = [learners] if isinstance(learners, Candidate) else learners
        learners = {name_of(candidate): candidate for candidate in listed}
    if not learners or BASELINE in learners:
        raise DataError(f"Give at least one learner, and not {BASELINE!r}: that baseline is always included.")
    models = {
        name: clone(c) if isinstance(c, CTBNClassifier) else CTBNClassifier(c, random_state=seed)
        for name, c in learners.items()
    }
    for model in models.values():
        model.set_params(**settings)
        resolve_learner(model.learner)  # an unknown name fails here, before any long fit
    return models


def _majority(schema: Schema, training: np.ndarray, held_out: np.ndarray) -> _FoldResult:
    """Predict each label's commonest state, from state numbers (sequences, labels).

    For the Brier score, the probability of a combination of states is its share of the training sequences.
    """
    _, combinations = np.unique(np.vstack([training, held_out]), axis=0, return_inverse=True)
    in_training, in_held_out = np.split(combinations.ravel(), [len(training)])
    shares = np.bincount(in_training, minlength=combinations.max() + 1) / len(training)
    brier = shares @ shares - 2 * shares[in_held_out] + 1
    return _FoldResult(guesses_by_frequency(schema, class_counts(schema, training), held_out), brier)


def _collected(
    outcomes: dict[str, list[_FoldResult]], splits: list[Split], labels: pl.DataFrame
) -> Evaluation:
    """Gather the folds' results into tables."""
    tested = np.concatenate([test for _, test in splits])
    summary, folds, by_label, by_class, predictions = [], [], [], [], {}
    for name, own in outcomes.items():
        guesses = [LabelGuesses.joined(list(label)) for label in zip(*(o.guesses for o in own), strict=True)]
        cost = {key: float(np.mean([o.cost[key] for o in own])) for key in own[0].cost}
        pooled = _FoldResult(guesses, np.concatenate([o.brier for o in own]), cost)
        summary.append({"learner": name, **_scores(pooled)})
        folds += [{"learner": name, "fold": fold, **_scores(outcome)} for fold, outcome in enumerate(own)]
        by_label += [{"learner": name, **label.scores()} for label in guesses]
        by_class += [{"learner": name, **row} for label in guesses for row in label.by_class()]
        tables = [o.table for o in own if o.table is not None]
        if tables:
            # A class that a training fold lacked has no column there, and probability zero.
            predictions[name] = pl.concat(tables, how="diagonal_relaxed").fill_null(0)[np.argsort(tested)]
    return Evaluation(
        _frame(summary),
        _frame(folds),
        _frame(by_label),
        predictions,
        labels[np.sort(tested)],
        by_class=_frame(by_class),
    )


def _scores(result: _FoldResult) -> dict[str, Any]:
    truth = np.column_stack([label.truth for label in result.guesses])
    predicted = np.column_stack([label.predicted for label in result.guesses])
    return {
        **asdict(Metrics.of(truth, predicted, result.brier)),
        **result.cost,
        **over_labels(result.guesses),
    }


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """A score that is undefined in every row is still a column of numbers."""
    return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})
