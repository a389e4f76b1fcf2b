"""Labels, groups, weights, folds and known labels reach the sequences that they belong to."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import KFold, cross_val_score, learning_curve
from sklearn.utils import shuffle

import bayesdial as bd
from bayesdial.report import plot_confusion, to_networkx
from bayesdial.sequences.states.labels import group_numbers, label_frame
from bayesdial.sequences.states.pairing import SequenceKeys

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")

COUNT = 24
TEXT_IDS = [f"m{number}" for number in range(COUNT)]  # pandas sorts m10 before m2
SHUFFLED_NUMBERS = np.random.default_rng(0).permutation(COUNT).tolist()
KINDS = ["fast", "slow"] * (COUNT // 2)


def log(ids=TEXT_IDS):
    """Fast sequences jump a hundred times as often as slow ones, so that every one can be told."""
    rows = [
        (id, step * (0.1 if kind == "fast" else 10), "ab"[step % 2], kind)
        for id, kind in zip(ids, KINDS, strict=True)
        for step in range(6)
    ]
    return pd.DataFrame(rows, columns=["id", "t", "x", "kind"])


def sequences(frame):
    return bd.read_sequences(frame, features="x")[0]


def classifier():
    return bd.CTBNClassifier(structure="naive", learner="hc-bic", n_jobs=1)


FORMS = {
    "series": lambda frame: frame.groupby("id")["kind"].first(),
    "frame": lambda frame: frame.groupby("id")[["kind"]].first(),
    "no name": lambda frame: frame.groupby("id")["kind"].first().rename_axis(None).iloc[::-1].sort_values(),
    "id column": lambda frame: frame.groupby("id", as_index=False)["kind"].first(),
    "polars": lambda frame: pl.from_pandas(frame).group_by("id").agg(pl.first("kind")).sort("id"),
    "two levels": lambda frame: frame.assign(site=1).groupby(["site", "id"])["kind"].first(),
    "dict of series": lambda frame: {"kind": frame.groupby("id")["kind"].first()},
    "dict by id": lambda frame: frame.groupby("id")["kind"].first().to_dict(),
}


@pytest.mark.parametrize("ids", [TEXT_IDS, [number + 5 for number in SHUFFLED_NUMBERS]], ids=["text", "int"])
@pytest.mark.parametrize("form", FORMS)
def test_labels_with_ids_are_paired_by_id(form, ids):
    frame = log(ids)
    X, y = sequences(frame), FORMS[form](frame)
    model = classifier().fit(X, y)
    assert len(model.labels_) == 1
    assert model.predict(X).ravel().tolist() == KINDS
    assert model.score(X, y) == 1.0


def test_every_method_pairs_by_id():
    frame = log()
    X, y = sequences(frame), FORMS["series"](frame)
    model = classifier().fit(X, y)
    assert model.assess(X, y).metrics.global_accuracy == 1.0
    assert np.array_equal(model.score_samples(X, y), model.score_samples(X, KINDS))
    assert model.arc_strength(X, y, 2).equals(model.arc_strength(X, KINDS, 2))
    twice = classifier().fit(X, y).partial_fit(X, y)
    assert twice.rates("x").equals(classifier().fit(X, y, sample_weight=2).rates("x"))
    opposite = y.map({"fast": "slow", "slow": "fast"})
    assert model.predict(X, known={"kind": opposite}).tolist() == KINDS[::-1]
    assert model.predict(X, known=opposite[["m3"]]).tolist() == [*KINDS[:3], "fast", *KINDS[4:]]


def test_weights_groups_and_folds_are_paired_by_id():
    X, numbers = sequences(log()), np.arange(COUNT)
    by_id = pd.Series(numbers, index=TEXT_IDS).sort_index()
    weighted = classifier().fit(X, KINDS, sample_weight=by_id)
    assert weighted.rates("x").equals(classifier().fit(X, KINDS, sample_weight=numbers).rates("x"))
    half_wrong = KINDS[:12] + KINDS[:11:-1]
    assert weighted.score(X, half_wrong, sample_weight=by_id) == pytest.approx(66 / 276)
    assert group_numbers(by_id // 4, SequenceKeys.of(X)).tolist() == (numbers // 4).tolist()
    result = bd.evaluate(X, FORMS["frame"](log()), classifier(), folds=by_id // 12, groups=numbers // 4)
    assert result.summary["global_accuracy"][0] == 1.0


@pytest.mark.parametrize("ids", [TEXT_IDS, range(1, COUNT + 1), SHUFFLED_NUMBERS])
def test_row_numbers_pair_by_position_through_splitters(ids):
    X, y = sequences(log(list(ids))), pd.Series(KINDS)
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(classifier(), X, y, cv=folds, error_score="raise").tolist() == [1, 1]
    assert classifier().fit(*shuffle(X, y, random_state=1)).score(X, KINDS) == 1.0


def test_labels_that_were_split_in_another_order_are_refused():
    X, y = sequences(log()), FORMS["series"](log())
    with pytest.raises(bd.DataError, match=r"paired by id.*\.loc\[X.ids\]"):
        cross_val_score(classifier(), X, y, cv=2, error_score="raise")
    assert cross_val_score(classifier(), X, y.loc[X.ids], cv=2, error_score="raise").tolist() == [1, 1]
    assert classifier().fit(X[:8], y).score(X[8:], y) == 1.0


def test_doubtful_indexes_are_not_read_in_silence():
    X = sequences(log(list(range(101, 101 + COUNT))))
    with pytest.warns(bd.DataWarning, match="holds 23 of the 24"):
        classifier().fit(X, pd.Series(KINDS, index=list(range(100, 100 + COUNT))))
    with pytest.warns(bd.DataWarning, match="none of the sequences' ids"):
        classifier().fit(X, FORMS["series"](log()))
    with pytest.raises(bd.DataError, match="more than one row for the id"):
        classifier().fit(sequences(log()), log().set_index("id")["kind"])


def test_first_rows_and_panels_pair_by_position():
    frame = log(list(range(COUNT)))
    assert classifier().fit(sequences(frame), frame.drop_duplicates("id")["kind"]).score(frame, "kind") == 1
    panel = bd.read_sequences(np.zeros((COUNT, 1, 3)))[0]
    y = pd.Series(KINDS, index=SHUFFLED_NUMBERS)
    assert label_frame(y, SequenceKeys.of(panel))["y"].to_list() == KINDS


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.permutations(range(8)), st.permutations(range(8)), st.sampled_from([int, float, "{:03}".format]))
def test_the_order_and_type_of_ids_do_not_matter(ours, theirs, spell):
    keys = SequenceKeys(pl.Series("id", ours), np.arange(8))
    y = pd.Series([10 * id for id in theirs], index=pd.Index(list(map(spell, theirs)), name="ID"))
    assert label_frame(y, keys)["y"].to_list() == [10 * id for id in ours]


def test_fit_reads_a_frame_or_a_path(tmp_path):
    log().to_csv(path := tmp_path / "log.csv", index=False)
    assert classifier().fit(path, "kind").predict(path).tolist() == KINDS
    assert classifier().fit(log(), ["kind"]).score(log(), ["kind"]) == 1.0
    assert bd.CTBN(n_jobs=1).fit(log().drop(columns="kind")).features_ == ["x"]
    assert bd.evaluate(path, "kind", classifier(), folds=2).summary["global_accuracy"][0] == 1.0


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_classes_are_sorted_whatever_the_order_of_categories(library, as_frame):
    y = pl.Series("kind", KINDS, pl.Enum(["slow", "fast"]))
    y = y if library == "polars" else y.to_pandas()
    y, X = y.to_frame() if as_frame else y, sequences(log())
    assert np.ravel(classifier().fit(X, y).classes_).tolist() == ["fast", "slow"]
    assert cross_val_score(classifier(), X, y, cv=2, scoring="roc_auc", error_score="raise").min() == 1


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_column_of_labels_can_be_calibrated(method, n_classes):
    frame = log()
    frame.loc[frame["id"].isin(TEXT_IDS[:4]) & (n_classes == 3), "kind"] = "odd"
    X, y = bd.read_sequences(frame, labels="kind")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A column-vector y")
        column, flat = (
            CalibratedClassifierCV(classifier(), method=method, cv=2).fit(X, labels)
            for labels in (y, y["kind"])
        )
    assert np.allclose(column.predict_proba(X), flat.predict_proba(X))
    (probabilities,) = classifier().fit(X, y).predict_proba(X)
    assert probabilities.shape == (COUNT, n_classes)


@pytest.mark.parametrize("learner", ["auto", "hc-bic"])
def test_partial_fit_takes_classes_that_come_later(learner):
    X, y = sequences(log()), np.array(KINDS)
    model = bd.CTBNClassifier(learner, "naive", n_jobs=1)
    model.partial_fit(X[::2], y[::2], classes=["slow", "fast"], sample_weight=5).partial_fit(X[1::2], y[1::2])
    assert model.classes_.tolist() == ["fast", "slow"]
    assert model.score(X, y) == 1.0
    with pytest.raises(bd.DataError, match="never saw"):
        model.partial_fit(X, y, classes=["slow", "fast", "other"])
    with pytest.raises(bd.DataError, match="List them all"):
        classifier().partial_fit(X, y, classes=["slow"])


def test_an_incremental_learning_curve():
    _, _, scores = learning_curve(
        classifier(), sequences(log()), KINDS, cv=2, train_sizes=[4, 12], exploit_incremental_learning=True
    )
    assert scores.min() == 1.0


def test_signs_of_a_wrong_role_are_warned_of():
    one_row_each = bd.read_sequences(log().assign(row=range(6 * COUNT)), id="row", features="x")[0]
    with pytest.warns(bd.DataWarning, match="Most sequences have one row.*'row'"):
        classifier().fit(one_row_each, log()["kind"])
    many = pl.DataFrame({"id": np.repeat(range(308), 2), "t": [0, 1] * 308, "x": list("abba") * 154})
    with pytest.warns(bd.DataWarning, match="'days' has so many different numbers"):
        classifier().fit(many.with_columns(days=pl.col("id") * 1.5), "days")


def test_keywords_overrule_the_remembered_layout():
    model = classifier().fit(log().rename(columns={"id": "cycle"}), "kind")
    recording = pl.DataFrame({"t": np.arange(181), "x": ["a", "b"] * 90 + ["a"]})
    X, _ = model.read(recording, window=60)
    assert X.durations.tolist()[:3] == [60, 60, 60]


def test_set_output_gives_pandas_tables():
    model = classifier().set_output(transform="pandas").fit(log(), "kind")
    table = model.predict_table(log())
    assert isinstance(table, pd.DataFrame)
    assert table["kind"].tolist() == KINDS
    assert isinstance(model.rates("x"), pd.DataFrame)
    assert isinstance(model.sample(2)[1], pd.DataFrame)
    strength = model.arc_strength(log(), "kind", 2)
    assert to_networkx(model, strength=strength).edges["kind", "x"]["strength"] == 1
    confusion = plot_confusion(table, truth=FORMS["series"](log())).axes[0]
    assert [text.get_text() for text in confusion.texts].count("12") == 2


def test_one_column_of_labels_gives_a_list_of_one_array_from_either_end():
    X, y = bd.read_sequences(log(), labels="kind")
    model = classifier().fit(X, y)
    assert model.classes_[-1].tolist() == model.classes_[0].tolist() == ["fast", "slow"]
    assert model.predict_proba(X)[-1].shape == (COUNT, 2)
    assert np.array(model.classes_).tolist() == [["fast", "slow"]]
    assert np.array(model.predict_proba(X)).shape == (1, COUNT, 2)


def test_a_panel_of_the_wrong_width_is_refused():
    panel = np.random.default_rng(0).normal(size=(10, 3, 9))
    model = classifier().fit(panel[:, :2], [0, 1] * 5)
    for wider in (panel, bd.read_sequences(panel)[0]):
        with pytest.raises(bd.DataError, match="3 channels, but the model was fitted on 2"):
            model.predict(wider)
    with pytest.raises(bd.DataError, match="1 channels"):
        model.predict(panel[:, :1])
    chosen, _ = bd.read_sequences(panel, features=["0", "1"])
    assert np.array_equal(model.predict_proba(chosen), model.predict_proba(panel[:, :2]))
