import numpy as np
import pytest
import spine_shapes as shapes
import trimesh
from pytest import approx

from bayesdial import DataError
from bayesdial.morphology import Mesh, read_mesh, write_mesh

VERTICES, FACES = shapes.lumpy()


@pytest.mark.parametrize("scale", [1, 1e-6])
@pytest.mark.parametrize("suffix", ["off", "obj", "ply", "stl"])
def test_written_files_open_here_and_in_trimesh(suffix, scale, tmp_path):
    path = tmp_path / f"a.{suffix}"
    write_mesh(Mesh(VERTICES * scale, FACES), path)
    for mesh in (read_mesh(path), trimesh.load(path, process=False)):
        assert np.asarray(mesh.vertices)[mesh.faces] / scale == approx(VERTICES[FACES], abs=1e-6)


def test_an_unknown_format_is_not_written(tmp_path):
    with pytest.raises(DataError, match=r"\.off, \.ply"):
        write_mesh(Mesh(VERTICES, FACES), tmp_path / "a.vtk")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["off", "obj", "ply", "stl"])
def test_a_small_mesh_far_from_the_origin_keeps_its_area(suffix, tmp_path):
    small = Mesh(VERTICES / 300, FACES)
    write_mesh(Mesh(small.vertices + 1e5, FACES), tmp_path / f"a.{suffix}")
    assert read_mesh(tmp_path / f"a.{suffix}").face_areas.sum() == approx(small.face_areas.sum(), rel=1e-6)
