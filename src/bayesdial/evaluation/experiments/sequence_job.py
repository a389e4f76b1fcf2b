"""Sample one set of sequences, and cross-validate the learners on it."""

import time
from dataclasses import asdict

from bayesdial.evaluation.experiments.designs import CLASS_DENSITY, DEFAULT, RECIPE, TRUE_MODEL, Job, Row
from bayesdial.evaluation.splits import make_splits
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.estimators.random_models import random_model


def true_model(job: Job) -> CTBNClassifier:
    """The model that a job samples. Jobs that differ only in duration share it, so they can be paired."""
    shape = {name: value for name, value in job.setting.items() if name not in ("duration", "copy")}
    model = random_model(
        **shape,
        class_density=CLASS_DENSITY,
        recipe=RECIPE,
        structure=_fixed_graph(job),
        random_state=job.seed_for("model", ignoring=("duration",)),
    )
    assert isinstance(model, CTBNClassifier)
    model.set_params(n_jobs=1)
    return model


def _fixed_graph(job: Job) -> dict[str, list[str]] | None:
    """The design's graph, if it has one, without the features that a quick run leaves out."""
    if job.design.graph is None:
        return None
    names = {f"X{n + 1}" for n in range(job.setting["features"])}
    names |= {f"C{n + 1}" for n in range(job.setting["labels"])}
    return {
        child: [parent for parent in parents if parent in names]
        for child, parents in job.design.graph.items()
        if child in names
    }


def measure(job: Job) -> list[Row]:
    """A row for each fold and learner. The default learner and the true model get the first fold only."""
    design, truth, seed = job.design, true_model(job), job.seed_for("folds")
    X, y = truth.sample(design.size, job.setting["duration"], job.seed_for("sample"))
    rows = []
    for fold, (train, test) in enumerate(make_splits(len(X), design.folds, None, None, seed)):
        training, held_out = (X[train], y[train]), (X[test], y[test])
        # Whoever goes first meets cold memory, so the learners take turns at it.
        first = (seed + fold) % len(design.learners)
        learners = [*design.learners[first:], *design.learners[:first]]
        if fold == 0:
            learners.append(DEFAULT)
        for name in learners:
            start = time.process_time()
            model = CTBNClassifier(name, n_jobs=1, random_state=seed).fit(*training)
            seconds = time.process_time() - start
            cost = {"cpu_seconds": seconds, "tests": model.n_tests_, "families": model.n_families_}
            rows.append({"learner": name, "fold": fold, **asdict(model.assess(*held_out).metrics), **cost})
        if fold == 0:
            rows.append({"learner": TRUE_MODEL, "fold": fold, **asdict(truth.assess(*held_out).metrics)})
    order = [*design.learners, DEFAULT, TRUE_MODEL]
    return sorted(rows, key=lambda row: (row["fold"], order.index(row["learner"])))
