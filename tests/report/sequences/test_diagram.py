"""The strengths of a sequence model's arcs."""

import networkx as nx
import polars as pl
import pytest
from pytest import approx
from sklearn.base import clone

import bayesdial as bd
from bayesdial import report
from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.graph.drawing import Drawing


def test_a_gain_is_the_likelihood_lost_by_fitting_without_the_arc(machine):
    graph, whole = report.to_networkx(machine.model), machine.model.score_samples(machine.X, machine.y).mean()
    assert graph.graph == {"strength_measure": "log-likelihood gain"}
    for parent, child, strength in graph.edges(data="strength"):
        parents = machine.model.parents_
        parents[child].remove(parent)
        without = bd.CTBNClassifier("hc-bic", structure=parents, estimate="ml").fit(machine.X, machine.y)
        assert strength == approx(whole - without.score_samples(machine.X, machine.y).mean(), abs=1e-6)


def test_bootstrap_shares_replace_the_gains(machine):
    arcs = [(parent, child) for child, parents in machine.model.parents_.items() for parent in parents]
    rows = [(*arc, place / 10) for place, arc in enumerate([*arcs, ("C1", "X3")])]
    shares = pl.DataFrame(rows, ["parent", "child", "strength"], orient="row")
    graph = report.to_networkx(machine.model, strength=shares)
    assert graph.graph == {"strength_measure": "bootstrap share"}
    assert set(graph.edges(data="strength")) == set(rows[:-1])
    widths = {a.arc[:2]: a.width for a in Drawing.of(diagram_of(machine.model, shares)).arrows if a.arc}
    assert sorted(widths, key=widths.get) == arcs
    with pytest.raises(bd.DataError, match="no share"):
        report.plot_graph(machine.model, strength=shares[1:])


def test_a_model_with_no_counts_claims_no_strengths(machine):
    graph = report.to_networkx(machine.source)
    assert graph.graph == {} and not nx.get_edge_attributes(graph, "strength")


@pytest.mark.filterwarnings("ignore:A weight says how many times")
@pytest.mark.parametrize("weight", [0.001, 3])
def test_equal_weights_leave_the_gain_of_a_sequence_as_it_is(machine, weight):
    weighted = clone(machine.model).fit(machine.X, machine.y, sample_weight=[weight] * len(machine.X))
    plain = nx.get_edge_attributes(report.to_networkx(machine.model), "strength")
    assert nx.get_edge_attributes(report.to_networkx(weighted), "strength") == approx(plain)
