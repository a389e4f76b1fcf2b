import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.sequences.learning import problem
from bayesdial.sequences.learning.names import PAPER_LEARNERS

GRAPH = {"X1": ["C1"], "X2": ["X1", "C2"], "X3": ["X2"], "X4": ["X5"], "X5": ["X4"], "X6": [], "C2": ["C1"]}
EVERY_LEARNER = [*PAPER_LEARNERS, "auto", "hiton", "hc-aic", "hybrid-2", "hc-bic:restarts=2", "hc-cll-bic"]


@pytest.fixture(scope="module")
def data():
    return bd.random_model(6, 3, 2, structure=GRAPH, random_state=1).sample(500, 20, random_state=0)


def feature_parents(model):
    return {name: model.parents_[name] for name in model.features_}


@pytest.mark.parametrize(
    "learner", [name for name in EVERY_LEARNER if name not in ("mb-ctpc", "hc-aic", "hc-cll-bic")]
)
def test_a_clear_graph_with_a_cycle_is_recovered(data, learner):
    model = bd.CTBNClassifier(learner).fit(*data)
    assert feature_parents(model) == {name: GRAPH[name] for name in model.features_}
    assert model.parents_["C1"] + model.parents_["C2"] in (["C1"], ["C2"])


@pytest.mark.parametrize("learner", ["auto", "hc-bde", "tabu-bic", "ctpc", "hybrid-0", "hiton"])
def test_a_network_without_labels_is_recovered(learner):
    graph = {"X1": ["X3"], "X2": ["X1"], "X3": ["X2"], "X4": []}
    X = bd.random_model(4, 3, 0, structure=graph, random_state=0).sample(300, random_state=0)
    assert bd.CTBN(learner).fit(X).parents_ == graph


@pytest.mark.parametrize("learner", ["mb-ctpc", "hc-cll"])
def test_learners_that_need_labels_say_so(data, learner):
    with pytest.raises(bd.DataError, match="labels"):
        bd.CTBN(learner).fit(data[0])


@pytest.mark.parametrize("learner", EVERY_LEARNER)
def test_arcs_and_caps_bind_every_learner(data, learner):
    required, forbidden = [("X6", "X3"), ("C2", "C1")], [("C1", "X1"), ("X5", "X4")]
    model = bd.CTBNClassifier(learner, required_arcs=required, forbidden_arcs=forbidden, max_parents=1).fit(
        *data
    )
    arcs = {(parent, child) for child, parents in model.parents_.items() for parent in parents}
    assert arcs >= set(required) and not arcs & set(forbidden)
    assert max(map(len, model.parents_.values())) == 1


def test_restricted_families(data):
    naive = bd.CTBNClassifier("hc-bic", "naive").fit(*data).parents_
    assert naive == {f"X{n}": ["C1", "C2"] for n in range(1, 7)} | {"C1": [], "C2": []}
    plain = bd.CTBNClassifier("hc-bic", max_feature_parents=0, label_arcs=False).fit(*data).parents_
    assert plain["X1"] == ["C1"] and plain["C1"] == plain["C2"] == []
    assert not any(parent.startswith("X") for parents in plain.values() for parent in parents)


def test_a_family_past_the_size_limit_is_trimmed_with_a_warning_or_refused(data, monkeypatch):
    monkeypatch.setattr(problem, "LARGEST_FAMILY", 27)
    with pytest.warns(bd.DataWarning, match="too many for one table"):
        assert len(bd.CTBNClassifier("ctpc").fit(*data).parents_["X2"]) == 1
    X, y = bd.random_model(2, 2, 30, random_state=0).sample(300, 1, 0)
    with pytest.raises(bd.DataError, match="the limit is 16,777,216"):
        bd.CTBNClassifier("hc-bic", "naive").fit(X, y)


def test_conditional_score_keeps_what_predicts_and_nothing_else(data):
    found = feature_parents(bd.CTBNClassifier("hc-cll-bic").fit(*data))
    assert "C1" in found["X1"] and "C2" in found["X2"]
    assert found["X4"] == found["X5"] == found["X6"] == []


def test_a_cap_on_components_cuts_the_weak_link():
    graph = {"X1": ["C1", "C2"], "X2": ["C3", "C4"], "X3": ["C2", "C3"]}
    truth = bd.random_model(3, 3, 4, structure=graph, random_state=0)
    for table in truth.network_.tables[3:]:
        table[:] = 0.5
    weak = truth.network_.rates[2]
    weak[:] = 0.5 * weak + 0.5 * weak.mean(0)
    X, y = truth.sample(1500, 20, 0)
    assert bd.CTBNClassifier("mb-ctpc").fit(X, y).components_ == [["C1", "C2", "C3", "C4"]]
    capped = bd.CTBNClassifier("mb-ctpc", max_component=2).fit(X, y)
    assert capped.components_ == [["C1", "C2"], ["C3", "C4"]]
    assert capped.parents_["X1"] == ["C1", "C2"] and len(capped.parents_["X3"]) == 1


def test_arc_strength_tells_sure_arcs_from_chance_ones(data):
    model = bd.CTBNClassifier("hc-bic").fit(*data)
    strengths = model.arc_strength(*data, n_samples=5, groups=np.arange(500) // 2)
    among_features = strengths.filter(pl.col("child").str.starts_with("X"))
    assert among_features["in_model"].all() and among_features["strength"].to_list() == [1.0] * 6
    small = data[0][:12], data[1][:12]
    shaky = bd.CTBNClassifier("hc-aic").fit(*small).arc_strength(*small, n_samples=10)
    assert shaky["strength"].is_between(0.05, 0.95).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "hc"}, "no learner 'hc'"),
        ({"learner": "ctpc:speed=3"}, "no setting 'speed'"),
        ({"learner": bd.CTPC(level=2)}, "significance level"),
        ({"learner": bd.HillClimbing("mdl")}, "no criterion"),
        ({"structure": {"C1": ["X1"]}}, "feature as a parent"),
        ({"structure": {"C1": ["C2"], "C2": ["C1"]}}, "cycle"),
        ({"structure": {"X1": ["X2"]}, "forbidden_arcs": [("X2", "X1")]}, "forbidden"),
        ({"required_arcs": [("X1", "C1")]}, "cannot have a feature"),
        ({"required_arcs": iter([("X1", "X2")])}, "only once"),
        ({"structure": {"X1": ["C1", "C2"]}, "max_component": 1}, "max_component"),
        ({"alpha": 0}, "positive"),
        ({"bins": {"X1": 1}}, "from 2"),
        ({"angles": {"wind": "degrees"}}, "not a feature"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_name_the_cause(data, settings, message):
    with pytest.raises(bd.DataError, match=message):
        bd.CTBNClassifier(**{"learner": "hc-bic"} | settings).fit(*data)


def test_arc_strength_does_not_invent_arcs_for_the_shrinkage_score():
    X, y = bd.random_model(4, 4, 1, structure={"X1": ["C1"]}, random_state=0).sample(500, 5, 0)
    strengths = bd.CTBNClassifier("hc-shrinkage").fit(X, y).arc_strength(X, y, 10)
    assert strengths.filter(pl.col("strength") > 0.5).select("parent", "child").rows() == [("C1", "X1")]
