"""Read one mesh file."""

import os
from pathlib import Path

from bayesdial.errors import DataError, import_extra
from bayesdial.morphology.files import obj, off, ply, stl
from bayesdial.morphology.files.loading import no_faces
from bayesdial.morphology.surface.mesh import Mesh, check_vertex_numbers
from bayesdial.tables.formats.decoding import decode

_TEXT_READERS = {".off": off.read_text, ".ply": ply.read_text, ".obj": obj.read_text, ".stl": stl.read_text}
SUFFIXES = tuple(_TEXT_READERS)
SUFFIX_CHOICES = f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
# Mesh formats that are known but not read, by suffix.
OTHER_FORMATS = {
    ".3ds": "3D Studio",
    ".3mf": "3MF",
    ".dae": "COLLADA",
    ".fbx": "FBX",
    ".glb": "glTF",
    ".gltf": "glTF",
    ".vrml": "VRML",
    ".vtk": "VTK",
    ".vtp": "VTK",
    ".wrl": "VRML",
    ".x3d": "X3D",
}
_LARGEST_FILE = 500 * 10**6


def read_mesh(path: str | os.PathLike[str], *, encoding: str | None = None) -> Mesh:
    """Read an OFF, PLY, OBJ or STL file as it is: no vertex is merged, dropped or renumbered.

    `encoding` names that of a text file, such as "cp1250", where the guess would be wrong.
    """
    # Asked for at once, so that a missing extra does not first show halfway through a folder.
    import_extra("trimesh", "mesh")
    file = Path(path)
    try:
        _check_file(file)
        mesh = _parsed(file.read_bytes(), file, encoding)
        if not len(mesh.faces):
            raise no_faces()
        check_vertex_numbers(mesh.faces, len(mesh.vertices))
    except OSError as error:
        raise DataError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None
    except DataError as error:
        raise DataError(f"{file}: {error}") from None
    return mesh


def _check_file(file: Path) -> None:
    """Refuse what can be refused without reading it."""
    size, suffix = file.stat().st_size, file.suffix.lower()
    if file.is_dir():
        raise DataError("this is a folder. Give one mesh file, or use spine_features.")
    if suffix in OTHER_FORMATS:
        converter = "ParaView" if OTHER_FORMATS[suffix] == "VTK" else "MeshLab"
        raise DataError(
            f"meshes in {OTHER_FORMATS[suffix]} format cannot be read. "
            f"Open the file in {converter}, and export it as PLY, OBJ or STL."
        )
    if suffix not in SUFFIXES:
        raise DataError(f"this is not a mesh file by its name. Give a file that ends in {SUFFIX_CHOICES}.")
    if size > _LARGEST_FILE:
        raise DataError(
            f"the file has {size:,} bytes, and the limit is {_LARGEST_FILE / 1e6:.0f} MB. "
            "Cut out one spine, or simplify the mesh."
        )


def _parsed(data: bytes, file: Path, encoding: str | None) -> Mesh:
    suffix = file.suffix.lower()
    if not data.strip():
        raise DataError("the file is empty. Copy or export it again.")
    if suffix == ".ply" and ply.is_binary(data):
        return ply.read_binary(data)
    if suffix == ".stl" and stl.is_binary(data):
        return stl.read_binary(data)
    try:
        text = decode(data, file.name, encoding)
    except DataError as error:
        raise DataError(f"this is not a mesh that can be read, and may be truncated. {error}") from None
    # Old exporters pad the end with zeros, or with DOS's end-of-file mark.
    return _TEXT_READERS[suffix](text.rstrip("\x00\x1a"))
