"""Forecasts against the dense chain over all variables, closed forms and sampled frequencies."""

import itertools
import math
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize

import bayesdial as bd
from bayesdial.sequences.forecasting import joint, paths, race
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema


def small_model(seed, labels=2, features=3):
    densities = {"feature_density": 0.4, "bridge_density": 0.5, "class_density": 0.5}
    return bd.random_model(features, 3, labels, **densities, random_state=seed)


def one_chain(rates):
    rates = np.array(rates, float)
    schema = Schema((StateEncoding("x", tuple(range(len(rates)))),))
    return bd.CTBN().adopt(SequenceNetwork(schema, (frozenset(),), (rates[None],), (np.eye(len(rates))[:1],)))


class Dense:
    """One chain over all features and labels, written out state by state."""

    def __init__(self, model):
        network = self.network = model.network_
        schema = self.schema = network.schema
        self.states = np.array(list(itertools.product(*map(range, schema.sizes))))
        place = {tuple(state): number for number, state in enumerate(self.states)}
        self.rates, self.first = np.zeros((len(place), len(place))), np.ones(len(place))
        for number, state in enumerate(self.states):
            for node, parents in enumerate(network.graph):
                labels = [parent for parent in parents if parent in schema.label_nodes]
                self.first[number] *= network.tables[node][self.row(state, labels), state[node]]
            for node in schema.feature_nodes:
                for to, rate in enumerate(
                    network.rates[node][self.row(state, network.graph[node]), state[node]]
                ):
                    self.rates[number, place[(*state[:node], to, *state[node + 1 :])]] += rate
        self.generator = self.rates - np.diag(self.rates.sum(1))

    def row(self, state, nodes):
        return np.ravel_multi_index(state[sorted(nodes)], self.schema.shape(nodes)) if nodes else 0

    def has(self, values):
        variables = {variable.name: (node, variable) for node, variable in enumerate(self.schema.variables)}
        found = np.ones(len(self.states), bool)
        for name, value in values.items():
            found &= self.states[:, variables[name][0]] == variables[name][1].values.index(value)
        return found

    def start(self, values):
        weights = self.first * self.has(values)
        return weights / weights.sum()

    def arrived(self, start, target, time):
        stopped = self.generator * ~self.has(target)[:, None]
        return start @ linalg.expm(stopped * time) @ self.has(target)


def some_values(model, seed):
    rng = np.random.default_rng(seed)
    return {
        v.name: v.values[rng.integers(v.size)] for v in model.network_.schema.variables if rng.random() < 0.5
    }


def last_state(model, feature=0):
    variable = model.network_.schema.features[feature]
    return {variable.name: variable.values[-1]}


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(0, 2))
def test_a_forecast_is_the_exponential_of_the_whole_chain(seed, labels):
    model = small_model(seed, labels)
    dense, start = Dense(model), some_values(model, seed)
    later = {t: dense.start(start) @ linalg.expm(dense.generator * t) for t in (2.0, 0.0, 0.1)}
    for _, time, feature, state, probability in model.forecast(start, list(later)).rows():
        assert probability == pytest.approx(later[time] @ dense.has({feature: state}), abs=1e-10)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_time_until_a_target_is_that_of_the_whole_chain(seed):
    model = small_model(seed, 1)
    dense, start = Dense(model), some_values(model, seed)
    target = last_state(model) | last_state(model, 1)
    waiting, arrived = ~dense.has(target), partial(dense.arrived, dense.start(start), target)
    mean = dense.start(start)[waiting] @ linalg.inv(-dense.generator[np.ix_(waiting, waiting)]).sum(1)
    median = 0 if arrived(0) >= 0.5 else optimize.brentq(lambda t: arrived(t) - 0.5, 0, 2 * mean)
    assert model.time_until(start, target, 0.7).row(0)[1:] == pytest.approx(
        (arrived(0.7), mean, median), rel=1e-6
    )


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_the_next_jump_is_a_race(seed):
    model = small_model(seed)
    dense, start = Dense(model), some_values(model, seed)
    waits = dense.start(start) / dense.rates.sum(1)
    table = model.next_jump(start)
    assert table["probability"].sum() == pytest.approx(1)
    for _, feature, to, probability, wait in table.rows():
        there = dense.has({feature: to})
        assert (probability, wait) == pytest.approx(((waits * ~there) @ dense.rates @ there, waits.sum()))


def test_a_running_sequence_goes_on_from_its_end_under_the_belief_so_far():
    model = small_model(3, labels=1)
    X, _ = model.sample(3, 0.5, random_state=0)
    dense, table = Dense(model), model.forecast(X, 0.4)
    (label,) = model.network_.schema.labels
    for sequence, belief in enumerate(model.predict_proba(X)[0]):
        last = X[sequence].frame.row(-1, named=True)
        start = sum(
            p * dense.start(last | {label.name: v}) for p, v in zip(belief, label.values, strict=True)
        )
        later = start @ linalg.expm(dense.generator * 0.4)
        for _, _, feature, state, probability in table.filter(id=sequence).rows():
            assert probability == pytest.approx(later @ dense.has({feature: state}))


def test_a_refined_classifier_mixes_by_its_belief_about_a_running_sequence():
    # The classes differ in the order of their states, which only the refinement can see.
    rng, kinds = np.random.default_rng(0), np.arange(80) % 2
    walks = np.where(kinds[:, None], 1, -1) * np.sin(np.linspace(0, 6.28, 30)) + rng.normal(0, 1, (80, 30))
    table = {"id": np.repeat(range(80), 30), "t": np.tile(range(30), 80), "x": walks.ravel()}
    X, _ = bd.read_sequences(pl.DataFrame(table), id="id", time="t")
    model = bd.CTBNClassifier(structure={"x": ["kind"]}, bins=3, n_jobs=1).fit(
        X, pl.DataFrame({"kind": kinds})
    )
    begun = pl.DataFrame(table).head(5)
    (belief,), (if_finished,) = (model.predict_proba(begun, finished=f) for f in (False, True))
    assert abs(belief[0, 0] - if_finished[0, 0]) > 0.01
    _, labels = model.sample(20_000, 0, random_state=0, start=begun)
    assert labels["kind"].mean() == pytest.approx(belief[0, 1], abs=0.01)
    by_kind = model.forecast([{"x": begun["x"][-1], "kind": kind} for kind in (0, 1)], 1)["probability"]
    mixed = belief[0] @ by_kind.to_numpy().reshape(2, -1)
    assert model.forecast(begun, 1)["probability"].to_list() == pytest.approx(mixed, abs=1e-12)


def test_samples_from_a_start_have_the_forecast_frequencies():
    model = small_model(5)
    start = last_state(model)
    ends = model.sample_table(20_000, 0.3, random_state=0, start=start).filter(t=0.3)
    for _, _, feature, state, probability in model.forecast(start, 0.3).rows():
        assert (ends[feature] == state).mean() == pytest.approx(probability, abs=0.013)


def test_past_the_limit_answers_are_sampled_with_an_honest_error(monkeypatch):
    model = small_model(7)
    start, target = last_state(model, 1), last_state(model)

    def ask():
        jumps = model.next_jump(start).sort("feature", "to")
        return model.forecast(start, [0.5, 0.1]), jumps, model.time_until(start, target, 0.3)

    exact = ask()
    monkeypatch.setattr(joint, "MOST_JOINT_STATES", 1)
    monkeypatch.setattr(race, "MOST_JOINT_STATES", 1)
    for truth, sampled in zip(exact, ask(), strict=True):
        assert "standard_error" not in truth.columns
        assert ((sampled["probability"] - truth["probability"]).abs() / sampled["standard_error"]).max() < 4
        assert sampled["standard_error"].max() <= 0.005
    assert abs(sampled["mean"][0] - truth["mean"][0]) < 4 * sampled["mean_standard_error"][0]
    assert sampled["median"][0] == pytest.approx(truth["median"][0], rel=0.1)
    with pytest.warns(bd.DataWarning, match="no bands"):
        assert model.forecast(start, 1, level=0.9)["lower"].is_null().all()


@pytest.mark.parametrize("limit", [5000, 1])
def test_a_target_that_can_be_missed_has_no_finite_mean(limit, monkeypatch):
    monkeypatch.setattr(joint, "MOST_JOINT_STATES", limit)
    model = one_chain([[0, 3, 1], [0, 0, 0], [0, 0, 0]])
    likely, unlikely = (model.time_until({"x": 0}, {"x": state}).row(0)[1:4] for state in (1, 2))
    assert likely == pytest.approx((0.75, math.inf, math.log(3) / 4), abs=0.02)
    assert unlikely == pytest.approx((0.25, math.inf, math.inf), abs=0.02)
    assert model.time_until({"x": 0}, {"x": [1, 2]}).row(0)[1:3] == pytest.approx((1, 0.25), abs=0.01)


def test_paths_that_are_given_up_are_reported(monkeypatch):
    monkeypatch.setattr(joint, "MOST_JOINT_STATES", 1)
    monkeypatch.setattr(paths, "_MOST_JUMPS", 100_000)
    with pytest.warns(bd.DataWarning, match="had not reached"):
        table = one_chain([[0, 1, 1e-9], [1, 0, 0], [0, 0, 0]]).time_until({"x": 0}, {"x": 2})
    assert table.select("mean", "median").row(0) == (None, None)


def test_equal_rates_along_a_one_way_chain():
    model = one_chain(2 * np.eye(4, k=1))
    poisson = [math.exp(-3) * 3**k / math.factorial(k) for k in range(3)]
    assert model.forecast({"x": 0}, 1.5)["probability"].to_list()[:3] == pytest.approx(poisson)
    assert model.time_until({"x": 0}, {"x": 3}).row(0)[1:] == pytest.approx((1, 1.5, 2.674060 / 2))
    assert model.next_jump({"x": 3}).row(0) == (0, None, None, 0, math.inf)


def test_rates_that_lie_far_apart():
    model = one_chain([[0, 1e3, 0], [1e3, 0, 2e-7], [0, 0, 0]])
    assert model.forecast({"x": 0}, 1e7)["probability"][2] == pytest.approx(1 - math.exp(-1))
    assert model.time_until({"x": 0}, {"x": 2}).row(0)[2:] == pytest.approx(
        (1e7, 1e7 * math.log(2)), rel=1e-5
    )


def test_a_long_chain_takes_sparse_steps():
    model = one_chain(np.eye(900, k=1))
    assert model.forecast({"x": 0}, 4)["probability"][3] == pytest.approx(math.exp(-4) * 4**3 / 6)
    assert model.time_until({"x": 897}, {"x": 899})["median"][0] == pytest.approx(1.678347)


def test_an_unseen_last_state_is_reported():
    X, _ = bd.read_sequences(pl.DataFrame({"id": "a", "t": [0, 1], "x": [0, 9]}), id="id", time="t")
    with pytest.warns(bd.DataWarning, match="9 in 'x'"):
        assert one_chain([[0, 1], [1, 0]]).forecast(X, 0)["probability"].to_list() == [1, 0]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.forecast({"y": 0}, 1), "'y', which is not in the model"),
        (lambda model: model.forecast({"x": 5}, 1), "state 5 of 'x'"),
        (lambda model: model.forecast({}, [-1]), "times is"),
        (lambda model: model.forecast({}, []), "times is"),
        (lambda model: model.forecast({}, 1, level=95), "level is 95"),
        (lambda model: model.time_until({}, "x"), "target is"),
        (lambda model: model.time_until({}, {"x": 1}, math.nan), "within is"),
        (lambda model: model.sample(0, start={}), "Cannot sample 0"),
    ],
)
def test_a_bad_question_is_refused(ask, message):
    with pytest.raises(bd.DataError, match=message):
        ask(one_chain([[0, 1], [1, 0]]))
