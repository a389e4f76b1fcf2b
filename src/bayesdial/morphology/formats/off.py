"""Object File Format, with or without colours and normals."""

import re

from bayesdial.morphology.formats import parsing
from bayesdial.morphology.surface.mesh import Mesh

# Some exporters put the counts on the keyword's line, even with no space between.
_KEYWORD = re.compile(r"(?:ST)?C?N?C?OFF(\d*)", re.IGNORECASE)


def read_off(data: bytes) -> Mesh:
    lines = parsing.lines_of(parsing.decode(data))
    if lines and (keyword := _KEYWORD.fullmatch(lines[0][1][0])):
        number, (_, *rest) = lines.pop(0)
        if counts := keyword[1].split() + rest:
            lines.insert(0, (number, counts))
        if not lines:
            raise parsing.truncated("it ends before the numbers of vertices and faces")
    counts = lines[0][1] if lines else []
    if counts[:1] == ["BINARY"]:
        raise parsing.not_a_mesh("text OFF", "it is binary")
    if not 2 <= len(counts) <= 3 or not all(count.isdecimal() and len(count) < 19 for count in counts):
        raise parsing.not_a_mesh("OFF", "it does not start with the numbers of vertices and faces")

    n_vertices, n_faces, body = int(counts[0]), int(counts[1]), lines[1:]
    promise = f"its header gives {n_vertices} vertices and {n_faces} faces"
    if len(body) < n_vertices + n_faces:
        raise parsing.truncated(f"{promise}, but only {len(body)} lines follow")
    surplus = body[n_vertices + n_faces :]
    # A list of edges may follow, but more faces mean that the header is wrong.
    if surplus and len(surplus[0][1]) > 3:
        raise parsing.bad_line(surplus[0], f"nothing more, as {promise}")
    polygons = [parsing.counted_polygon(line) for line in body[n_vertices : n_vertices + n_faces]]
    return Mesh(parsing.coordinates(body[:n_vertices]), parsing.triangles(polygons))
