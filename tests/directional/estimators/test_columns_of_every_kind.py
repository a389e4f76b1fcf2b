"""Positive, bounded and category columns, and the floors, as a user meets them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mixture_models import assert_same_model
from scipy import stats

import bayesdial as bd
from bayesdial.tables.on_disk import parts


def weather(n=600, seed=0):
    rng = np.random.default_rng(seed)
    wet = rng.random(n) < 0.4
    speed = np.round(rng.gamma(4, np.where(wet, 4, 2))) * (rng.random(n) > 0.1)
    wind = np.round(np.degrees(rng.vonmises(np.where(wet, 1.5, -1), 5)), -1) % 360
    return pl.DataFrame(
        {
            "wind": np.where(speed > 0, wind, 0),
            "speed": speed,
            "rain": np.ceil(rng.exponential(20, n)) / 100 * (rng.random(n) < np.where(wet, 0.7, 0.02)),
            "humid": np.minimum(rng.normal(np.where(wet, 92, 55), 8), 100).round(1),
            "sky": np.where(rng.random(n) < np.where(wet, 0.9, 0.1), "grey", rng.choice(["blue", "hazy"], n)),
        }
    )


FRAME = weather()


def mixture(**options):
    defaults = {"n_clusters": 2, "calm": {"wind": "speed"}, "kinds": {"sky": "category"}, "n_init": 1}
    return bd.DirectionalMixture({"wind": "degrees"}, n_jobs=1, **defaults | options)


@pytest.fixture(scope="module")
def model():
    return mixture().fit(FRAME)


def test_kinds_are_inferred_unless_the_posters_model_is_asked_for(model):
    assert list(model.node_kinds_.values())[1:] == ["positive", "positive", "bounded", "category"]
    assert "Bounded, above 0 and up to 100: humid" in str(model.summary())
    assert model.summary().means["sky"][1] == "grey"
    for options in ({"kinds": "gaussian"}, {"kinds": None, "family": "independent"}):
        with pytest.warns(bd.DataWarning):
            plain = mixture(n_clusters=1, **options).fit(FRAME)
        assert set(list(plain.node_kinds_.values())[1:]) <= {"gaussian", "mardia-sutton"}


def test_rounded_samples_look_like_the_data_and_have_its_calms(model):
    drawn = model.sample(20_000, 0, rounded=True)
    assert (drawn["wind"].is_null() == (drawn["speed"] == 0)).all()
    assert set(drawn["wind"].drop_nulls()) <= set(range(0, 360, 10)) and (drawn["speed"] % 1 == 0).all()
    assert drawn["rain"].min() == 0 and drawn["humid"].max() == 100 and set(drawn["sky"]) == set(FRAME["sky"])
    for name in ("speed", "rain", "humid"):
        assert stats.ks_2samp(drawn[name], FRAME[name]).statistic < 0.05
    assert (drawn["rain"] == 0).mean() == pytest.approx((FRAME["rain"] == 0).mean(), abs=0.01)


def test_the_summary_describes_the_samples(model):
    summary, drawn = model.summary(), model.sample(100_000, 0, cluster=1)
    for name in ("speed", "rain", "humid"):
        assert summary.means[name][1] == pytest.approx(drawn[name].mean(), rel=0.02)
        assert summary.spreads[name][1] == pytest.approx(drawn[name].std(), rel=0.03)


@pytest.mark.parametrize(("name", "value"), [("rain", -1.0), ("humid", 101.0), ("sky", "green")])
def test_an_impossible_new_value_counts_as_a_gap_and_lowers_the_score(model, name, value):
    with pytest.warns(bd.DataWarning, match=f"row 1: '{name}' is .*, but the model has it as"):
        score = model.score(FRAME[:1].with_columns(pl.lit(value).alias(name)))
    assert score == pytest.approx(
        model.score(FRAME[:1].with_columns(pl.lit(None).alias(name))) + np.log(1e-6)
    )


def test_a_conditional_has_a_row_for_each_given_row_and_a_direction_means_no_calm(model):
    found = model.conditional("speed", {"wind": [90, 300], "sky": "grey"}, [0.01, 0.5])
    assert found.columns == ["mean", "q0.01", "q0.5"] and (found["q0.01"] > 0).all()
    assert found.equals(
        model.conditional("speed", pl.DataFrame({"wind": [90, 300], "sky": "grey"}), [0.01, 0.5])
    )
    assert model.conditional("speed", quantiles=[0.01])["q0.01"][0] == 0
    assert model.conditional("wind", {"speed": 0})["mean"][0] is None
    assert model.conditional("sky", {"rain": 0.3}).columns == ["blue", "grey", "hazy"]
    for arguments, words in [
        (("gust",), "not in the model"),
        (("rain", {"rain": 1}), "both asked for and given"),
        (("rain", {"speed": [1, 2], "humid": [1, 2, 3]}), "differ in length"),
        (("rain", None, [5]), "between 0 and 1"),
    ]:
        with pytest.raises(bd.DataError, match=words):
            model.conditional(*arguments)


def test_the_quantiles_of_rounded_readings_are_readings_and_hold_what_they_claim():
    readings = np.round(stats.norm.ppf((np.arange(2000) + 0.5) / 2000, 10, 1.1))
    model = bd.DirectionalMixture(n_clusters=1, kinds="gaussian").fit(pl.DataFrame({"x": readings}))
    assert model.conditional("x").row(0)[1:] == tuple(np.quantile(readings, [0.05, 0.5, 0.95])) == (8, 10, 12)
    # The unrounded interval shuts out every 8 and 12, and so holds only 83% of the readings.
    unrounded = stats.norm.ppf([0.05, 0.5, 0.95], 10, readings.std())
    assert model.conditional("x", rounded=False).row(0)[1:] == pytest.approx(unrounded, abs=0.01)


def test_the_arc_of_a_coarse_compass_does_not_close_on_itself():
    points = pl.DataFrame({"wind": np.repeat([0, 90, 180, 270], [130, 100, 80, 101])})
    model = bd.DirectionalMixture({"wind": "degrees"}, 1).fit(points)
    _, first, last = model.conditional("wind", quantiles=[0.05, 0.95]).row(0)
    assert (last - first) % 360 == 270


def test_the_bic_of_the_search_is_that_of_the_table_in_spite_of_gaps():
    blowing = FRAME.filter(pl.col("speed") > 0).select("wind", "speed", "humid", "sky").head(150)
    holed = blowing.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then(pl.col("speed", "humid")))
    model = mixture(calm=None).fit(holed)
    assert model.bic_by_k_[2] == pytest.approx(model.bic(holed), abs=1e-6)


def test_a_weight_is_a_repeated_row():
    frame, times = FRAME.filter(pl.col("speed") > 0), 1 + np.arange(len(FRAME)) % 2
    times = times[: len(frame)]
    repeated = mixture().fit(frame[np.repeat(np.arange(len(frame)), times)])
    assert_same_model(mixture().fit(frame, sample_weight=times), repeated, 1e-6)


def test_parts_on_disk_give_the_model_in_memory(tmp_path, monkeypatch):
    frame = FRAME.sort("sky")  # so that no part has every level
    for number, part in enumerate(frame.iter_slices(200)):
        part.write_parquet(tmp_path / f"part-{number}.parquet")
    in_memory = mixture().fit(frame)
    monkeypatch.setattr(parts, "CELLS_READ_AT_ONCE", 0)
    assert_same_model(mixture().fit(str(tmp_path)), in_memory, 1e-6)


def test_a_pandas_categorical_of_months_is_a_category():
    rng = np.random.default_rng(0)
    months = rng.choice([1, 7, 12], 300, p=[0.2, 0.3, 0.5])
    frame = pd.DataFrame({"month": pd.Categorical(months), "temp": 20 * (months == 7) + rng.normal(size=300)})
    model = bd.DirectionalMixture(n_clusters=1, columns=["month", "temp"]).fit(frame)
    assert model.node_kinds_["month"] == "category" and model.parents_["temp"] == ["month"]
    assert set(model.sample(100, 0)["month"]) == {1, 7, 12}
    assert model.impute(pl.DataFrame({"month": [None, 1], "temp": [19.0, 0]}))["month"].to_list() == [7, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kinds": {"humid": (0, 90)}}, "which a bounded column from 0 to 90 cannot hold"),
        ({"kinds": {"humid": (100, 0)}}, "a lower and an upper bound"),
        ({"kinds": {"humid": "category"}}, "more than 100 levels"),
        ({"kinds": "positive"}, "Give a mapping"),
        ({"required_arcs": [("rain", "sky")]}, "a category node cannot have a positive parent"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(options, words):
    with pytest.raises(bd.DataError, match=words):
        mixture(columns=["speed", "rain", "humid", "sky"], **options).fit(FRAME)


@pytest.mark.parametrize(
    ("node", "entry"), [(1, {"masses": [3]}), (3, {"bounds": [100, 0]}), (4, {"levels": ["a", "a", "b"]})]
)
def test_a_damaged_column_is_refused(model, node, entry):
    saved = model.to_dict()
    saved["columns"][node] |= entry
    with pytest.raises(ValueError, match="impossible"):
        bd.DirectionalMixture.from_dict(saved)


def test_a_parent_on_its_rounding_floor_does_not_widen_its_child():
    rng = np.random.default_rng(0)
    x = (rng.random(2000) < 0.01) * 1.0
    frame = pl.DataFrame({"x": x, "y": 10 * x + rng.normal(size=2000)})
    with pytest.warns(bd.DataWarning, match="'x' is 0 in"):
        model = bd.DirectionalMixture(
            n_clusters=1, kinds="gaussian", rounding={"x": 1}, structure={"y": ["x"]}
        ).fit(frame)
    loaded = bd.DirectionalMixture.from_dict(model.to_dict())
    assert model.summary().spreads["y"][0] == pytest.approx(frame["y"].std(), rel=1e-3)
    assert loaded.sample(20_000, 0)["y"].std() == pytest.approx(frame["y"].std(), rel=0.02)


@pytest.mark.filterwarnings("ignore:'x0' is 120 in")
@pytest.mark.parametrize("decimals", [5, 2])
def test_a_tight_angle_is_sampled_as_tightly(decimals):
    rng = np.random.default_rng(0)
    bearing = rng.normal(120, 0.0023, 60).round(decimals)
    model = bd.DirectionalMixture({"x0": "degrees"}, 1).fit(np.column_stack([bearing, rng.normal(size=60)]))
    assert model.summary().spreads["x0"][0] == pytest.approx(bearing.std(), rel=0.01)
    assert model.sample(5000, 0)["x0"].std() == pytest.approx(bearing.std(), rel=0.05)


@pytest.mark.parametrize("n_others", [0, 2])
def test_a_far_cluster_does_not_blur_the_near_ones(n_others):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 1 + n_others))
    values[:, 0] += np.repeat([0, 10, 1e5], 200)
    summary = bd.DirectionalMixture(n_clusters=range(1, 5), n_jobs=1).fit(values).summary()
    assert sorted(summary.means["x0"]) == pytest.approx([0, 10, 1e5], abs=0.3)
    assert summary.spreads["x0"].to_list() == pytest.approx([1, 1, 1], abs=0.15)


@pytest.mark.parametrize("code", [-99999, -54321])
def test_a_common_code_is_pointed_out_and_blurs_nothing(code):
    values = np.random.default_rng(0).normal(np.repeat([0, 10], 300))
    values[::8] = code
    with pytest.warns(bd.DataWarning, match=f"is {code}"):
        model = bd.DirectionalMixture(n_clusters=3, n_jobs=1).fit(values[:, None])
    assert sorted(model.summary().means["x0"]) == pytest.approx([code, 0, 10], abs=0.3)
