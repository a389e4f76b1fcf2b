"""`RegimeModel`, against a plain forward pass with SciPy's densities, and the elk's reference result."""

import datetime as dt
import json
import pickle
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import linalg, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, GroupKFold

import bayesdial as bd
from bayesdial.chains.hidden import HiddenChain
from bayesdial.directional.learning.em import maximise
from bayesdial.directional.regimes import source
from bayesdial.directional.regimes.fitted import FittedRegimes
from bayesdial.directional.regimes.source import RowsInTracks

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")
SAVED = Path(__file__).parents[2] / "saved_models" / "regimes-format-2.json"
EXITS = np.array([0.1, 0.25])


def simulated(n_rows=150, n_tracks=4, seed=0):
    """Two regimes seen at uneven times, and the true ones."""
    rng, tracks = np.random.default_rng(seed), []
    for track in range(n_tracks):
        times, stays = rng.exponential(1, n_rows).cumsum(), rng.exponential(np.tile(1 / EXITS, n_rows))
        regime = np.searchsorted(stays.cumsum(), times) % 2
        columns = {"x": rng.normal(2.5 * regime), "turn": rng.vonmises(2 * regime, 2), "truth": regime}
        tracks.append(pl.DataFrame({"who": f"animal {track}", "at": times, **columns}))
    table = pl.concat(tracks)
    return table.drop("truth"), table["truth"].to_numpy()


def two_regimes(**settings):
    usual = {"id": "who", "time": "at", "family": "independent", "n_init": 1, "n_jobs": 1, "n_regimes": 2}
    return bd.RegimeModel({"turn": "radians"}, **usual | settings)


@pytest.fixture(scope="module")
def tracks():
    return simulated()[0]


@pytest.fixture(scope="module")
def model(tracks):
    return two_regimes().fit(tracks)


def moved(model, time):
    return linalg.expm((model.rates_ - np.diag(model.rates_.sum(axis=1))) * time)


def plain_filter(model, track):
    """Each row's log density and filtered probabilities, from the table of parameters."""
    own = [model.parameters().filter(regime=k).drop_nulls("column")["value"] for k in range(2)]
    mean, deviation, direction, kappa = np.transpose(own)
    belief, before, logs, beliefs = model.initial_, track["at"][0], [], []
    for at, x, turn in track.select("at", "x", "turn").rows():
        joint = belief @ moved(model, at - before)
        joint = joint if x is None else joint * stats.norm.pdf(x, mean, deviation)
        joint = joint if turn is None else joint * stats.vonmises.pdf(turn, kappa, direction)
        belief, before = joint / joint.sum(), at
        logs.append(np.log(joint.sum()))
        beliefs.append(belief)
    return np.array(logs), np.array(beliefs)


def test_the_number_the_path_and_the_rates_are_recovered():
    tracks, truth = simulated(400)
    model = two_regimes(n_regimes=range(1, 4)).fit(tracks)
    assert model.n_regimes_ == 2 and model.n_parameters_ == 2 * 4 + 1 + 2
    assert adjusted_rand_score(truth, model.predict(tracks)) > 0.9
    assert (model.labels_ == model.predict(tracks)).all()
    assert model.rates()["rate"].to_numpy() == pytest.approx(EXITS, rel=0.25)
    assert model.stays()["mean"].to_numpy() == pytest.approx(1 / EXITS, rel=0.25)
    assert model.bic(tracks) == pytest.approx(model.bic_by_k_[2], abs=1)


@pytest.mark.parametrize("settings", [{"criterion": "icl"}, {"criterion": "held-out"}, {"cluster_on": ["x"]}])
def test_the_mixtures_other_ways_to_choose(tracks, settings):
    with pytest.warns(bd.DataWarning, match="number of regimes, 2, is the largest"):
        model = two_regimes(n_regimes=[1, 2], **settings).fit(tracks)
    assert model.stays()["mean"].to_numpy() == pytest.approx(1 / EXITS, rel=0.5)


def test_scores_filter_and_forecast_equal_a_plain_pass_with_gaps(model, tracks):
    row = pl.int_range(pl.len())
    track = tracks.head(30).with_columns(pl.when(row % 3 > 0).then("x"), pl.when(row % 4 > 0).then("turn"))
    logs, beliefs = plain_filter(model, track)
    assert model.score_samples(track) == pytest.approx(logs, abs=1e-6)
    assert model.predict_proba(track, smooth=False) == pytest.approx(beliefs, abs=1e-6)
    assert model.predict_proba(track)[-1] == pytest.approx(beliefs[-1], abs=1e-6)
    forecast = model.forecast(pl.concat([track, tracks.tail(5)]), [0, 6]).filter(id="animal 0")
    assert forecast["time", "regime"].rows() == [(0, 0), (0, 1), (6, 0), (6, 1)]
    expected = [*beliefs[-1], *beliefs[-1] @ moved(model, 6)]
    assert forecast["probability"].to_list() == pytest.approx(expected, abs=1e-6)


def test_with_very_high_rates_it_scores_as_the_mixture(model, tracks):
    fast = replace(model.fitted_, chain=HiddenChain.with_shares(model.weights_, 1e-9))
    assert fast.score_samples(tracks) == pytest.approx(model.mixture_.score_samples(tracks), abs=1e-9)
    assert fast.predict_proba(tracks) == pytest.approx(model.mixture_.predict_proba(tracks), abs=1e-9)


def rows_of(model, table):
    read, encoding = model.fitted_.read(table), model.fitted_.mixture.encoding
    return RowsInTracks(encoding.encode(read.values), encoding.layout, read.tracks.timeline)


def test_em_never_lowers_the_likelihood(model):
    table = simulated(seed=1)[0].with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.col("x") / 2))
    rows, network, totals = rows_of(model, table), model.fitted_.mixture.network, []
    for _ in range(25):
        expectation = rows.expect(network)
        totals.append(expectation.log_likelihood)
        network = maximise(network, expectation)
    assert all(later >= earlier - 1e-6 for earlier, later in pairwise(totals))
    assert totals[-1] > totals[0] + 10


def test_the_e_step_adds_up_over_tracks(model, tracks):
    network = replace(model.fitted_.mixture.network, chain=model.fitted_.chain)
    whole, first, rest = (rows_of(model, own).expect(network) for own in (tracks, tracks[:150], tracks[150:]))
    assert (first + rest).log_likelihood == pytest.approx(whole.log_likelihood)
    assert (first + rest).sums.moments == pytest.approx(whole.sums.moments)
    assert (first + rest).best_chain.rates == pytest.approx(whole.best_chain.rates)


def test_a_table_larger_than_the_sample_gives_the_same_for_any_threads(model, tracks, monkeypatch):
    monkeypatch.setattr(source, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(source, "_STRETCHES_IN_A_SAMPLE", 6)
    monkeypatch.setattr("bayesdial.chains.hidden._ROWS_A_BATCH", 100)
    one, three = (two_regimes(n_jobs=jobs).fit(tracks) for jobs in (1, 3))
    assert one.parameters().equals(three.parameters())
    assert one.score(tracks) == pytest.approx(model.score(tracks), abs=1e-3)


def test_results_keep_the_order_of_the_table(model, tracks):
    mixed = tracks.with_row_index().sort("at")
    assert model.score_samples(mixed) == pytest.approx(model.score_samples(tracks)[mixed["index"]])
    with pytest.warns(bd.DataWarning, match="row 2: time runs backwards"):
        assert (model.predict(tracks.reverse()) == model.predict(tracks)[::-1]).all()


def test_dates_give_rates_in_their_unit(model, tracks, tmp_path):
    start = pl.lit(dt.datetime(2024, 3, 1))
    dated = tracks.with_columns(at=start + pl.duration(microseconds=pl.col("at") * 3.6e9))
    dated.write_csv(tmp_path / "dated.csv")
    fitted = two_regimes(time_unit="days").fit(tmp_path / "dated.csv")
    assert fitted.time_unit_ == "days" and fitted.rates_ == pytest.approx(24 * model.rates_, rel=1e-4)
    assert fitted.score(dated.to_pandas().set_index(["who", "at"])) == pytest.approx(model.score(tracks))
    with pytest.raises(bd.DataError, match="holds dates, where plain numbers"):
        model.predict(dated)


def test_with_no_time_rows_are_one_unit_apart(tracks):
    numbered = tracks.with_columns(at=pl.int_range(pl.len()) * 0.5)
    plain = two_regimes(time=None).fit(tracks.drop("at"))
    assert 2 * plain.rates_ == pytest.approx(two_regimes().fit(numbered).rates_)


def test_positions_name_the_columns_of_an_array(model, tracks):
    array = tracks.with_columns(pl.col("who").rank("dense")).to_numpy()
    fitted = bd.RegimeModel({3: "radians"}, 2, id=0, time=1, family="independent", n_init=1).fit(array)
    assert fitted.score(array) == pytest.approx(model.score(tracks))


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        ({}, {"id": None}, "comes twice in one track, and time also runs backwards.*--id"),
        ({"who": pl.int_range(pl.len())}, {}, "No track .* has rows at two times"),
        ({"at": pl.when(pl.col("at") != 5).then("at")}, {}, "row 6: the time 'at' is empty"),
        ({}, {"id": "at"}, "both the id and the time"),
        ({}, {"n_regimes": 51}, "at most 50"),
        ({}, {"time_unit": "moons"}, "time_unit is 'moons'"),
    ],
)
def test_bad_tracks_are_refused(tracks, change, settings, words):
    table = tracks.with_columns(at=pl.int_range(pl.len()) % 150).with_columns(**change)
    with pytest.raises(bd.DataError, match=words):
        two_regimes(**settings).fit(table)


def test_what_may_mislead_is_questioned(model, tracks):
    with pytest.warns(bd.DataWarning) as caught:
        two_regimes(id=None, time=None, columns=["x"]).fit(tracks.rename({"who": "ID", "at": "time"}))
        model.predict(tracks.with_columns(pl.col("at").floor()))
        two_regimes().fit(tracks.with_columns(pl.col("x", "turn").shuffle(0), at=pl.int_range(pl.len())))
    said = " ".join(str(warning.message) for warning in caught)
    for words in ("If 'time' holds", "If 'ID' tells", "share one regime", "shorter than the typical step"):
        assert words in said


def test_one_track_does_not_settle_how_others_start(tracks):
    model = two_regimes().fit(tracks.head(150))
    assert (model.initial_ >= model.weights_ / 2).all()


def test_samples_follow_the_model(model):
    drawn = model.sample(random_state=1, n_tracks=4000, times=[0, 3], labelled=True)
    assert drawn.columns == ["who", "at", "x", "turn", "regime"]
    first, second = drawn["regime"].to_numpy().reshape(-1, 2).T
    shares = np.bincount(2 * first + second).reshape(2, 2) / 4000
    assert shares == pytest.approx(model.initial_[:, None] * moved(model, 3), abs=0.025)
    means = drawn.group_by("regime").agg(pl.col("x").mean()).sort("regime")["x"].to_list()
    assert means == pytest.approx(model.summary().means["x"].to_list(), abs=0.1)
    assert model.sample(0).height == 0


def test_the_labelled_table_reads_as_sequences(model, tracks):
    labelled = model.label(tracks)
    sequences, _ = bd.read_sequences(labelled, id="who", time="at", features=["regime"])
    assert len(sequences) == 4 and labelled.drop("regime").equals(tracks)
    with pytest.warns(bd.DataWarning, match="kept as 'regime_before'"):
        assert model.label(tracks.with_columns(regime=9)).drop("regime_before").equals(labelled)


def test_every_kind_of_column_with_gaps():
    (table, truth), rng = simulated(200), np.random.default_rng(0)
    table = table.with_columns(
        rain=rng.gamma(2, 1 + truth) * (rng.random(800) < 0.3 + 0.5 * truth),
        humid=100 * rng.beta(2 + 4 * truth, 3),
        sky=np.where(rng.random(800) < 0.2 + 0.6 * truth, "grey", "blue"),
    )
    table = table.with_columns(pl.when(pl.lit(rng.random(800) > 0.05)).then(n) for n in table.columns[2:])
    kinds = {"rain": "positive", "humid": (0, 100), "sky": "category"}
    model = two_regimes(family="auto", kinds=kinds, max_parents=0).fit(table)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert model.sample(300, 0).select(pl.col("rain").min(), pl.col("sky").n_unique()).row(0) == (0, 2)


def test_scikit_learn_conventions(model, tracks):
    with pytest.raises(NotFittedError):
        clone(model).predict(tracks)
    assert pickle.loads(pickle.dumps(model)).score(tracks) == model.score(tracks)
    search = GridSearchCV(clone(model), {"n_regimes": [1, 2]}, cv=GroupKFold(2), error_score="raise")
    assert search.fit(tracks.to_pandas(), groups=tracks["who"]).best_params_ == {"n_regimes": 2}


def test_a_saved_model_is_the_same(model, tracks, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params() and str(loaded.summary()) == str(model.summary())
    assert (loaded.predict_proba(tracks) == model.predict_proba(tracks)).all()


def test_the_saved_file_scores_as_its_numbers_say(tracks):
    model = bd.load(SAVED)
    assert model.score_samples(tracks.head(9)) == pytest.approx(plain_filter(model, tracks.head(9))[0])


@pytest.mark.parametrize(
    ("part", "entry", "value"),
    [
        ("chain", "initial", [0.5, 0.9]),
        ("chain", "rates", [[0, -1], [1, 0]]),
        ("tracks", "typical_step", None),
    ],
)
def test_an_impossible_file_is_refused(part, entry, value):
    data = json.loads(SAVED.read_text(encoding="utf-8"))["model"]
    data[part][entry] = value
    with pytest.raises(ValueError):
        FittedRegimes.from_dict(data)


def test_the_elk_give_the_reference_result(shared):
    elk = shared / "data/elk/elk.csv"
    settings = {"id": "ID", "time": "t", "columns": ["step"], "kinds": {"step": "positive"}, "max_parents": 0}
    model = bd.RegimeModel({"angle": "radians"}, 2, **settings).fit(elk)
    assert -1893.5 <= model.score_samples(elk).sum() <= -1892.97
    assert model.summary().means["step"].to_list() == pytest.approx([0.374, 3.248], rel=0.03)
    assert model.rates()["rate"].to_list() == pytest.approx([0.1044, 0.2363], rel=0.1)


@pytest.mark.parametrize("zone", [None, "Europe/Madrid"])
def test_a_model_of_dates_draws_dates(tracks, tmp_path, zone):
    start = dt.datetime(2024, 3, 31, 1)
    step = pl.int_range(pl.len()).over("who")
    hours = pl.duration(hours=(step + 2 * (step > 0)).cast(pl.Int64))
    two_regimes(time_zone=zone).fit(tracks.with_columns(at=start + hours)).save(tmp_path / "model.json")
    model = bd.load(tmp_path / "model.json")
    drawn = model.sample(3, n_tracks=2)
    # That night Madrid's clocks went from 2 to 3.
    expected = [start.replace(hour=hour) for hour in ([1, 3, 4] if zone else [1, 2, 3])]
    assert drawn["at"].dt.replace_time_zone(None).to_list() == expected * 2
    assert model.score(drawn) == pytest.approx(model.score(drawn.with_columns(at=pl.Series([0, 1, 2] * 2))))
    with pytest.raises(bd.DataError, match="past the year 9999"):
        model.sample(times=[0, 1e9])


def test_times_in_another_unit_are_questioned(model, tracks):
    with pytest.warns(bd.DataWarning, match="If the times are in another unit"):
        model.predict(tracks.with_columns(pl.col("at") * 60))


@pytest.mark.parametrize("figure", ["score", "bic", "aic"])
def test_a_row_that_alone_decides_a_score_is_named(model, tracks, figure):
    getattr(model, figure)(tracks)
    with pytest.warns(bd.DataWarning, match="Row 7 .* alone decides"):
        getattr(model, figure)(tracks.with_columns(tracks["x"].clone().scatter(7, 60.0)))
