"""Arc strengths, the layout, the drawn graph and its export."""

import re
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from pytest import approx

import bayesdial as bd
from bayesdial import report
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.graph.drawing import Drawing
from bayesdial.report.graph.layout import along, lay_out


def test_networkx_has_the_kinds_the_subgraphs_and_the_cycle(machine):
    graph = report.to_networkx(machine.model)
    assert dict(graph.nodes(data="kind")) == {
        n: "label" if "C" in n else "feature" for n in machine.model.parents_
    }
    assert {(a, b): (d["subgraph"], d["on_cycle"]) for a, b, d in graph.edges(data=True)} == {
        ("C1", "C2"): ("class", False),
        ("C1", "X1"): ("bridge", False),
        ("C2", "X3"): ("bridge", False),
        ("X1", "X2"): ("feature", True),
        ("X2", "X1"): ("feature", True),
        ("X2", "X3"): ("feature", False),
    }


def test_a_gain_is_the_likelihood_lost_by_fitting_without_the_arc(machine):
    graph, whole = report.to_networkx(machine.model), machine.model.score_samples(machine.X, machine.y).mean()
    assert graph.graph == {"strength_measure": "log-likelihood gain"}
    for parent, child, strength in graph.edges(data="strength"):
        parents = machine.model.parents_
        parents[child].remove(parent)
        without = bd.CTBNClassifier("hc-bic", structure=parents, estimate="ml").fit(machine.X, machine.y)
        assert strength == approx(whole - without.score_samples(machine.X, machine.y).mean(), abs=1e-6)


def test_an_effect_size_is_in_units_of_the_childs_noise(weather):
    graph = report.to_networkx(weather.model)
    # dew = temp + noise, with standard deviations 2 and 1; the hour does not depend on temp.
    assert graph["temp"]["dew"]["strength"] == approx(2, rel=0.12)
    assert graph["temp"]["hour"]["strength"] < 0.4
    assert dict(graph.nodes(data="kind")) == weather.model.node_kinds_


def test_bootstrap_shares_replace_the_gains(machine):
    arcs = [(parent, child) for child, parents in machine.model.parents_.items() for parent in parents]
    rows = [(*arc, place / 10) for place, arc in enumerate([*arcs, ("C1", "X3")])]
    shares = pl.DataFrame(rows, ["parent", "child", "strength"], orient="row")
    graph = report.to_networkx(machine.model, strength=shares)
    assert graph.graph == {"strength_measure": "bootstrap share"}
    assert set(graph.edges(data="strength")) == set(rows[:-1])
    widths = {a.arc[:2]: a.width for a in Drawing.of(Diagram.of(machine.model, shares)).arrows if a.arc}
    assert sorted(widths, key=widths.get) == arcs
    with pytest.raises(bd.DataError, match="no share"):
        report.plot_graph(machine.model, strength=shares[1:])


def test_a_model_with_no_counts_claims_no_strengths(machine):
    graph = report.to_networkx(machine.source)
    assert graph.graph == {} and not nx.get_edge_attributes(graph, "strength")


@given(st.integers(1, 14), st.integers(0, 3), st.floats(0, 0.6), st.integers(0, 99))
def test_no_box_is_covered_and_arcs_join_their_own_boxes(features, labels, density, seed):
    model = bd.random_model(
        features, 2, labels, feature_density=density, bridge_density=density, random_state=seed
    )
    boxes, routes = lay_out(Diagram.of(model))
    assert len(routes) == sum(map(len, model.parents_.values()))
    for a, b in combinations(boxes.values(), 2):
        assert abs(a.x - b.x) > (a.width + b.width) / 2 or abs(a.y - b.y) > (a.height + b.height) / 2
    for arc, curve in routes.items():
        assert boxes[arc.parent].holds(curve[0], 3) and boxes[arc.child].holds(curve[3], 3)
        assert not any(box.holds(along(curve, np.linspace(0, 1, 200)), -0.5).any() for box in boxes.values())


@pytest.mark.parametrize("inches", [(2, 2), (12, 7)])
def test_names_fit_their_boxes_on_axes_of_any_size(machine, inches):
    figure = Figure(inches)
    ax = figure.subplots()
    assert report.plot_graph(machine.model, ax=ax) is figure
    figure.draw_without_rendering()
    boxes = [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    for box, name in list(zip(boxes, ax.texts, strict=False))[:5]:
        assert 0.2 < name.get_window_extent().width / box.get_window_extent().width < 1


def test_graphml_and_dot_keep_awkward_names(awkward, tmp_path):
    report.write_graph(awkward.model, tmp_path / "graph.graphml")
    read = nx.read_graphml(tmp_path / "graph.graphml")
    parents = {child: set(own) for child, own in awkward.model.parents_.items()}
    assert {child: set(read.predecessors(child)) for child in read} == parents

    report.write_graph(awkward.model, tmp_path / "graph.dot")
    dot, quoted = (tmp_path / "graph.dot").read_text("utf-8"), r'"((?:[^"\\]|\\.)*)"'
    labels = [re.sub(r"\\(.)", r"\1", found) for found in re.findall(f"label={quoted}", dot)]
    assert [label.replace("&amp;", "&") for label in labels] == awkward.names
    assert len(re.findall(f"{quoted} -> {quoted}", dot)) == 6
    # Outside quotes there is only DOT's own syntax.
    assert re.fullmatch(r"[a-z_0-9\s{}\[\]=,;.>-]+", re.sub(quoted, "", dot))


def test_bad_requests_are_refused(machine, weather, tmp_path):
    with pytest.raises(bd.DataError, match="graphml"):
        report.write_graph(machine.model, tmp_path / "graph.png")
    with pytest.raises(bd.DataError, match="not a fitted model"):
        report.to_dot(bd.CTBN())
    with pytest.raises(bd.DataError, match="Give a DirectionalMixture"):
        report.plot_bic(machine.model)
    with pytest.raises(bd.DataError, match="Give a CTBNClassifier"):
        report.plot_rates(weather.model, "temp")
    assert not list(tmp_path.iterdir())


def test_parameters_hold_every_rate_and_probability(machine):
    table = machine.model.parameters()
    assert table.columns == ["variable", "parameter", "given", "state", "to", "value"]
    rates = {(f"X2={a}; C1={c}", str(i), str(j), q) for a, c, i, j, q in machine.model.rates("X1").rows()}
    assert set(table.filter(variable="X1", parameter="rate")[:, 2:].rows()) == rates
    totals = table.filter(pl.col("parameter") != "rate").group_by("variable", "given").agg(pl.sum("value"))
    assert totals["value"].to_list() == approx([1] * 8)
    share = table.filter(variable="C1", state="1")["value"].item()
    assert share == approx(machine.y["C1"].mean())


def test_an_evaluation_is_one_long_table(evaluation):
    table = report.evaluation_table(evaluation)
    assert not table.drop("value").is_duplicated().any()
    own, right = (
        table.filter(learner="hc-bic"),
        evaluation.predictions["hc-bic"]["C2"] == evaluation.truth["C2"],
    )
    assert own.filter(label="C2")["metric", "value"].rows() == [("accuracy", approx(right.mean()))]
    assert own.filter(metric="macro_f1")["fold"].to_list() == [None, 0, 1]
