"""Write meshes to files."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bayesdial.errors import DataError, import_extra, warn
from bayesdial.morphology.files.reading import SUFFIX_CHOICES, SUFFIXES
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.runtime import progress
from bayesdial.runtime.atomic import atomic_path

# The share of a mesh's extent by which rounding to single precision may move a vertex.
_ROUNDING_TOLERANCE = 1e-5


def write_mesh(mesh: Mesh, path: str | os.PathLike[str]) -> None:
    """Write a mesh in the format of the path's suffix: OFF, PLY, OBJ or STL."""
    content = _exported(mesh, _checked_suffix(Path(path).suffix).removeprefix("."))
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _exported(mesh: Mesh, file_type: str) -> str | bytes:
    surface = import_extra("trimesh", "mesh").Trimesh(*mesh, process=False)
    vertices = np.asarray(surface.vertices)
    extent = float(np.ptp(vertices, axis=0).max()) if len(vertices) else 0.0
    content: str | bytes
    if file_type in ("off", "obj"):
        # These are written with a fixed number of decimals, too few for a spine in metres.
        leading_zeros = -math.floor(math.log10(extent)) if 0 < extent < 1 else 0
        content = surface.export(file_type=file_type, digits=12 + leading_zeros)
    elif _fits_single_precision(vertices, extent):
        content = surface.export(file_type=file_type)
    elif file_type == "stl":
        content = surface.export(file_type="stl_ascii")
    else:
        content = _double_precision_ply(Mesh(vertices, surface.faces))
    return content


def _fits_single_precision(vertices: np.ndarray, extent: float) -> bool:
    """A small mesh far from the origin does not fit. `vertices` has the shape (n, 3)."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounding = np.abs(vertices.astype(np.float32) - vertices)
    return not (rounding > _ROUNDING_TOLERANCE * extent).any()


def _double_precision_ply(mesh: Mesh) -> str:
    """trimesh writes PLY in single precision only."""
    lines = ["ply", "format ascii 1.0", f"element vertex {len(mesh.vertices)}"]
    lines += [f"property double {axis}" for axis in "xyz"]
    lines += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices", "end_header"]
    lines += [f"{x} {y} {z}" for x, y, z in mesh.vertices.tolist()]
    lines += [f"3 {a} {b} {c}" for a, b, c in mesh.faces.tolist()]
    return "\n".join(lines) + "\n"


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
        raise DataError(f"Cannot write a mesh in the format {format!r}. Use {SUFFIX_CHOICES}.")
    return suffix
