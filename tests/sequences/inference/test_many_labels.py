"""Evidence over many labels is worked out a few sequences at a time, or refused."""

import tracemalloc

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.sequences.inference import evidence_size


def naive(n_labels, n_sequences):
    X, y = bd.random_model(2, 2, n_labels, 2, random_state=0).sample(n_sequences, 3, 0)
    return bd.CTBNClassifier("hc-bic", structure="naive", n_jobs=1).fit(X, y), X, y


def test_answers_do_not_depend_on_how_many_sequences_go_at_once(monkeypatch):
    model, X, y = naive(3, 30)

    def answers():
        known = y.select("C1")
        return (
            model.predict_table(X, known),
            model.predict_proba_over_time(X, known),
            model.score_samples(X, y),
        )

    expected = answers()
    # Four terms of eight cells each: four sequences or rows.
    monkeypatch.setattr(evidence_size, "_CELLS_AT_ONCE", 4 * 32)
    found = answers()
    assert_frame_equal(found[0], expected[0], rel_tol=1e-12)
    assert_frame_equal(found[1], expected[1], rel_tol=1e-12)
    np.testing.assert_allclose(found[2], expected[2], rtol=1e-12)


def test_memory_does_not_grow_with_the_sequences(monkeypatch):
    monkeypatch.setattr(evidence_size, "_CELLS_AT_ONCE", 2**16)
    model, X, _ = naive(10, 600)
    model.predict(X[:2])
    tracemalloc.start()
    model.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 600 * 2**10 * 8, "less than one term of all sequences"


def test_too_much_evidence_is_refused_with_the_limit(monkeypatch):
    monkeypatch.setattr(evidence_size, "_MOST_CELLS_A_CASE", 31)
    monkeypatch.setattr(evidence_size, "_MOST_CELLS", 32 * 29)
    model, X, y = naive(3, 30)
    assert len(model.predict(X[:29])) == 29
    with pytest.raises(
        bd.DataError, match=r"Predicting needs 32 cells.*3 labels as parents; the limit is 928"
    ):
        model.predict(X)
    with pytest.raises(bd.DataError, match=r"The learner 'auto' needs 32 cells.*the limit is 928"):
        bd.CTBNClassifier(structure="naive").fit(X, y)
