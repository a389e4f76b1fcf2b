from collections import Counter

import numpy as np
import pytest

import bayesdial as bd
from bayesdial.sequences.model.random_graphs import Densities, paper_graph


def graphs(features, labels, densities, count):
    schema = bd.random_model(features, 2, labels, random_state=0).network_.schema
    rng = np.random.default_rng(0)
    return [paper_graph(schema, densities, 3, rng) for _ in range(count)]


def test_the_default_draws_what_the_first_release_drew():
    model = bd.random_model(5, 2, 3, bridge_density=0.5, feature_density=0.5, random_state=7)
    assert model.parents_ == {
        "X1": ["X4", "X5", "C2"],
        "X2": ["X3", "X5", "C1"],
        "X3": ["X5", "C1", "C3"],
        "X4": ["X1", "X3", "C3"],
        "X5": ["X1", "X2", "C1"],
        "C1": [],
        "C2": [],
        "C3": [],
    }
    assert model.sample_table(3, 2.0, 7)["t"].sum() == pytest.approx(51.86325311354391, rel=1e-12)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(0, ["X1", "X3", "X4"]), (2, ["X1", "C1", "C2"]), (4, ["C1", "C2", "C3", "C4"])],
)
def test_every_bridge_arc_stays_and_the_first_features_fill_the_rest(labels, expected):
    model = bd.random_model(6, 2, labels, bridge_density=1, feature_density=1, recipe="paper")
    assert model.parents_["X2"] == expected


def test_labels_take_arcs_in_both_directions_and_no_cycle():
    counts = Counter(graph[1:] for graph in graphs(1, 2, Densities(0.5, 0.5, 0), 2000))
    none = frozenset()
    expected = {(none, frozenset({1})): 0.5, (frozenset({2}), none): 0.25, (none, none): 0.25}
    assert {key: count / 2000 for key, count in counts.items()} == pytest.approx(expected, abs=0.035)


def test_the_bridge_has_the_odds_of_drawing_again_until_it_has_an_arc():
    drawn = graphs(2, 1, Densities(0, 0.4, 0), 2000)
    counts = Counter((len(graph[0]), len(graph[1])) for graph in drawn)
    expected = {(1, 0): 0.24 / 0.64, (0, 1): 0.24 / 0.64, (1, 1): 0.16 / 0.64}
    assert {key: count / 2000 for key, count in counts.items()} == pytest.approx(expected, abs=0.035)


def test_a_bridge_of_no_density_gets_one_arc():
    assert {sum(map(len, graph)) for graph in graphs(4, 3, Densities(0, 0, 0), 20)} == {1}


def test_the_command_takes_the_recipe(cli, tmp_path):
    flags = ["--features", 2, "--labels", 4, "--bridge-density", 1, "-n", 1]
    assert cli("simulate", *flags, "--recipe", "paper", "--save-model", tmp_path / "m.json").status == 0
    assert bd.load(tmp_path / "m.json").parents_["X1"] == ["C1", "C2", "C3", "C4"]
    outcome = cli("simulate", "--recipe", "java")
    assert outcome.status == 2 and "capped, paper" in outcome.err
