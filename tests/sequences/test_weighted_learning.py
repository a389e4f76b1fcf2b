"""From cuts and scores to the refinement, a sequence of weight w counts as w copies of it."""

import numpy as np
import polars as pl
import pytest
from naive_sequences import readings

import bayesdial as bd
from bayesdial.sequences.counting import training
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.requests import Family, FinishedStays
from bayesdial.sequences.counting.training import TrainingSample, statistics_source
from bayesdial.sequences.inference.posterior import Predictor, label_marginals
from bayesdial.sequences.learning.conditional_score import ConditionalScore
from bayesdial.sequences.learning.names import PAPER_LEARNERS, resolve_learner
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.learning.restrictions import constraints_for
from bayesdial.sequences.learning.scores import CRITERIA, Score
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.refinement.fitting import InnerValidation
from bayesdial.sequences.states import survey
from bayesdial.sequences.states.training_columns import TrainingColumns

NO_PARENTS = frozenset()


def variables_of(X, y, weights=None, client=None):
    return TrainingColumns.of(X, y, "auto", None, (), 0, client, weights)


def task_of(X, y, weights=None, schema=None, client=None):
    schema = schema or variables_of(X, y, weights, client).schema()
    labels, sample = schema.encode_labels(y), TrainingSample(X, 0, weights)
    source = statistics_source(X, schema, labels, 1, client, weights=weights)
    constraints = constraints_for(schema, None, None, None)
    return LearningProblem(
        schema,
        source,
        labels,
        lambda: sample.encoded(schema, labels, 1),
        constraints,
        Prior(),
        True,
        0,
        weights,
    )


def weights_and_copies(count, least=1):
    weights = np.random.default_rng(0).integers(least, 4, count)
    return weights.astype(float), np.repeat(np.arange(count), weights)


@pytest.fixture(scope="module")
def markov():
    truth = bd.random_model(4, 3, 3, bridge_density=0.4, feature_density=0.3, random_state=0)
    return truth.sample(120, 5, 0)


@pytest.fixture(scope="module")
def tasks(markov):
    """One task with weights from 0 to 3, and one with that many copies of each sequence."""
    (X, y), (weights, copies) = markov, weights_and_copies(120, least=0)
    copied = task_of(X[copies], y[copies])
    return task_of(X, y, weights, copied.schema), copied


@pytest.mark.parametrize("criterion", CRITERIA)
def test_scores(tasks, criterion):
    for node, parents in [(0, {1, 4}), (5, {4, 6})]:
        found, expected = (Score(t, criterion).local(node, [NO_PARENTS, frozenset(parents)]) for t in tasks)
        assert np.isfinite(expected).all() and found == pytest.approx(expected, rel=1e-10)


def test_the_conditional_score(tasks):
    graph = tuple(map(frozenset, [{1, 4}, {5}, {6}, (), (), {4}, ()]))
    found, expected = (ConditionalScore(task, penalised=True)(graph) for task in tasks)
    assert found == pytest.approx(expected, rel=1e-10)


def test_finished_stays(tasks):
    np.testing.assert_allclose(*(task.source.get(FinishedStays(0, frozenset({4}))) for task in tasks))


@pytest.mark.parametrize("learner", [*PAPER_LEARNERS, "auto", "hiton", "mb-ctpc:erlang"])
def test_graphs_and_the_number_of_tests(tasks, learner):
    found, expected = (resolve_learner(learner).learn(task) for task in tasks)
    assert any(expected) and found == expected
    assert tasks[0].tests == tasks[1].tests


def test_two_halves_of_a_sequence_count_as_the_whole(markov):
    (X, y), twice = markov, np.repeat(np.arange(120), 2)
    shares = np.random.default_rng(0).random(120)
    split, whole = task_of(X[twice], y[twice], np.column_stack([shares, 1 - shares]).ravel()), task_of(X, y)
    for criterion in CRITERIA:
        found, expected = (Score(t, criterion).local(0, [frozenset({1, 4})]) for t in (split, whole))
        assert found == pytest.approx(expected, rel=1e-10)


def test_inner_validation_and_the_refinement():
    def refined(X, y, groups, weights):
        validation = InnerValidation.choose(
            variables_of(X, y, weights), TrainingSample(X, 0, weights), groups, 1
        )
        schema, task = validation.schema, task_of(X, y, weights, validation.schema)
        graph = resolve_learner("auto").learn(task)
        counts = Counts.of(task.source, schema, graph)
        network = SequenceNetwork.estimate(schema, graph, counts, shrunk_rates, shrunk_table)
        return validation, Predictor(network, True, validation.refine(network, counts, True, 1)[0])

    (X, y), (weights, copies) = readings(), weights_and_copies(150)
    weighted, by_weight = refined(X, y, np.arange(150), weights)
    copied, by_copy = refined(X[copies], y[copies], copies, None)
    assert weighted.schema == copied.schema
    np.testing.assert_array_equal(weighted.folds.fold[copies], copied.folds.fold)
    # The regression works in single precision, and both optimisers stop a little short of their optimum.
    for kind, regression in weighted.regressions.items():
        assert regression.loss == pytest.approx(copied.regressions[kind].loss, rel=1e-3)
    assert by_weight.refinement.finished.weights == pytest.approx(
        by_copy.refinement.finished.weights, abs=0.02
    )
    cases = Cases(copied.schema.encode(X), copied.schema.sizes, frame=X.frame)
    np.testing.assert_allclose(
        *(np.hstack(label_marginals(own.posterior(cases))) for own in (by_weight, by_copy)), atol=0.02
    )


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    """Readings whose sequences are spread over three files, out of order."""
    (X, y), folder = readings(), tmp_path_factory.mktemp("parts")
    table = X.to_frame(y).sort(pl.col("id") % 7, maintain_order=True)
    for number, part in enumerate(table.iter_slices(1010)):
        part.write_parquet(folder / f"part{number}.parquet")
    X, y = bd.scan_sequences(folder, labels=y.columns)
    shuffled = np.random.default_rng(0).permutation(150)
    return X[shuffled], y[shuffled]


@pytest.mark.parametrize("place", ["here", "dask"])
def test_cuts_and_counts_from_disk(on_disk, place, request, monkeypatch):
    monkeypatch.setattr(training, "HELD_BYTES", 0)
    client = request.getfixturevalue("dask_client") if place == "dask" else None
    (X, y), (weights, copies) = on_disk, weights_and_copies(150)
    weighted, copied = task_of(X, y, weights, client=client), task_of(X.load()[copies], y[copies])
    assert weighted.schema == copied.schema and weighted.steps == copied.steps
    found, expected = (task.source.get(Family(0, frozenset({1, 3}))) for task in (weighted, copied))
    np.testing.assert_array_equal(found.jumps, expected.jumps)
    np.testing.assert_allclose(found.time, expected.time)


def test_cuts_from_a_sample_of_rows_follow_the_weights(on_disk, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLED_CELLS", 5000)
    X, y = on_disk
    faulty = (y["fault"] == "yes").to_numpy()
    with pytest.warns(bd.DataWarning, match="seeded sample"):
        cuts = variables_of(X, y, np.where(faulty, 1000.0, 1.0)).schema().features[0].cuts
    expected = np.quantile(X.load()[faulty].frame["level"], [0.25, 0.5, 0.75])
    np.testing.assert_allclose(cuts, expected, atol=0.15)
