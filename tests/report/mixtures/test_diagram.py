"""The strengths of a mixture's arcs."""

from pytest import approx

from bayesdial import report


def test_an_effect_size_is_in_units_of_the_childs_noise(weather):
    graph = report.to_networkx(weather.model)
    # dew = temp + noise, with standard deviations 2 and 1; the hour does not depend on temp.
    assert graph["temp"]["dew"]["strength"] == approx(2, rel=0.12)
    assert graph["temp"]["hour"]["strength"] < 0.4
    assert dict(graph.nodes(data="kind")) == weather.model.node_kinds_
