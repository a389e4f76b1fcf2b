import numpy as np
from pytest import approx
from scipy.spatial.transform import Rotation

from bayesdial.morphology.surface.rings import fit_ring

UP = np.array([0, 0, 1.0])


def loop(points):
    points = np.asarray(points, dtype=float)
    return np.stack([points, np.roll(points, -1, axis=0)], axis=1)


def test_a_rectangle_gives_its_area_and_proportions_however_its_sides_are_cut():
    turn = Rotation.from_rotvec([0.3, -1, 0.5])
    outline = [(0, 0, 0), (0.1, 0, 0), (0.2, 0, 0), (4, 0, 0), (4, 1, 0), (0, 1, 0)]
    ring = fit_ring(loop(turn.apply(outline)), 10, UP)
    assert np.pi * ring.major * ring.minor == approx(4) and ring.major / ring.minor == approx(4)
    assert ring.centre == approx(turn.apply([2, 0.5, 0])) and ring.normal == approx(turn.apply(UP))
    assert abs(ring.major_axis @ turn.apply([1, 0, 0])) == approx(1)


def test_the_centre_is_that_of_the_area_not_of_the_outline():
    assert fit_ring(loop([(0, 0, 0), (9, 0, 0), (0, 3, 0)]), 10, UP).centre == approx([3, 1, 0])


def test_a_sliver_becomes_a_circle_of_its_area():
    ring = fit_ring(loop([(0, 0, 0), (1, 0, 0), (1, 1e-4, 0), (0, 1e-4, 0)]), 1, UP)
    assert ring.major == ring.minor == approx(np.sqrt(1e-4 / np.pi)) and ring.major_axis is None


def test_a_curve_without_area_takes_the_fallback_normal():
    ring = fit_ring(loop([(1, 1, 1)] * 3), 1, UP)
    assert (ring.major, ring.centre.tolist(), ring.normal.tolist()) == (0, [1, 1, 1], [0, 0, 1])
