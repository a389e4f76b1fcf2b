"""What a report says about accuracy. Only an evaluation, or the caller's word, makes it held-out."""

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.evaluation.comparison import BASELINE, Evaluation, name_of
from bayesdial.report.page.blocks import Finding, HtmlTable, Picture, Section, picture
from bayesdial.report.sequences.accuracy import (
    METRICS,
    Outcomes,
    draw_calibration,
    draw_confusion,
    plot_learners,
)
from bayesdial.report.sequences.early import early_section
from bayesdial.report.style import text
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.results.metrics import METRIC_TITLES

_MOST_LABELS, _MOST_CLASSES = 8, 60
_SCORES = list(METRIC_TITLES)
_HELD_OUT_SCORES = [*_SCORES, "log_loss", "roc_auc"]


class _Provenance(NamedTuple):
    """How a report speaks of the data that accuracy was measured on."""

    heading: str
    caution: str
    in_figures: str


_BY_HELD_OUT = {
    True: _Provenance(
        "Accuracy on held-out data",
        "The report's author states that the model never saw these sequences.",
        "held out",
    ),
    False: _Provenance(
        "Accuracy on the training data, not held out",
        "The model learned from these very sequences, so expect less on new ones. "
        "Cross-validation (bayesdial evaluate) gives a fair figure.",
        "training data",
    ),
    None: _Provenance(
        "Accuracy on data that may be the training data",
        "It is not known whether the model learned from these sequences. If it did, expect less on new ones. "
        "Cross-validation (bayesdial report --folds 5) gives a fair figure.",
        "may be training data",
    ),
}


@dataclass(frozen=True)
class Performance:
    """One measurement of accuracy: a finding for the top of the page, and sections with its figures."""

    finding: Finding
    sections: list[Section]

    @classmethod
    def evaluated(cls, model: CTBNClassifier, evaluation: Evaluation) -> Self:
        """Lead with the model's own learner, or with the first if the evaluation lacks it."""
        own = name_of(model.learner)
        learner = own if own in evaluation.predictions else next(iter(evaluation.predictions))
        scores = dict(evaluation.summary["learner", "global_accuracy"].iter_rows())
        by_label = dict(evaluation.by_label.filter(learner=learner)["label", "accuracy"].iter_rows())
        folds, count = evaluation.folds["fold"].n_unique(), text.counted(evaluation.truth.height, "sequence")
        method = f"In {folds}-fold cross-validation on {count}" if folds > 1 else f"On {count} set aside"
        sentence = (
            f"{method}, the learner {learner} {_achieves(scores[learner], by_label)}. Always guessing the "
            f"commonest class gets {scores[BASELINE]:.1%}."
        )
        if len(evaluation.predictions) > 1:
            rival = max((name for name in evaluation.predictions if name != learner), key=scores.__getitem__)
            sentence += f" The best other learner, {rival}, gets {scores[rival]:.1%}."
        table = HtmlTable(
            "All held-out sequences together",
            ["learner", *(METRICS[score] for score in _HELD_OUT_SCORES)],
            [
                [name, *map(_score, row)]
                for name, *row in evaluation.summary[["learner", *_HELD_OUT_SCORES]].rows()
            ],
        )
        pictures = [picture("Learners compared", plot_learners, evaluation)]
        pictures += _by_label([Outcomes.of(evaluation, label, None, learner) for label in by_label])
        introduction = "Each sequence was predicted by a model that was learned without it."
        introduction += _limit(by_label)
        sections = [
            Section("Held-out accuracy", introduction, pictures, [table, _by_class(evaluation, learner)])
        ]
        if evaluation.early is not None:
            sections.append(early_section(evaluation, learner))
        return cls(Finding("Held-out accuracy.", sentence), sections)

    @classmethod
    def measured(cls, model: CTBNClassifier, X: SequenceData, y: pl.DataFrame, held_out: bool | None) -> Self:
        """Predict the sequences, and say how far the accuracy on them can be trusted."""
        result = model.assess(X, y)
        heading, caution, origin = _BY_HELD_OUT[held_out]
        outcomes = [Outcomes.of(result.predictions, name, y, None) for name in model.labels_]
        by_label = {own.label: own.right.mean() for own in outcomes}
        achieved = _achieves(result.metrics.global_accuracy, by_label)
        sentence = f"On {text.counted(len(X), 'sequence')}, the model {achieved}. "
        commonest = np.all([own.truth == np.bincount(own.truth).argmax() for own in outcomes], axis=0)
        sentence += f"Always guessing the commonest class among them gets {commonest.mean():.1%}. {caution}"
        scores = asdict(result.metrics)
        table = HtmlTable(
            "All sequences together",
            [METRICS[s] for s in _SCORES],
            [[f"{scores[s]:.3f}" for s in _SCORES]],
            keys=0,
        )
        pictures = _by_label([replace(own, origin=f" ({origin})") for own in outcomes])
        return cls(
            Finding(f"{heading}.", sentence),
            [Section(heading, caution + _limit(by_label), pictures, [table])],
        )


def _by_class(evaluation: Evaluation, learner: str) -> HtmlTable:
    classes = evaluation.by_class.filter(learner=learner)
    return HtmlTable(
        f"Each class, by the learner {learner}",
        ["label", "class", "sequences", "recall", "precision", METRICS["roc_auc"]],
        [
            [text.short(label), text.short(name), f"{count:,}", *map(_score, scores)]
            for _, label, name, count, *scores in classes.head(_MOST_CLASSES).iter_rows()
        ],
        keys=2,
        note=f"Shown: {_MOST_CLASSES} of {classes.height:,} classes."
        if classes.height > _MOST_CLASSES
        else "",
    )


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:z.3f}"


def _achieves(overall: float, by_label: dict[str, float]) -> str:
    if len(by_label) == 1:
        return f"gets {next(iter(by_label))} right for {text.percent(overall)}"
    each = text.listed([f"{name} {text.percent(share)}" for name, share in by_label.items()], _MOST_LABELS)
    return f"gets every label right for {text.percent(overall)} (singly: {each})"


def _limit(by_label: dict[str, float]) -> str:
    return f" The figures are for the first {_MOST_LABELS} labels." if len(by_label) > _MOST_LABELS else ""


def _by_label(outcomes: list[Outcomes]) -> list[Picture]:
    return [
        picture(f"{what} of {own.label}", draw, own)
        for what, draw in (("Confusion", draw_confusion), ("Calibration", draw_calibration))
        for own in outcomes[:_MOST_LABELS]
    ]
