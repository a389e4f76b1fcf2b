import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bayesdial import DataError, morphology
from bayesdial.morphology.surface.mesh import Mesh, tube


def turned(heights, radii):
    """A surface of revolution about z, open at its foot."""
    around = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    rings = np.stack(
        np.broadcast_arrays(
            np.outer(radii, np.cos(around)), np.outer(radii, np.sin(around)), heights[:, None]
        ),
        axis=2,
    )
    return tube(rings[:-1], None, np.array([0, 0, heights[-1]]))


def lollipop():
    """A stalk of radius 0.1 and length 1 under a ball of radius 0.5."""
    polar = np.linspace(np.arcsin(0.2), np.pi, 40)
    heights = np.concatenate([np.linspace(0, 1, 20)[:-1], 1 + 0.5 * (np.cos(polar[0]) - np.cos(polar))])
    return turned(heights, np.concatenate([np.full(19, 0.1), 0.5 * np.sin(polar)]))


@pytest.mark.parametrize("segments", [3, 8])
def test_a_lollipop_has_the_sizes_of_its_stalk_and_ball(segments):
    features = morphology.measure_spine(lollipop(), segments=segments).features
    assert features["neck_width"] == pytest.approx(0.2, rel=0.01)
    assert features["head_width"] == pytest.approx(1, rel=0.05)  # the nearest ring is up to 0.15 off
    # The width is halfway, 0.6, at 0.09 above the stalk. The ball's cap below that holds 0.015.
    assert features["neck_length"] == pytest.approx(1.09, abs=0.04)
    assert features["head_volume"] == pytest.approx(np.pi / 6 - 0.015, rel=0.02)


def test_a_cone_has_no_neck():
    heights = np.linspace(0, 1, 20)
    features = morphology.measure_spine(turned(heights, 1 - heights)).features
    assert features["neck_length"] == 0
    assert features["head_volume"] == pytest.approx(np.pi / 3, rel=0.01)


@pytest.mark.parametrize(("turn", "angle"), [(0, 0), (0.4, 0.4), (np.pi - 0.4, 0.4)])
def test_the_angle_to_z_is_recorded_and_is_no_feature(turn, angle):
    vertices, faces = lollipop()
    table = morphology.spine_features([Mesh(Rotation.from_rotvec([turn, 0, 0]).apply(vertices), faces)])
    assert table["angle_to_z"][0] == pytest.approx(angle, abs=1e-6)
    assert "angle_to_z" not in morphology.feature_kinds(table)


def test_z_scale_undoes_a_stretch():
    mesh = morphology.example_spines(1)["mushroom_1"]
    stretched = Mesh(mesh.vertices * [1, 1, 4], mesh.faces)
    restored = morphology.measure_spine(stretched, z_scale=0.25)
    assert restored.features == pytest.approx(morphology.measure_spine(mesh).features)


@pytest.mark.parametrize("z_scale", [0, -1, np.nan, "2"])
def test_an_impossible_z_scale_is_refused(z_scale):
    with pytest.raises(DataError, match="z_scale"):
        morphology.spine_features([lollipop()], z_scale=z_scale)
