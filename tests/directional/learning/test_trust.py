"""The limit of EM, the columns that define the clusters, shrinkage, criteria and stability."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import bayesdial as bd
from bayesdial.directional.learning.criteria import smallest_within_one_error
from bayesdial.directional.learning.resampling import best_jaccard

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


def fit(frame, n_clusters, **settings):
    return bd.DirectionalMixture(n_clusters=n_clusters, n_jobs=1, **{"kinds": "gaussian"} | settings).fit(
        frame
    )


@pytest.fixture(scope="module")
def two_stories():
    """x has two types, y follows x, and z has two far clearer types of its own."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=300)
    x = 6 * truth + rng.normal(size=300)
    z = 30 * rng.integers(2, size=300) + rng.normal(size=300)
    turn = (20 * x + rng.normal(0, 20, 300)) % 360
    frame = pl.DataFrame(
        {"y": 2 * x + rng.normal(size=300), "x": x, "z": z, "turn": turn, "size": rng.gamma(3, np.exp(x / 5))}
    )
    return frame, truth


def test_the_elk_reach_the_limit_of_em(shared):
    elk = pl.read_csv(shared / "data" / "elk" / "elk.csv", null_values="NA").filter(pl.col("step") > 0)
    steps, angles = elk.select(pl.col("step").log(), "angle"), {"angle": "radians"}
    patient = fit(steps, 2, angles=angles, family="projected-normal", tol=1e-7, max_iter=3000)
    assert fit(steps, 2, angles=angles).bic(steps) == pytest.approx(patient.bic(steps), abs=1)


def test_overlapping_clusters_reach_the_limit_of_em():
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.normal(0, 1, 1400), rng.normal(1.5, 0.7, 600)])[:, None]
    limit = fit(values, 2, family="independent", tol=1e-9, max_iter=5000).bic(values)
    assert fit(values, 2, family="independent").bic(values) > limit + 1
    assert fit(values, 2).bic(values) == pytest.approx(limit, abs=0.5)


def test_other_columns_are_one_regression_and_move_no_membership(two_stories):
    frame, truth = two_stories
    frame = frame.select("y", "x", "z")
    model, alone = fit(frame, 2, cluster_on=["x"]), fit(frame.select("x"), 2)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert model.predict_proba(frame) == pytest.approx(alone.predict_proba(frame), abs=1e-3)
    assert (model.cluster_on_, model.n_parameters_) == (["x"], 5 + 3 + 2)
    y, x, z = frame.to_numpy().T
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    rest = stats.norm.logpdf(residuals, 0, residuals.std()) + stats.norm.logpdf(z, z.mean(), z.std())
    assert model.score_samples(frame) == pytest.approx(alone.score_samples(frame) + rest, abs=1e-3)


def test_every_kind_can_be_shared_with_gaps_and_is_saved(two_stories, tmp_path):
    frame = two_stories[0].with_columns(pl.when(pl.int_range(300) % 20 > 0).then("x").alias("x"))
    model = fit(frame, 2, cluster_on=["x"], angles={"turn": "degrees"}, kinds={"size": "positive"})
    assert adjusted_rand_score(two_stories[1], model.labels_) > 0.95
    first, second = (
        model.parameters()
        .filter(pl.col("column") != "x", pl.col("parameter") != "weight")
        .partition_by("cluster")
    )
    assert first["value"].to_list() == second["value"].to_list()
    model.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert (loaded.cluster_on_, loaded.bic(frame)) == (["x"], model.bic(frame))
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize("damage", [{"shared": ["x"]}, {"shared": "y"}, {"notes": [1]}, {"criterion": "icl"}])
def test_damaged_entries_are_refused(two_stories, damage):
    saved = json.loads(json.dumps(fit(two_stories[0].select("x", "y"), 2, cluster_on=["x"]).to_dict()))
    with pytest.raises(ValueError, match=r"shared|notes|criterion"):
        bd.DirectionalMixture.from_dict(saved | damage)


def test_auto_finds_the_column_that_the_cluster_drives(two_stories):
    frame = two_stories[0].select("y", "x", noise=np.random.default_rng(3).normal(size=300))
    model = fit(frame, range(1, 4), cluster_on="auto")
    assert model.n_clusters_ == 2
    assert model.cluster_on_ in (["x"], ["y"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster_on": ["w"]}, "cluster_on"),
        ({"cluster_on": []}, "one or more"),
        ({"cluster_on": ["x"], "required_arcs": [("y", "x")]}, "parents in cluster_on"),
        ({"criterion": "aic"}, "bic, icl, held-out"),
        ({"groups": "dendrite"}, "no column 'dendrite'"),
    ],
)
def test_bad_settings_are_refused(two_stories, settings, message):
    with pytest.raises(bd.DataError, match=message):
        fit(two_stories[0], 2, **settings)


def test_one_wide_cloud_is_one_cluster_and_shrinkage_helps_two():
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 20)) + rng.normal(size=(400, 20))
    assert fit(cloud[:40], [1, 2], n_init=1).n_clusters_ == 1
    shrunk, plain = (fit(cloud[:40], 3, n_init=1, family=family) for family in ("auto", "independent"))
    assert shrunk.score(cloud[40:]) > plain.score(cloud[40:])
    assert "shrunk" in str(shrunk.summary())
    assert "Shown: 8 of 20 columns" in str(shrunk.summary())


def test_icl_does_not_slice_a_skewed_cloud():
    values = np.random.default_rng(0).gamma(8, size=(1500, 1))
    by_bic, by_icl = (fit(values, [1, 2], criterion=criterion) for criterion in ("bic", "icl"))
    assert (by_bic.n_clusters_, by_icl.n_clusters_) == (2, 1)
    assert "slices of one cloud" in by_bic.summary().verdict
    shares = by_bic.predict_proba(values)
    icl = by_bic.bic(values) + 2 * stats.entropy(shares, axis=1).sum()
    assert by_icl.summary().scores[1][1] == pytest.approx(icl)


def test_held_out_groups_are_not_fooled_by_repeated_rows():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(40, 2)) + 10 * (np.arange(40) % 2)[:, None]
    frame = pl.DataFrame(np.repeat(centres, 15, axis=0) + rng.normal(0, 0.02, (600, 2)), ["a", "b"])
    assert fit(frame, range(1, 5)).n_clusters_ == 4
    weeks = np.repeat(np.arange(40) / 2, 15)
    model = fit(frame.with_columns(week=weeks), range(1, 5), criterion="held-out", groups="week")
    assert (model.n_clusters_, list(model.parents_)) == (2, ["a", "b"])
    assert "look like separate types" in str(model.summary())


def test_the_rule_of_one_standard_error():
    assert smallest_within_one_error({1: (-3.0, 5), 2: (-1.2, 0), 3: (-1.0, 0.3), 4: (-1.1, 0.1)}) == 2


def test_jaccard_by_hand():
    found = best_jaccard(np.array([0, 0, 0, 1, 1]), np.array([2, 2, 0, 0, 0]), 3)
    assert found == pytest.approx([2 / 3, 2 / 3, np.nan], nan_ok=True)


def test_types_are_stable_and_slices_of_a_round_cloud_are_not(two_stories):
    frame = two_stories[0].select("x", "z")
    model = fit(frame, 2, cluster_on=["x"])
    stable = model.stability(frame, n_refits=4)
    assert stable.columns == ["cluster", "jaccard"]
    assert stable["jaccard"].min() > 0.95
    assert stable.equals(model.set_params(n_jobs=2).stability(frame, n_refits=4))
    cloud = np.random.default_rng(0).normal(size=(300, 3))
    assert fit(cloud, 3).stability(cloud, n_refits=6)["jaccard"].min() < 0.6


def test_the_report_has_the_verdict_and_warnings_of_the_summary(two_stories, tmp_path):
    model = fit(two_stories[0].select("x"), 2)
    with pytest.warns(bd.DataWarning, match="A later check"):
        model.add_warning("A later check failed.")
    bd.report.write_report(model, tmp_path / "report.html")
    page, summary = (tmp_path / "report.html").read_text(encoding="utf-8"), model.summary()
    assert len(summary.remarks) == 2
    assert all(sentence in page for sentence in (summary.verdict, *summary.remarks))
    overlap = np.array([[1, 0, 0.5], [0, 1, 0], [0.5, 0, 1]])
    assert "2 separate types (0+2, 1)" in replace(summary, overlap=overlap).verdict


def test_a_saved_model_with_shared_columns_gives_its_answers():
    model = bd.load(Path(__file__).parents[2] / "saved_models" / "cluster-on-format-2.json")
    assert (model.cluster_on_, model.n_parameters_, model.summary().criterion) == (["x"], 8, "icl")
    assert model.summary().remarks[-1] == "A note that was saved."
    assert model.predict(pl.DataFrame({"x": [0, 8], "y": [16, 0]})).tolist() == [0, 1]
