import functools

import numpy as np
import pytest
import spine_shapes as shapes
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation
from spine_shapes import column

from bayesdial import DataError
from bayesdial.morphology import feature_kinds, measure_spine, spine_mesh

ANGLES = ("growth_polar", "growth_azimuth", "tilt_polar", "tilt_azimuth", "orientation")
COUNTS = ("branches_2", "branches_3", "branches_4", "cycles")
ORIGIN = (0, 0, 0)


def near(expected):
    return approx(expected, rel=0.005)


@pytest.mark.filterwarnings("error::bayesdial.DataWarning")
@pytest.mark.parametrize("is_open", [False, True])
def test_cylinder(is_open):
    mesh = shapes.cylinder()
    spine = measure_spine(shapes.without_base(mesh)) if is_open else measure_spine(mesh, base=ORIGIN)
    row = spine.features
    assert spine.base_rule == ("opening" if is_open else "given")
    assert row["length"] == near(11)
    assert column(row, "height") == near([1.375] * 7 + [0.375])
    assert column(row, "major") == near([1] * 8) and column(row, "minor") == near([1] * 8)
    for stem in ANGLES:
        assert column(row, stem) == approx([0] * 8, abs=1e-9)
    assert [row[name] for name in COUNTS] == [0, 0, 0, 0]
    assert row["volume"] == near(10 * np.pi)
    assert spine_mesh(row).volume == near(9.75 * np.pi)
    assert spine.tip == approx([0, 0, 10]) and spine.base == approx(ORIGIN)


def test_elliptic_cylinder():
    row = measure_spine(shapes.cylinder(2, 1, 20, rings=81), base=ORIGIN).features
    assert row["length"] == near(21)
    assert column(row, "major") == near([2] * 8) and column(row, "minor") == near([1] * 8)
    assert column(row, "orientation") == approx([0] * 8, abs=1e-9)


def test_cone():
    row, k = measure_spine(shapes.cone(), base=ORIGIN).features, np.arange(8)
    assert row["length"] == near(5)
    assert column(row, "height") == near([0.5] * 8)
    assert column(row, "major") == near(3 * (1 - k / 8)) and column(row, "minor") == near(3 * (1 - k / 8))
    assert column(row, "area") == near(15 * np.pi * (15 - 2 * k) / 64)
    assert row["volume"] == near(12 * np.pi) and spine_mesh(row).volume == near(12 * np.pi)


def test_quarter_torus():
    row = measure_spine(shapes.quarter_torus(), base=ORIGIN).features
    assert row["volume"] == near(5 * np.pi**2 / 8)
    assert np.exp(1j * column(row, "growth_azimuth")) == approx([1] * 4 + [-1] * 4, abs=0.01)
    # These have no closed form; they are an independent implementation's.
    assert row["length"] == approx(7.67, abs=0.005)
    assert column(row, "growth_polar") == approx([0.64, 0.45, 0.25, 0.05, 0.17, 0.38, 0.59, 0.16], abs=0.006)
    assert column(row, "minor") == approx([0.495] * 8, abs=0.01)
    assert column(row, "major").max() == approx(0.58, abs=0.005)


@pytest.mark.parametrize(("closed_at_top", "volume", "cycles"), [(False, 23, 0), (True, 28, 1)])
def test_y_of_cubes(closed_at_top, volume, cycles):
    row = measure_spine(shapes.y_shape(closed_at_top)).features
    assert row["volume"] == approx(volume)
    assert [row[name] for name in COUNTS] == [1, 1, 1, cycles]
    if not closed_at_top:
        for stem in ("major", "minor"):
            assert column(row, stem)[:4] == near([np.pi**-0.5] * 4)


def test_orientation_turns_anticlockwise_with_a_twisted_tube():
    heights = np.linspace(0, 40, 81)
    section = shapes.circle(32) * [1, 0.5, 0]
    rings = [Rotation.from_rotvec([0, 0, z / 40]).apply(section) + np.array([0, 0, z]) for z in heights]
    spine = measure_spine(shapes.sweep(rings, ORIGIN, (0, 0, 40)), base=ORIGIN)
    expected = [ring.centre[2] / 40 for ring in spine.rings]
    assert column(spine.features, "orientation") == approx(expected, abs=0.01)


@pytest.mark.parametrize("segments", [2, 8, 16])
def test_the_row_has_nine_columns_a_ring_and_each_has_a_kind(segments):
    row = measure_spine(shapes.without_base(shapes.lumpy()), segments=segments).features
    kinds = list(feature_kinds(row).values())
    assert len(row) == len(kinds) == 9 * segments + 10
    assert [kinds.count(kind) for kind in ("circular", "axial", "count")] == [2 * segments, segments, 4]


MOVABLE = {
    "lumpy": lambda: shapes.without_base(shapes.lumpy()),
    "guessed": lambda: shapes.lumpy(1),
    "cylinder": lambda: shapes.without_base(shapes.cylinder(height=7, rings=8, points=16)),
    "elliptic": lambda: shapes.without_base(shapes.cylinder(2, 1, rings=11, points=16)),
    "torus": lambda: shapes.without_base(shapes.quarter_torus()),
    "y": shapes.y_shape,
    "handle": lambda: shapes.y_shape(True),
}


@functools.cache
def unmoved(name):
    mesh = MOVABLE[name]()
    return *mesh, measure_spine(mesh).features


@pytest.mark.filterwarnings("ignore:.*guessed")
@pytest.mark.parametrize("name", MOVABLE)
@given(seed=st.integers(0, 2**32))
def test_rigid_motion_changes_no_feature(name, seed):
    vertices, faces, expected = unmoved(name)
    rng = np.random.default_rng(seed)
    moved = Rotation.from_quat(rng.normal(size=4)).apply(vertices) + rng.uniform(-50, 50, 3)
    assert measure_spine((moved, faces)).features == approx(expected, abs=1e-9, rel=0)


@given(exponent=st.floats(-9, 6))
def test_scaling_changes_only_lengths_areas_and_volume(exponent):
    vertices, faces, expected = unmoved("lumpy")
    powers = {"height": 1, "major": 1, "minor": 1, "length": 1, "area": 2, "volume": 3, "width": 1}
    for name, value in measure_spine((vertices * 10**exponent, faces)).features.items():
        power = sum(powers.get(word, 0) for word in name.split("_"))
        assert value / 10 ** (exponent * power) == approx(expected[name], abs=1e-9)


TETRAHEDRON = np.vstack([np.zeros(3), np.eye(3)]), [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


@pytest.mark.parametrize(
    ("mesh", "keywords", "message"),
    [
        ((np.eye(3), [(0, 1, 2)]), {}, "nothing beyond the base"),
        (TETRAHEDRON, {}, "nothing beyond the base"),
        (shapes.without_base(shapes.sweep([shapes.circle(8)], ORIGIN, ORIGIN)), {}, "centre of the base"),
        (shapes.lumpy(), {"segments": 1}, "segments is 1"),
        (shapes.lumpy(), {"segments": 2.5}, "segments is 2.5"),
        (shapes.lumpy(), {"base": (0, np.nan, 0)}, "three finite numbers"),
        (shapes.lumpy(), {"base": (0, 0)}, "three finite numbers"),
        (7, {}, "not a mesh"),
    ],
)
def test_what_cannot_be_measured_is_refused(mesh, keywords, message):
    with pytest.raises(DataError, match=message):
        measure_spine(mesh, **keywords)


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
@given(seed=st.integers(0, 2**32))
def test_any_heap_of_triangles_gives_finite_features_or_an_error(seed):
    rng = np.random.default_rng(seed)
    for _ in range(8):
        count = rng.integers(4, 14)
        mesh = rng.integers(0, 3, (count, 3)), rng.integers(0, count, (rng.integers(1, 40), 3))
        try:
            row = measure_spine(mesh).features
        except DataError:
            continue
        assert np.isfinite(list(row.values())).all() and row["cycles"] >= 0
