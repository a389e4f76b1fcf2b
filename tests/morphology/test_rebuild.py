import numpy as np
import polars as pl
import pytest
import spine_shapes as shapes
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayesdial import DataError
from bayesdial.morphology import measure_spine, spine_mesh
from bayesdial.morphology.surface.rings import fit_ring

STRAIGHT = {"height_0": 2, "height_1": 3, "major_0": 2, "major_1": 2, "minor_0": 1, "minor_1": 1}


def test_sizes_alone_build_a_straight_spine_of_exact_volume():
    assert spine_mesh(STRAIGHT).volume == approx(2 * np.pi * (2 + 3 / 3))


def test_the_rebuilt_rings_are_the_measured_ellipses():
    spine = measure_spine(shapes.without_base(shapes.lumpy()))
    vertices = spine_mesh(spine.features).vertices @ spine.axes + spine.rings[0].centre
    assert vertices[-2] == approx(spine.tip)
    for points, ring in zip(vertices[:-2].reshape(8, 32, 3), spine.rings, strict=True):
        again = fit_ring(np.stack([points, np.roll(points, -1, axis=0)], axis=1), 1, None)
        assert again.centre == approx(ring.centre) and again.normal == approx(ring.normal)
        assert (again.major, again.minor) == approx((ring.major, ring.minor))
        assert abs(again.major_axis @ ring.major_axis) == approx(1)


def test_an_orientation_has_period_pi():
    turned = spine_mesh(STRAIGHT | {"orientation_1": np.pi})
    assert turned.vertices == approx(spine_mesh(STRAIGHT).vertices)


@given(seed=st.integers(0, 2**32))
def test_any_row_gives_a_watertight_mesh(seed):
    names = measure_spine(shapes.without_base(shapes.lumpy())).features
    mesh = spine_mesh(dict(zip(names, np.random.default_rng(seed).normal(0.5, 2, 82), strict=True)))
    assert shapes.is_watertight(mesh.faces) and np.isfinite(mesh.vertices).all() and mesh.face_areas.all()


def test_a_ring_may_face_straight_down():
    assert np.isfinite(spine_mesh(STRAIGHT | {"tilt_polar_1": np.pi}).vertices).all()


def test_a_row_may_come_from_any_frame():
    frame = pl.DataFrame([STRAIGHT | {"file": "a.off"}])
    for row in (frame, frame.to_pandas(), frame.to_pandas().iloc[0]):
        assert spine_mesh(row).vertices == approx(spine_mesh(STRAIGHT).vertices)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"h_1": 1.0}, "without the column height_0"),
        (STRAIGHT | {"height_2": 1}, "without the column major_2"),
        (STRAIGHT | {"minor_1": None}, "minor_1 is None"),
        (STRAIGHT | {"tilt_polar_0": np.inf}, "tilt_polar_0 is inf"),
        (dict.fromkeys(STRAIGHT, 0), "are 0"),
        (pl.DataFrame([STRAIGHT] * 2), "one row, not 2"),
        ((1, 2, 3), "column names"),
    ],
)
def test_a_row_that_describes_no_spine_is_refused(row, message):
    with pytest.raises(DataError, match=message):
        spine_mesh(row)
