"""Wavefront OBJ. All objects in a file make one mesh; materials, textures and normals are ignored."""

import numpy as np

from bayesdial.morphology.formats import parsing
from bayesdial.morphology.surface.mesh import Edges, Mesh


def read_obj(data: bytes) -> Mesh:
    text = parsing.decode(data)
    lines = parsing.lines_of(text)
    vertex_lines: list[parsing.Line] = []
    polygons = []
    carried: list[str] = []
    for number, words in lines:
        words, carried = carried + words, []
        if words[0] not in ("v", "f"):
            continue
        if words[-1].endswith("\\"):
            carried = words[:-1] + words[-1][:-1].split()
        elif words[0] == "v":
            vertex_lines.append((number, words[1:]))
        else:
            polygons.append(_polygon((number, words), len(vertex_lines)))
    if not vertex_lines:
        raise parsing.not_a_mesh("OBJ", "it has no line for a vertex")
    mesh = Mesh(parsing.coordinates(vertex_lines), parsing.triangles(polygons))
    if lines[-1][1][0] == "f" and _lacks_faces(mesh, ends_in_line=not text.endswith("\n")):
        raise parsing.truncated("it ends among the faces, with many vertices in none of them")
    return mesh


def _polygon(line: parsing.Line, vertices_so_far: int) -> list[int]:
    try:
        numbers = [int(word.partition("/")[0]) for word in line[1][1:]]
    except ValueError:
        numbers = []
    if len(numbers) < 3 or 0 in numbers:
        raise parsing.bad_line(line, "a face: three or more vertex numbers, counted from 1")
    return [number - 1 if number > 0 else vertices_so_far + number for number in numbers]


def _lacks_faces(mesh: Mesh, ends_in_line: bool) -> bool:
    """An OBJ states no counts. What a cut leaves is an open surface, and vertices that no face uses."""
    unused = len(mesh.vertices) - len(np.unique(mesh.faces))
    tolerated = 2 if ends_in_line else max(10, len(mesh.vertices) // 20)
    return unused > tolerated and Edges.of(mesh.faces).open_sides.size > 0
