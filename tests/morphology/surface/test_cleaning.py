import numpy as np
import pytest
import spine_shapes as shapes
from pytest import approx

from bayesdial import DataError, DataWarning
from bayesdial.morphology import measure_spine

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")
VERTICES, FACES = shapes.lumpy()
BASE, COUNT = VERTICES[-1], len(VERTICES)


def features(vertices, faces):
    return measure_spine((vertices, faces), base=BASE).features


def test_the_input_is_left_alone():
    vertices, faces = VERTICES.copy(), FACES[:, ::-1].copy()
    features(vertices, faces)
    assert (vertices == VERTICES).all() and (faces == FACES[:, ::-1]).all()


@pytest.mark.parametrize(
    "mesh",
    [
        pytest.param((VERTICES[FACES.ravel()], np.arange(FACES.size).reshape(-1, 3)), id="unindexed"),
        pytest.param((VERTICES, FACES[:, ::-1]), id="inward"),
        pytest.param((VERTICES, np.where(FACES[:, :1] % 3, FACES, FACES[:, ::-1])), id="mixed winding"),
        pytest.param((VERTICES, np.vstack([FACES, FACES[:9, [1, 2, 0]]])), id="repeated faces"),
        pytest.param((VERTICES, np.vstack([FACES, FACES[:, ::-1]])), id="two-sided"),
        pytest.param((VERTICES, np.vstack([[(0, 0, 5)], FACES])), id="repeated index"),
        pytest.param((np.vstack([[np.nan] * 3, VERTICES]), FACES + 1), id="unused NaN"),
        pytest.param((VERTICES.tolist(), FACES.astype(np.uint8)), id="lists and bytes"),
    ],
)
def test_harmless_faults_are_repaired_silently(mesh):
    spine = measure_spine(mesh, base=BASE)
    assert spine.features == approx(features(VERTICES, FACES), abs=1e-9)
    assert shapes.is_watertight(spine.mesh.faces)


def test_only_the_component_of_largest_area_is_measured():
    speck, speck_faces = shapes.cylinder(0.01, 0.01, 0.01)
    with pytest.warns(DataWarning, match="2 separate components") as caught:
        row = features(np.vstack([speck + 9, VERTICES]), np.vstack([speck_faces, FACES + len(speck)]))
    assert len(caught) == 1 and row == approx(features(VERTICES, FACES), abs=1e-9)


def test_the_longest_of_several_holes_is_the_base():
    vertices, faces = shapes.without_base(shapes.cylinder())
    with pytest.warns(DataWarning, match="2 holes") as caught:
        spine = measure_spine((vertices, np.delete(faces, 40, axis=0)))
    assert len(caught) == 1 and spine.base == approx([0, 0, 0]) and shapes.is_watertight(spine.mesh.faces)


@pytest.mark.parametrize("extra", [(*FACES[8, :2], COUNT), FACES[8, ::-1]], ids=["fin", "reversed repeat"])
def test_a_non_manifold_edge_warns_once_and_gives_finite_features(extra):
    with pytest.warns(DataWarning, match="non-manifold") as caught:
        row = features(np.vstack([VERTICES, [2, 2, 2]]), np.vstack([FACES, extra]))
    assert len(caught) == 1 and np.isfinite(list(row.values())).all()


def with_value(value):
    vertices = VERTICES.copy()
    vertices[7, 1] = value
    return vertices, FACES


MOEBIUS = VERTICES[::9][:5], [(i, (i + 1) % 5, (i + 2) % 5) for i in range(5)]


@pytest.mark.parametrize(
    ("mesh", "message"),
    [
        ((VERTICES, []), "no faces"),
        ((VERTICES * [0, 0, 1], FACES), "no area"),
        ((VERTICES * 0, FACES), "no area"),
        ((VERTICES, [(1, 1, 2)]), "no area"),
        ((VERTICES[:-1], FACES), f"index {COUNT - 1}, which is out of range"),
        ((VERTICES, FACES - 1), "index -1, which is out of range"),
        ((VERTICES[:, :2], FACES), r"\(n, 3\)"),
        ((VERTICES, [(0, 1, 2), (0, 1)]), "not arrays"),
        (with_value(np.nan), "vertex 7 .* NaN"),
        (with_value(-np.inf), "vertex 7 .* infinite"),
        (with_value(1e200), "vertex 7"),
        (MOEBIUS, "not orientable"),
    ],
)
def test_a_fault_is_named(mesh, message):
    with pytest.raises(DataError, match=message):
        measure_spine(mesh)
