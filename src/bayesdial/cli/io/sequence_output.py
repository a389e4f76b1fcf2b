"""Print sequence models and evaluations for a person to read."""

from typing import TYPE_CHECKING

from bayesdial.cli.io.terminal import show, show_table

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.evaluation.comparison import Evaluation
    from bayesdial.sequences.fitted.ctbn import FittedCTBN
    from bayesdial.sequences.states.encoding import StateEncoding

_MOST_SHARES = 5


def show_model(fitted: "FittedCTBN") -> None:
    from bayesdial.sequences.fitted.classifier import FittedClassifier
    from bayesdial.sequences.results.ratios import observation_notes

    parents, features, labels, training = fitted.parents, fitted.features, fitted.labels, fitted.training
    unit = f"; time in {training.time_unit}" if training.time_unit else ""
    sizes = {"sequence": training.n_sequences, "feature": len(features), "label": len(labels)}
    counted = [f"1 {noun}" if count == 1 else f"{count:,} {noun}s" for noun, count in sizes.items()]
    show(f"{', '.join(counted)}{unit}.")
    families = "1 family" if training.n_families == 1 else f"{training.n_families:,} families"
    show(f"Learning counted {families} and ran {training.n_tests:,} independence tests.")
    if isinstance(fitted, FittedClassifier) and fitted.refinement is not None:
        show("Predictions are refined beyond this graph: inner validation found that more accurate.")
    for line in observation_notes(fitted.network):
        show(line)
    width = max(map(len, parents))
    for title, variables in (("Labels", fitted.schema.labels), ("Features", fitted.schema.features)):
        if variables:
            show(f"\n{title} and their parents")
        for variable in variables:
            states = f"{len(variable.states):>3} {_word_for_states(variable):<7}"
            show(f"  {variable.name:<{width}}  {states} <- {', '.join(parents[variable.name]) or '(none)'}")
    if labels:
        show("\nFeatures that each label drives in the graph")
    for label in labels:
        children = [feature for feature in features if label in parents[feature]]
        show(f"  {label:<{width}}  -> {', '.join(children) or '(none)'}")
    if isinstance(fitted, FittedClassifier) and fitted.counts is not None:
        show("\nWhat each label's prediction rests on")
        for label in labels:
            show(f"  {label:<{width}}  {_shares(fitted.evidence.filter(label=label))}")


def _shares(evidence: "pl.DataFrame") -> str:
    """One label's largest shares of the evidence."""
    if evidence.is_empty():
        return "nothing: it is predicted no better than by its frequencies"
    shown = evidence.filter(evidence["share"] >= evidence["share"][0] / 20).head(_MOST_SHARES)
    words = ", ".join(f"{feature} {share:.0%}" for feature, share in shown["feature", "share"].iter_rows())
    rest = evidence["share"][shown.height :]
    return f"{words}, {len(rest):,} more {rest.sum():.0%}" if len(rest) else words


def _word_for_states(variable: "StateEncoding") -> str:
    if variable.period:
        return "sectors"
    return "bins" if variable.is_cut else "states"


def show_evaluation(evaluation: "Evaluation") -> None:
    metrics = ["global_accuracy", "mean_accuracy", "macro_f1", "global_brier", "log_loss", "roc_auc"]
    show_table(
        [
            "learner",
            "global accuracy",
            "mean accuracy",
            "macro F1",
            "global Brier",
            "log-loss",
            "ROC area",
            "learning s",
        ],
        (
            [row["learner"], *(_score(row[metric]) for metric in metrics), f"{row['seconds']:.2f}"]
            for row in evaluation.summary.iter_rows(named=True)
        ),
    )
    if evaluation.truth.width > 1:
        show()
        by_learner = evaluation.by_label.partition_by("learner")
        show_table(
            ["accuracy by label", *evaluation.truth.columns],
            ([own["learner"][0], *(f"{value:.3f}" for value in own["accuracy"])] for own in by_learner),
        )


def show_classes(evaluation: "Evaluation") -> None:
    for own in evaluation.by_class.partition_by("learner"):
        show()
        show_table(
            [f"{own['learner'][0]}, by class", "sequences", "recall", "precision", "ROC area"],
            (
                [f"{label} = {name}", f"{count:,}", *map(_score, scores)]
                for _, label, name, count, *scores in own.iter_rows()
            ),
        )


def show_early(early: "pl.DataFrame") -> None:
    scale = early.columns[2]
    show("\nHow early can we tell? Accuracy, and in brackets log-loss, of sequences that are still running.")
    for label in early.partition_by("label"):
        by_point = label.partition_by(scale)
        rows = [["still running", *(f"{own['sequences'][0]:,}" for own in by_point)]]
        for own in label.partition_by("learner"):
            scores = [f"{right:.3f} ({loss:z.2f})" for right, loss in own["accuracy", "log_loss"].iter_rows()]
            rows.append([own["learner"][0], *scores])
        show()
        show_table(
            [f"{label['label'][0]}, by {scale} seen", *(f"{own[scale][0]:g}" for own in by_point)], rows
        )


def _score(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"
