"""Print sequence models and evaluations for a person to read."""

from typing import TYPE_CHECKING

from bayesdial.cli.io.terminal import show, show_table

if TYPE_CHECKING:
    from bayesdial.evaluation.comparison import Evaluation
    from bayesdial.sequences.estimators.base import SequenceModel


def show_model(model: "SequenceModel") -> None:
    parents, states, features = model.parents_, model.states_, model.features_
    labels = [name for name in parents if name not in features]
    unit = f"; time in {model.time_unit_}" if model.time_unit_ else ""
    show(f"{model.n_sequences_:,} sequences, {len(features)} features, {len(labels)} labels{unit}.")
    show(f"Learning counted {model.n_families_:,} families and ran {model.n_tests_:,} independence tests.")
    if getattr(model, "refined_", False):
        show("Predictions are refined beyond this graph: inner validation found that more accurate.")
    kinds = {
        v.name: "sectors" if v.period else "bins" if v.is_cut else "states"
        for v in model.network_.schema.variables
    }
    width = max(map(len, parents))
    for title, names in (("Labels", labels), ("Features", features)):
        if names:
            show(f"\n{title} and their parents")
        for name in names:
            listed = ", ".join(parents[name]) or "(none)"
            show(f"  {name:<{width}}  {len(states[name]):>3} {kinds[name]:<7} <- {listed}")
    if labels:
        show("\nFeatures that each label drives")
    for label in labels:
        show(f"  {label:<{width}}  -> {', '.join(f for f in features if label in parents[f]) or '(none)'}")


def show_evaluation(evaluation: "Evaluation") -> None:
    metrics = ["global_accuracy", "mean_accuracy", "macro_f1", "global_brier"]
    show_table(
        ["learner", "global accuracy", "mean accuracy", "macro F1", "global Brier", "learning s"],
        (
            [row["learner"], *(f"{row[metric]:.3f}" for metric in metrics), f"{row['seconds']:.2f}"]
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
