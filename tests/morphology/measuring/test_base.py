import numpy as np
import pytest
import spine_shapes as shapes
from pytest import approx

from bayesdial import DataWarning
from bayesdial.morphology import example_spines, measure_spine

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")


def test_a_given_point_comes_before_an_opening():
    spine = measure_spine(shapes.without_base(shapes.cylinder()), base=(0.01, 0, 10.2))
    assert spine.base_rule == "given" and spine.base == approx([0, 0, 10]) and spine.tip == approx([0, 0, 0])


def test_a_point_in_other_units_is_pointed_out():
    with pytest.warns(DataWarning, match="units"):
        measure_spine(shapes.cylinder(), base=(0, 0, 10_000))


def test_a_last_vertex_on_its_neighbour_marks_the_base():
    vertices, faces = shapes.cylinder()
    vertices[-1] = vertices[0]
    spine = measure_spine((vertices, faces))
    assert spine.base_rule == "marked" and spine.features["length"] == approx(11, rel=0.005)
    assert measure_spine((vertices, faces), base=vertices[0]).features == spine.features


def test_the_mark_survives_being_saved_as_separate_triangles():
    vertices, faces = shapes.lumpy()
    vertices[-1] = vertices[0]
    in_fan = (faces == len(vertices) - 1).any(axis=1)
    faces = faces[np.lexsort([(faces != 0).all(axis=1), in_fan])]
    spine = measure_spine((vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)))
    assert spine.base_rule == "marked"
    assert spine.features == approx(measure_spine((vertices, faces)).features, abs=1e-9)


def test_a_lone_fan_marks_the_base():
    vertices, faces = shapes.cylinder(points=16)
    tip, ring = len(vertices) - 2, np.arange(640, 656)
    zigzag = ring[np.column_stack([np.arange(8), 15 - np.arange(8)]).ravel()]
    lid = [zigzag[i : i + 3] for i in range(14)]
    spine = measure_spine((vertices, np.vstack([faces[(faces != tip).all(axis=1)], lid])))
    assert spine.base_rule == "fan" and spine.base == approx([0, 0, 0])


@pytest.mark.parametrize("name", ["mushroom_1", "thin_1"])
def test_the_guess_is_the_thinner_end_and_asks_for_a_point(name):
    known = measure_spine(example_spines(1)[name])
    with pytest.warns(DataWarning, match="guessed.*Give a base point"):
        spine = measure_spine(known.mesh)
    assert spine.base_rule == "guessed"
    assert np.linalg.norm(spine.base - known.base) < known.features["length"] / 8
