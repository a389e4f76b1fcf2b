"""Object File Format, with or without colours and normals."""

import re
from contextlib import suppress

import numpy as np

from bayesdial.morphology.files.loading import (
    Line,
    bad_line,
    file_content,
    lines_of,
    load,
    no_faces,
    not_a_mesh,
    truncated,
)
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.morphology.surface.polygons import split_polygons

# The keyword is optional. Some exporters put the counts on its line, even with no space between.
_KEYWORD = re.compile(r"(?:ST)?C?N?C?OFF\s*(.*)", re.IGNORECASE)
_TRIANGLE = re.compile(r"3\s+\d+\s+\d+\s+\d")
_COUNTS = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+\d+)?")


def read_text(text: str) -> Mesh:
    n_vertices, n_faces, body = _split_header(lines_of(text))
    body, surplus = body[: n_vertices + n_faces], body[n_vertices + n_faces :]
    declared = f"its header gives {n_vertices} vertices and {n_faces} faces"
    if len(body) < n_vertices + n_faces:
        raise truncated(f"{declared}, but only {len(body)} lines follow")
    # A list of edges may follow, but more faces mean that the header is wrong.
    if surplus and len(surplus[0][1].split()) > 3:
        raise bad_line(surplus[0], f"nothing more, as {declared}")
    if not n_vertices or not n_faces:
        raise no_faces()

    vertex_lines, face_lines = body[:n_vertices], body[n_vertices:]
    if all(_TRIANGLE.match(line) for _, line in face_lines):
        return _loaded(vertex_lines, face_lines)
    # trimesh fails on a face of five corners, splits a concave one wrongly, and drops one that is cut short.
    return split_polygons(_loaded(vertex_lines, []).vertices, [_polygon(line) for line in face_lines])


def _loaded(vertex_lines: list[Line], face_lines: list[Line]) -> Mesh:
    header, body = ["OFF", f"{len(vertex_lines)} {len(face_lines)} 0"], vertex_lines + face_lines
    loaded = load(file_content(header + [line for _, line in body]), "off", body)
    return Mesh(np.array(loaded.vertices), np.array(loaded.faces))


def _split_header(lines: list[Line]) -> tuple[int, int, list[Line]]:
    """Return the declared numbers of vertices and of faces, and the lines after them."""
    first = lines[0][1] if lines else ""
    keyword = _KEYWORD.fullmatch(first)
    if keyword is None:
        count_line, body = first, lines[1:]
    elif keyword[1]:
        count_line, body = keyword[1], lines[1:]
    elif len(lines) > 1:
        count_line, body = lines[1][1], lines[2:]
    else:
        raise truncated("it ends before the numbers of vertices and faces")
    if count_line.startswith("BINARY"):
        raise not_a_mesh("text OFF", "it is binary")
    counts = _COUNTS.fullmatch(count_line)
    if counts is None:
        raise not_a_mesh("OFF", "it does not start with the numbers of vertices and faces")
    return int(counts[1]), int(counts[2]), body


def _polygon(line: Line) -> list[int]:
    """Return the corners of a face. A colour may follow them on the line."""
    count, *rest = line[1].split()
    with suppress(ValueError):
        corners = [int(corner) for corner in rest[: int(count)]]
        if len(corners) == int(count):
            return corners
    raise bad_line(line, "a face: a count and that many vertex numbers")
