import numpy as np
import spine_shapes as shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.transform import Rotation

from bayesdial.morphology.surface.polygons import split_polygons


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=4, max_size=20), st.integers(0, 1000))
def test_the_triangles_of_a_star_cover_it_exactly(radii, seed):
    radii = np.array(radii)
    vertices = Rotation.random(random_state=seed).apply(shapes.circle(len(radii)) * radii[:, None])
    mesh = split_polygons(vertices, [range(len(radii))])
    wedges = radii * np.roll(radii, 1) * np.sin(2 * np.pi / len(radii)) / 2
    assert len(mesh.faces) == len(radii) - 2
    assert mesh.face_areas.sum() == approx(wedges.sum(), rel=1e-3)


def test_points_and_lines_are_left_out():
    assert split_polygons(shapes.circle(4), [[0], [0, 1], [1, 2, 3], []]).faces.tolist() == [[1, 2, 3]]
