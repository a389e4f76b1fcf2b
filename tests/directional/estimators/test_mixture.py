import copy
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from mixture_models import ANGLES, two_winds, with_gaps
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bayesdial as bd
from bayesdial.loading import load
from bayesdial.storage.model_file import write_model

FRAME, TRUTH = two_winds(400)
SAVED = Path(__file__).parents[2] / "saved_models" / "mixture-format-1.json"


def quick(**settings):
    return bd.DirectionalMixture(
        **{"angles": ANGLES, "n_clusters": 2, "n_init": 1, "random_state": 0} | settings
    )


@pytest.fixture(scope="module")
def model():
    return quick(n_clusters=range(1, 4), forbidden_arcs=[("gust", "speed")]).fit(FRAME)


def density_from_parameters(model, frame):
    """Evaluate the model from its table of parameters alone."""
    terms = {"intercept": 1}
    for name in model.parents_:
        values = frame[name].to_numpy()
        if name in model.periods_:
            values = values * 2 * np.pi / model.periods_[name]
            terms |= {f"cos({name})": np.cos(values), f"sin({name})": np.sin(values)}
        terms[name] = values
    densities = np.tile(model.weights_[:, None], len(frame))
    for (k, name, kind), part in model.parameters().group_by("cluster", "column", "kind"):
        p = {}
        for parameter, term, value in part.select("parameter", "term", "value").rows():
            p[parameter] = p.get(parameter, 0) + value * terms[term or "intercept"]
        if kind == "von-mises":
            centre = p["mean_direction"] * 2 * np.pi / model.periods_[name]
            densities[k] *= stats.vonmises.pdf(terms[name], p["concentration"], centre)
        elif kind == "projected-normal":
            t = p["mean_cos"] * np.cos(terms[name]) + p["mean_sin"] * np.sin(terms[name])
            ray = 1 + t * stats.norm.cdf(t) / stats.norm.pdf(t)
            densities[k] *= ray * np.exp(-(p["mean_cos"] ** 2 + p["mean_sin"] ** 2) / 2) / (2 * np.pi)
        else:
            densities[k] *= stats.norm.pdf(terms[name], p["mean"], p["sd"])
    return densities


def test_a_cluster_does_not_break_at_north(model):
    assert model.n_clusters_ == 2 and (model.predict(FRAME) == TRUTH).all()
    assert model.parents_ == {"wind": [], "speed": [], "gust": ["speed"], "temp": []}
    assert list(model.bic_by_k_) == [1, 2, 3] and model.converged_


def test_bic_counts_every_parameter(model):
    parameters = 1 + 2 * (2 + 2 + 3 + 2)
    expected = parameters * np.log(400) - 2 * np.log(density_from_parameters(model, FRAME).sum(axis=0)).sum()
    assert [model.bic(FRAME), model.bic_by_k_[2]] == pytest.approx([expected] * 2)


def test_the_parameter_table_is_the_model_in_the_users_units():
    frame = FRAME.with_columns(hour=(pl.col("temp") * 1.3) % 24)
    structure = {"hour": ["wind", "speed"], "gust": ["speed", "hour"]}
    model = quick(angles=ANGLES | {"hour": 24}, structure=structure, family="projected-normal").fit(frame)
    densities = density_from_parameters(model, frame)
    assert model.score_samples(frame) == pytest.approx(np.log(densities.sum(axis=0)))
    assert model.predict_proba(frame) == pytest.approx((densities / densities.sum(axis=0)).T)


def test_a_complete_graph_on_numbers_is_a_gaussian_mixture():
    values = FRAME.drop("wind").to_numpy()
    ours = quick(angles=None, structure={"x1": ["x0"], "x2": ["x0", "x1"]}, tol=1e-10).fit(values)
    theirs = GaussianMixture(2, tol=1e-10, reg_covar=0, random_state=0).fit(values)
    assert ours.score_samples(values) == pytest.approx(theirs.score_samples(values), abs=1e-3)
    assert ours.bic(values) == pytest.approx(theirs.bic(values))


def test_the_summary_is_in_the_users_units(model):
    summary = model.summary()
    for k in range(2):
        members = FRAME.filter(k == TRUTH)
        wind, gust = members["wind"].to_numpy(), members["gust"].to_numpy()
        assert summary.weights[k] == pytest.approx(len(members) / 400, abs=1e-3)
        assert summary.means.select("wind", "gust").row(k) == pytest.approx(
            (stats.circmean(wind, 360), gust.mean()), abs=0.05
        )
        assert summary.spreads.select("wind", "gust").row(k) == pytest.approx(
            (stats.circstd(wind, 360), gust.std()), abs=0.05
        )
    assert summary.clear_share > 0.99 and summary.overlap[0, 1] < 0.01
    assert all(
        text in str(summary) for text in ("2 clusters in 400 rows", "gust <- speed", "clear membership")
    )


def test_a_continuum_has_few_clear_members_and_much_overlap():
    summary = quick(angles=None, n_clusters=3).fit(np.random.default_rng(0).normal(size=(500, 2))).summary()
    assert summary.clear_share < 0.5 and summary.overlap[np.triu_indices(3, 1)].min() > 0.3


def test_samples_come_in_the_range_that_the_angles_came_in(model):
    drawn = model.sample(4000, random_state=1)
    assert drawn.columns == FRAME.columns and drawn.equals(model.sample(4000, random_state=1))
    assert 0 <= drawn["wind"].min() < 1 and 359 < drawn["wind"].max() < 360
    assert drawn.mean().row(0)[1:] == pytest.approx(FRAME.mean().row(0)[1:], abs=0.4)
    assert (model.predict(model.sample(50, cluster=1)) == 1).all() and model.sample(0).is_empty()
    signed = quick().fit(FRAME.with_columns(pl.col("wind") - 180)).sample(500)["wind"]
    assert -180 <= signed.min() < -170 and 170 < signed.max() <= 180


def test_divergences(model):
    kl, errors = model.divergences("kl", return_error=True)
    drawn = model.sample(20_000, cluster=0)
    own = density_from_parameters(model, drawn) / model.weights_[:, None]
    assert kl[0, 1] == pytest.approx(np.log(own[0] / own[1]).mean(), rel=0.02) and not errors.any()
    distances = model.divergences("bhattacharyya")
    assert distances[0, 0] == 0 < distances[0, 1] == distances[1, 0] < kl.max() / 2


def test_frames_arrays_and_files_give_the_same_model(tmp_path):
    FRAME.write_parquet(tmp_path / "winds.parquet")
    expected = quick().fit(FRAME).predict_proba(FRAME)
    for data in (
        FRAME.to_pandas(),
        FRAME.to_arrow(),
        tmp_path / "winds.parquet",
        FRAME.to_numpy(),
        FRAME.rows(),
    ):
        fitted = quick(angles={0: "degrees"}).fit(data)
        assert fitted.predict_proba(data) == pytest.approx(expected)
        assert fitted.predict_proba(FRAME) == pytest.approx(expected)


def test_a_pandas_index_is_not_clustered():
    frame = FRAME.to_pandas().set_index(np.linspace(0, 1, 400)).rename_axis("depth")
    assert list(quick(angles={0: 360}).fit(frame).periods_) == ["wind"]


def test_compass_points_are_angles(model):
    rows = FRAME[:3].with_columns(wind=pl.Series(["N", "SW", "calm"]))
    expected = model.score_samples(rows.with_columns(wind=pl.Series([0, 225, None])))
    assert model.score_samples(rows) == pytest.approx(expected)


def test_prediction_finds_columns_by_name(model):
    shuffled = FRAME.select(pl.lit("x").alias("note"), *reversed(FRAME.columns))
    assert (model.score_samples(shuffled) == model.score_samples(FRAME)).all()


@pytest.mark.parametrize("convert", [pl.DataFrame.to_pandas, pl.DataFrame.to_numpy, pl.DataFrame.clone])
def test_pipelines_and_grid_searches(convert):
    pipeline = make_pipeline(FunctionTransformer(), quick(angles={0: 360}))
    search = GridSearchCV(pipeline, {"directionalmixture__n_clusters": [1, 2]}, cv=2, error_score="raise")
    assert (search.fit(convert(FRAME)).predict(convert(FRAME)) == TRUTH).all()


def test_no_seed_fits_as_seed_0_and_samples_afresh():
    noise = np.random.default_rng(0).normal(size=(200, 2))
    unseeded, zero, one = (quick(angles=None, n_clusters=4, random_state=s).fit(noise) for s in (None, 0, 1))
    assert unseeded.fitted_.to_dict() == zero.fitted_.to_dict() != one.fitted_.to_dict()
    assert not unseeded.sample(3).equals(unseeded.sample(3))


@pytest.mark.parametrize("kind", ["von-mises", "projected-normal"])
def test_a_kind_that_is_named_is_kept(kind):
    model = quick(kinds={"wind": kind}).fit(FRAME.with_columns((pl.col("wind") + 10 * pl.col("temp")) % 360))
    assert model.node_kinds_["wind"] == kind
    assert bd.DirectionalMixture.from_dict(model.to_dict()).parameters().equals(model.parameters())


def test_cloning_and_pickling(model):
    assert clone(model).get_params() == model.get_params()
    assert pickle.loads(pickle.dumps(model)).score(FRAME) == model.score(FRAME)
    with pytest.raises(NotFittedError):
        clone(model).predict(FRAME)


def test_a_loaded_model_is_the_same_model(tmp_path):
    holed = with_gaps(FRAME, 0.1)
    model = quick(angles={0: 360}, n_clusters=np.int64(2), required_arcs=[("temp", "wind")]).fit(holed)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.score_samples(holed) == model.score_samples(holed)).all()
    assert str(loaded.summary()) == str(model.summary()) and loaded.sample(5).equals(model.sample(5))
    assert clone(loaded).fit(holed).to_dict() == model.to_dict()


def test_a_file_of_format_1_still_predicts():
    model = load(SAVED)
    frame = pl.DataFrame(
        {"wind": [355, 220], "speed": [20, 10], "gust": [33, 18], "temp": [5, 15], "hour": [6, 19]}
    )
    assert set(model.node_kinds_.values()) == {"gaussian", "mardia-sutton", "von-mises", "projected-normal"}
    assert model.predict(frame).tolist() == [0, 1]
    assert model.score_samples(frame) == pytest.approx(
        np.log(density_from_parameters(model, frame).sum(axis=0))
    )
    assert model.summary().means["temp"].to_list() == pytest.approx([5, 15], abs=0.5)


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d["weights"].pop(),
        lambda d: d["nodes"].pop(),
        lambda d: d["nodes"][2]["coefficients"][0][0].pop(),
        lambda d: d["nodes"][1].update(precisions=[1, -1]),
        lambda d: d["nodes"][0].update(kind="gaussian"),
        lambda d: d["parents"].update(speed=["gust"]),
        lambda d: d["columns"][1].update(scale=0),
        lambda d: d["columns"][1].update(name="wind"),
        lambda d: d["means"].pop(),
        lambda d: d["training"].update(n_rows="many"),
        lambda d: d.pop("bics"),
    ],
)
def test_an_impossible_model_file_is_refused(model, damage, tmp_path):
    data = copy.deepcopy(model.to_dict())
    damage(data)
    write_model(tmp_path / "model.json", "DirectionalMixture", data)
    with pytest.raises(bd.DataError, match="is damaged"):
        load(tmp_path / "model.json")


def changed(name, row, value):
    values = FRAME[name].to_list()
    values[row] = value
    return FRAME.with_columns(pl.Series(name, values, strict=False))


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (FRAME.with_columns(temp=7.0), {}, "'temp' is constant"),
        (FRAME.with_columns(wind=pl.int_range(400) % 2 * 360), {}, "'wind' is constant"),
        (changed("temp", 4, "warm"), {}, "row 5: 'temp' is 'warm', which is not a number"),
        (changed("wind", 4, "gusty"), {}, "gusty"),
        (changed("temp", 4, np.inf), {}, "row 5: 'temp' is inf"),
        (changed("wind", 4, -np.inf), {}, "row 5: 'wind' is -inf"),
        (FRAME.with_columns(temp=np.nan), {}, "'temp' has no values"),
        (FRAME[:2], {}, "has 2 rows"),
        (FRAME["wind"].to_numpy(), {}, "rows and columns"),
        (FRAME, {"angles": {"wnd": "degrees"}}, "no column 'wnd'"),
        (FRAME, {"angles": {9: "degrees"}}, "no column number 9"),
        (FRAME, {"angles": ["wind"]}, "Give a mapping"),
        (FRAME, {"angles": {"wind": "furlongs"}}, "furlongs"),
        (FRAME[:20], {"n_clusters": 21}, "21 clusters .* only 20 rows"),
        (FRAME, {"n_clusters": 0}, "whole number from 1"),
        (FRAME, {"n_clusters": []}, "empty"),
        (FRAME, {"family": "hybrid"}, "Use: auto, independent"),
        (FRAME, {"family": "cylindrical", "structure": {"wind": ["temp"]}}, "an angle has no parents"),
        (FRAME, {"family": "independent", "required_arcs": [("wind", "temp")]}, "an angle has no children"),
        (FRAME, {"structure": {"gust": ["temp"], "temp": ["gust"]}}, "cycle"),
        (FRAME, {"rounding": {"wind": -1}}, "rounding step of 'wind'"),
        (FRAME, {"calm": {"speed": "wind"}}, "Give an angle, then"),
        (FRAME, {"kinds": {"temp": "von-mises"}}, "no kind for 'temp', which is no angle. Use: gaussian"),
        (FRAME, {"kinds": {"temp": "gaussian"}, "columns": ["gust"]}, "'temp', which is not clustered"),
        (FRAME, {"kinds": {"wind": "projected-normal"}, "family": "cylindrical"}, "no projected-normal"),
        (FRAME, {"kinds": {"wind": "von-mises"}, "structure": {"wind": ["temp"]}}, "node has no parents"),
        (FRAME, {"n_init": 0}, "n_init"),
        (FRAME, {"random_state": "x"}, "random_state"),
        (np.zeros((3, 501)), {"angles": None}, "501 columns"),
    ],
)
def test_bad_input_is_named(data, settings, message):
    with pytest.raises(bd.DataError, match=message):
        quick(**settings).fit(data)


def test_bad_input_to_a_fitted_model_is_named(model):
    for call, message in [
        (lambda: model.predict(FRAME.drop("gust")), "no column 'gust'"),
        (lambda: model.predict(np.zeros((2, 3))), "3 features, but DirectionalMixture is expecting 4"),
        (lambda: model.predict(changed("temp", 0, 1e140)), "too far"),
        (lambda: model.score(np.empty((0, 4))), "is empty"),
        (lambda: model.divergences("hellinger"), "Use: kl"),
        (lambda: model.sample(1, cluster=2), "no cluster 2"),
    ]:
        with pytest.raises(bd.DataError, match=message):
            call()


CALMS = FRAME.with_columns(
    pl.when(pl.int_range(400) >= 10).then(pl.col("wind", "speed")).otherwise(0).name.keep()
)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (FRAME, {"angles": {"wind": "radians"}}, "probably in degrees"),
        (FRAME.with_columns(pl.col("wind").radians()), {}, "probably in radians"),
        (changed("wind", 0, 999.0), {}, "code for a missing"),
        (FRAME, {"n_clusters": [1, 2]}, "2, is the largest tried"),
        (FRAME, {"n_clusters": [2, 3]}, "2, is the smallest tried"),
        (FRAME.with_row_index("id").with_columns(site=pl.lit("a")), {}, "Not clustered.*'id', 'site'"),
        (FRAME.with_columns(rain=(pl.col("temp") - 17).clip(0)), {"kinds": "gaussian"}, "'rain' is 0 in"),
        (changed("temp", 6, -999.0), {}, "row 7: 'temp' is -999, but most"),
        (CALMS, {}, "--calm wind=speed"),
        (FRAME, {"n_clusters": 4, "max_iter": 1}, "still improving"),
    ],
)
def test_doubtful_input_is_pointed_out(data, settings, message):
    with pytest.warns(bd.DataWarning, match=message):
        quick(**settings).fit(data)


def test_a_calm_is_a_missing_direction_in_fitting_and_predicting():
    marked = CALMS.with_columns(pl.when(pl.col("speed") > 0).then("wind"))
    by_rule, by_hand = quick(calm={"wind": "speed"}).fit(CALMS), quick().fit(marked)
    assert (by_rule.score_samples(CALMS) == by_hand.score_samples(marked)).all()
