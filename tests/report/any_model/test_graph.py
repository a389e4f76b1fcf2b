"""Exports of a model's graph and parameters."""

import re
from functools import partial

import networkx as nx
import polars as pl
import pytest
from pytest import approx
from sklearn.cluster import KMeans

import bayesdial as bd
from bayesdial import report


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


@pytest.mark.parametrize("stranger", [None, bd.DirectionalMixture(), KMeans(1).fit([[0.0], [1.0]])])
def test_only_a_fitted_model_of_ours_is_shown(stranger, tmp_path):
    for show in (report.plot_graph, report.plot_bic, partial(report.write_report, path=tmp_path / "r.html")):
        with pytest.raises(bd.DataError, match=f"This {type(stranger).__name__} is not a fitted model"):
            show(stranger)


def test_a_users_subclass_is_shown_as_its_base(machine):
    class Own(bd.CTBN): ...

    graph = report.to_networkx(Own(structure={"X1": ["X2"]}).fit(machine.X))
    assert list(graph.edges) == [("X2", "X1")]
