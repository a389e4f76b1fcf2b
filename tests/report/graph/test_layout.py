"""Where nodes and arcs go."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

import bayesdial as bd
from bayesdial import report
from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.graph.layout import along, lay_out


@given(st.integers(1, 14), st.integers(0, 3), st.floats(0, 0.6), st.integers(0, 99))
def test_no_box_is_covered_and_arcs_join_their_own_boxes(features, labels, density, seed):
    model = bd.random_model(
        features, 2, labels, feature_density=density, bridge_density=density, random_state=seed
    )
    boxes, routes = lay_out(diagram_of(model))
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
