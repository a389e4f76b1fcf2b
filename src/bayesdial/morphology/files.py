"""Read and write one mesh file."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesdial.errors import DataError, import_extra, warn
from bayesdial.morphology.formats.obj import read_obj
from bayesdial.morphology.formats.off import read_off
from bayesdial.morphology.formats.ply import read_ply
from bayesdial.morphology.formats.stl import read_stl
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.runtime import progress
from bayesdial.runtime.atomic import atomic_path

_READERS = {".off": read_off, ".ply": read_ply, ".obj": read_obj, ".stl": read_stl}
SUFFIXES = tuple(_READERS)
_LARGEST_FILE = 500 * 10**6


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read an OFF, PLY, OBJ or STL file as it is: no vertex is merged, dropped or renumbered."""
    # Asked for at once, so that a missing extra does not first show halfway through a folder.
    import_extra("trimesh", "mesh")
    file = Path(path)
    try:
        size = file.stat().st_size
        if file.is_dir():
            raise DataError("this is a folder. Give one mesh file, or use spine_features.")
        reader = _READERS.get(file.suffix.lower())
        if reader is None:
            raise DataError(f"this is not a mesh file by its name. Give a file that ends in {_choices()}.")
        if size > _LARGEST_FILE:
            raise DataError(
                f"the file has {size / 1e6:.0f} MB, and the limit is {_LARGEST_FILE / 1e6:.0f} MB. "
                "Cut out one spine, or simplify the mesh."
            )
        data = file.read_bytes()
        if not data.strip():
            raise DataError("the file is empty. Copy or export it again.")
        mesh = reader(data)
        if not len(mesh.faces):
            raise DataError("the file has no faces: it is a point cloud or truncated. Export a surface.")
    except OSError as error:
        raise DataError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None
    except DataError as error:
        raise DataError(f"{file}: {error}") from None
    return mesh


def write_mesh(mesh: Mesh, path: str | os.PathLike[str]) -> None:
    """Write a mesh in the format of the path's suffix: OFF, PLY, OBJ or STL."""
    suffix = _checked_suffix(Path(path).suffix)
    vertices, faces = mesh
    options: dict[str, Any] = {}
    if suffix in (".off", ".obj"):
        # These are written with a fixed number of decimals, too few for a spine in metres.
        extent = float(np.ptp(vertices, axis=0).max())
        options["digits"] = 12 - (math.floor(math.log10(extent)) if 0 < extent < 1 else 0)
    surface = import_extra("trimesh", "mesh").Trimesh(vertices, faces, process=False)
    content = surface.export(file_type=suffix[1:], **options)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_meshes(meshes: Mapping[str, Mesh], folder: Path, format: str) -> None:
    """Write each mesh under its name into a folder, which is made if need be."""
    suffix = check_folder(folder, format)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {folder}: {error.strerror}. Give another.") from None
    names = [name + suffix for name in meshes]
    others = {file.name for file in folder.iterdir() if file.suffix.lower() in SUFFIXES} - set(names)
    for done, (name, mesh) in enumerate(zip(names, meshes.values(), strict=True), 1):
        write_mesh(mesh, folder / name)
        progress.report("Writing meshes", done, len(names))
    if others:
        warn(f"{folder} also holds {len(others)} other meshes, such as {min(others)}. They were left there.")


def check_folder(folder: Path, format: str) -> str:
    """Refuse what `write_meshes` would refuse, before long work. Return the files' suffix."""
    import_extra("trimesh", "mesh")
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file. Give a folder to write the meshes into.")
    return _checked_suffix(format)


def _checked_suffix(format: str) -> str:
    """Return ".ply" for "PLY", "ply" or ".ply", and refuse a format that cannot be written."""
    suffix = f".{format.lower().removeprefix('.')}"
    if suffix not in SUFFIXES:
        raise DataError(f"Cannot write a mesh in the format {format!r}. Use {_choices()}.")
    return suffix


def _choices() -> str:
    return f"{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
