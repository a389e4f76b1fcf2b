"""Find the meshes that a user means by files, folders and patterns, and give each a name."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bayesdial.errors import DataError, warn
from bayesdial.morphology.files.reading import OTHER_FORMATS, SUFFIXES
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.tables.sources import is_pattern, natural_key
from bayesdial.tables.table import listing


def named_meshes(source: Any) -> dict[str, Any]:
    """Return each mesh, a path or arrays, by the name that it has in the `file` column."""
    if isinstance(source, str | os.PathLike | Mesh) or not isinstance(source, Iterable):
        source = [source]
    items = list(source)
    if isinstance(source, Mapping):
        meshes = {str(name): mesh for name, mesh in source.items()}
    elif all(isinstance(item, str | os.PathLike) for item in items):
        meshes = _named_files([file for item in items for file in _files_of(item)])
    else:
        meshes = {str(number): mesh for number, mesh in enumerate(items)}
    if not meshes:
        raise DataError("No mesh was given. Give mesh files, a folder or a pattern such as 'spines/*.off'.")
    return meshes


def _named_files(files: list[Path]) -> dict[str, Path]:
    """Name files by their path from the deepest folder that holds them all. One given twice counts once."""
    distinct = {Path(os.path.abspath(file)): file for file in files}  # noqa: PTH100, a link keeps its name
    try:
        root = Path(os.path.commonpath([path.parent for path in distinct]))
        names = [path.relative_to(root).as_posix() for path in distinct]
    except ValueError:  # no files, or files on several drives
        names = [path.as_posix() for path in distinct]
    # A name in another encoding than the system's cannot go into a table as it is.
    texts = [os.fsencode(name).decode(errors="backslashreplace") for name in names]
    return dict(zip(texts, distinct.values(), strict=True))


def _files_of(item: str | os.PathLike[str]) -> list[Path]:
    if not os.fspath(item):
        raise DataError("The path of the meshes is empty. Give a file, a folder or a pattern.")
    path = Path(os.path.expanduser(item))  # noqa: PTH111, which leaves an unknown ~user alone
    if os.path.isdir(path):  # noqa: PTH112, which answers for a name that is too long
        found = list(_walk(path))
    elif not is_pattern(path):
        return [path]
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207, it may be absolute
        found = [file for match in matches for file in (_walk(match) if match.is_dir() else [match])]

    found.sort(key=lambda file: (natural_key(file.as_posix()), str(file)))
    meshes = [file for file in found if file.suffix.lower() in SUFFIXES]
    unread = [file.name for file in found if file.suffix.lower() in OTHER_FORMATS]
    formats = "OFF, PLY, OBJ or STL"
    if not meshes:
        remedy = f"Convert {listing(unread)}, as MeshLab or ParaView can." if unread else "Check the path."
        raise DataError(f"Found no {formats} file at {item}. {remedy}")
    if unread:
        warn(f"Left out {listing(unread)}: only {formats} can be read. Convert them to measure them.")
    return meshes


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files in and below a folder, less the hidden ones that macOS and editors leave."""

    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:  # a link has led back to a folder that is done
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in files if not name.startswith("."))
