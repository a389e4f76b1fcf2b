"""Wavefront OBJ. All objects in a file make one mesh; materials, textures and normals are ignored.

trimesh gets only the vertices, and the faces are read here. Even with `maintain_order`, it repeats the
vertices for each material, counts negative vertex numbers from the end of the file rather than from the
face, which joins the wrong vertices if there are several objects, and splits concave faces wrongly.
"""

from collections.abc import Iterator

import numpy as np

from bayesdial.morphology.files.loading import (
    Line,
    bad_line,
    check_not_zeroed,
    file_content,
    lines_of,
    load,
    not_a_mesh,
    truncated,
)
from bayesdial.morphology.surface.mesh import Edges, Mesh
from bayesdial.morphology.surface.polygons import split_polygons


def read_text(text: str) -> Mesh:
    lines = lines_of(text)
    vertex_lines: list[Line] = []
    polygons = []
    for line, (keyword, *words) in _statements(lines):
        if keyword == "f":
            polygons.append(_polygon(line, words, len(vertex_lines)))
        elif len(words) >= 3:
            vertex_lines.append((line[0], " ".join(words[:3])))
        else:
            raise bad_line(line, "the three coordinates of a vertex")
    if not vertex_lines:
        raise not_a_mesh("OBJ", "it has no line for a vertex")
    check_not_zeroed(lines)

    points = load(file_content(f"v {point}" for _, point in vertex_lines), "obj", vertex_lines)
    mesh = split_polygons(np.array(points.vertices), polygons)
    ends_among_faces = lines[-1][1].split()[0] == "f"
    if ends_among_faces and _lacks_faces(mesh, ends_within_line=not text.endswith(("\n", "\r"))):
        raise truncated("it ends among the faces, with many vertices in none of them")
    return mesh


def _statements(lines: list[Line]) -> Iterator[tuple[Line, list[str]]]:
    """Yield the last line and the words of each vertex and face. A backslash continues a line."""
    carried: list[str] = []
    for line in lines:
        words, carried = carried + line[1].removesuffix("\\").split(), []
        if not words or words[0] not in ("v", "f"):
            continue
        if line[1].endswith("\\"):
            carried = words
        else:
            yield line, words


def _polygon(line: Line, corners: list[str], vertices_so_far: int) -> list[int]:
    """Return a face's vertex numbers, counted from 0. A corner is written as vertex/texture/normal."""
    try:
        numbers = [int(corner.partition("/")[0]) for corner in corners]
    except ValueError:
        numbers = []
    if len(numbers) < 3 or 0 in numbers:
        raise bad_line(line, "a face: three or more vertex numbers, counted from 1")
    return [number - 1 if number > 0 else vertices_so_far + number for number in numbers]


def _lacks_faces(mesh: Mesh, ends_within_line: bool) -> bool:
    """An OBJ declares no counts. What a cut leaves is an open surface, and vertices that no face uses."""
    unused = len(mesh.vertices) - len(np.unique(mesh.faces))
    tolerated = 2 if ends_within_line else max(10, len(mesh.vertices) // 20)
    return unused > tolerated and Edges.of(mesh.faces).open_sides.size > 0
