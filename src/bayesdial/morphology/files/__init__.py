"""Find, read and write mesh files.

trimesh parses and writes them. A format's module does what trimesh leaves undone: it checks the counts
that the file declares, and strips the file down to its geometry, which is the form that trimesh reads right.
"""

from bayesdial.morphology.files.reading import SUFFIXES, read_mesh
from bayesdial.morphology.files.writing import check_folder, write_mesh, write_meshes

__all__ = ["SUFFIXES", "check_folder", "read_mesh", "write_mesh", "write_meshes"]
