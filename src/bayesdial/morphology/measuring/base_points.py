"""The base points that a user gives for a batch, matched to its meshes."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.morphology.files import SUFFIXES
from bayesdial.morphology.measuring.base import as_point
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table, listing

# Patterns for headers in lower case without punctuation or unit, in order of preference.
_NAME_HEADERS = ("(mesh)?(file|filename|path)", "(mesh|spine)(name)?", "name", "(mesh|spine)?id")
_AXIS_HEADERS = ("base{0}|{0}base", "{0}", "(pos|position|point){0}")
_FORM = "A table of base points has the columns file, x, y and z."
_WHOLE_MATCH = 10**6  # more parts than any path has

_Parts = tuple[str, ...]  # the folders and the file name of a path


class _Entry(NamedTuple):
    """One row of a table of base points."""

    place: str  # what to call the row in a message
    name: str  # of the mesh, as the user wrote it
    point: np.ndarray | None


def base_points(base: Any, meshes: Mapping[str, Any], encoding: str | None = None) -> dict[str, np.ndarray]:
    """Return the point of each mesh that has one, from one point for all, a mapping or a table."""
    if base is None:
        return {}
    if isinstance(base, Mapping):
        entries = []
        for name, point in base.items():
            place = f"base[{name!r}]"
            entries.append(_Entry(place, str(name), _point_of(place, point)))
        return _matched(entries, meshes, "base")
    if isinstance(base, str | os.PathLike) or hasattr(base, "columns"):
        table = read_table(base, encoding=encoding)
        return _matched(list(_entries(table)), meshes, table.source)
    return dict.fromkeys(meshes, _point_of("base", base))


def _point_of(place: str, value: Any) -> np.ndarray:
    try:
        return as_point(value)
    except DataError as error:
        raise DataError(f"{place}: {error}") from None


def _entries(table: Table) -> Iterator[_Entry]:
    columns = [_column(table, "file", _NAME_HEADERS), *(_column(table, a, _AXIS_HEADERS) for a in "xyz")]
    names, *axes = (table.frame[column] for column in columns)
    if table.text_of is not None and names.dtype != pl.String:
        names = table.text_of(columns[0])  # a mesh may be called 007 or 1.10
    for column in columns[1:]:
        if column in table.doubts:
            warn(table.doubts[column])
    for row, (name, *point) in enumerate(zip(names, *axes, strict=True)):
        place = table.place(row)
        blank = [value is None or str(value).strip().lower() in ("", "nan") for value in point]
        if name is None and not all(blank):
            raise DataError(f"{place}: {columns[0]} is empty. Name the mesh that this point belongs to.")
        if name is not None:
            yield _Entry(place, str(name), None if all(blank) else _point_of(place, point))


def _column(table: Table, wanted: str, patterns: tuple[str, ...]) -> str:
    """Return the column whose header, less its unit and punctuation, fits the earliest pattern."""
    plain = {
        name: re.sub(r"\(.*\)|\[.*\]|[\W_](?:[uμnm]m|px)$|[\W_]", "", name.casefold().strip())
        for name in table.frame.columns
    }
    for pattern in patterns:
        found = [name for name, header in plain.items() if re.fullmatch(pattern.format(wanted), header)]
        if len(found) > 1:
            raise DataError(f"{table.source} has several columns for {wanted}: {', '.join(found)}. Keep one.")
        if found:
            return found[0]
    raise DataError(f"{table.source} has no column {wanted!r}, only {listing(list(plain))}. {_FORM}")


def _parts(name: str) -> _Parts:
    text = " ".join(unicodedata.normalize("NFC", name).split())
    return tuple(part for part in re.split(r"[\\/]", text) if part not in ("", "."))


def _without_suffix(parts: _Parts) -> _Parts:
    if parts and parts[-1].lower().endswith(SUFFIXES):
        return (*parts[:-1], parts[-1].rpartition(".")[0])
    return parts


def _folded(parts: _Parts) -> _Parts:
    return tuple(part.casefold() for part in _without_suffix(parts))


class _MeshFinder:
    """Finds the meshes whose path ends as a written name does: exactly, or else in any case and format."""

    def __init__(self, meshes: Mapping[str, Any]) -> None:
        self._by_ending: dict[tuple[Any, _Parts], list[str]] = defaultdict(list)
        self._by_name = {_parts(name): name for name in meshes}
        for name, mesh in meshes.items():
            is_file = isinstance(mesh, Path) and mesh.as_posix().endswith(name.rpartition("/")[2])
            path = _parts(str(mesh.absolute()) if is_file else name)
            for form in (tuple, _without_suffix, _folded):
                for start in range(len(path)):
                    self._by_ending[form, form(path)[start:]].append(name)

    def find(self, written: str) -> tuple[list[str], int]:
        """Return the best matches, and how many leading folders had to be ignored to find them."""
        parts = _parts(written)
        if parts in self._by_name:
            return [self._by_name[parts]], 0
        for ignored in range(len(parts)):
            for form in (tuple, _without_suffix, _folded):
                found = self._by_ending.get((form, form(parts)[ignored:]))
                if found:
                    return found, ignored
        return [], 0


def _matched(entries: list[_Entry], meshes: Mapping[str, Any], source: str) -> dict[str, np.ndarray]:
    """Give each mesh the point of the entry that names it best, and warn of what is left over."""
    finder = _MeshFinder(meshes)
    claims: dict[str, list[tuple[int, _Entry]]] = defaultdict(list)
    unused = []
    for entry in entries:
        place, written, _ = entry
        found, ignored = finder.find(written)
        if len(found) > 1 and not ignored:
            raise DataError(f"{place}: {written!r} could be {listing(found)}. Write its folder and suffix.")
        if len(found) == 1:
            agreeing_parts = len(_parts(written)) - ignored if ignored else _WHOLE_MATCH
            claims[found[0]].append((agreeing_parts, entry))
        else:
            unused.append(written)
    if not claims:
        raise DataError(
            f"No name in {source} is that of a mesh: it has {listing(unused) or 'none'}, "
            f"and the meshes are {listing(list(meshes))}. Write the names of the files."
        )

    points: dict[str, np.ndarray] = {}
    doubtful = []
    for name, rivals in claims.items():
        # Rows for other folders' files of the same name lose to the row whose path agrees furthest.
        best = max(agreement for agreement, _ in rivals)
        unused += [entry.name for agreement, entry in rivals if agreement < best]
        for place, written, point in (entry for agreement, entry in rivals if agreement == best):
            if best == 1:
                doubtful.append(written)
            if point is not None and not np.array_equal(points.setdefault(name, point), point):
                raise DataError(f"{place}: this is a second, different point for {name}. Keep one of them.")
    if doubtful:
        warn(
            f"{source} puts meshes in another folder than theirs: {listing(doubtful)}. They were matched "
            "by file name alone; check that they are the same spines."
        )
    if unused:
        warn(f"{source} names meshes that are not among those given: {listing(unused)}. They are ignored.")
    lacking = [name for name in meshes if name not in points]
    if lacking:
        warn(f"{source} has no point for {listing(lacking)}. Their bases are looked for in the meshes.")
    return points
