"""STL, as text or binary. Each triangle has its own three vertices, which cleaning welds."""

import numpy as np

from bayesdial.morphology.files.loading import (
    bad_line,
    check_not_zeroed,
    file_content,
    lines_of,
    load,
    no_faces,
    not_a_mesh,
    truncated,
)
from bayesdial.morphology.surface.mesh import Mesh

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def is_binary(data: bytes) -> bool:
    """A binary header may start with "solid" too, so the declared size decides. Some exporters pad it."""
    size = _declared_size(data)
    return size > _HEADER_BYTES and size <= len(data) < size + _TRIANGLE_BYTES


def _declared_size(data: bytes) -> int:
    n_triangles = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    return _HEADER_BYTES + _TRIANGLE_BYTES * n_triangles


def read_binary(data: bytes) -> Mesh:
    loaded = load(data[: _declared_size(data)], "stl")
    return Mesh(np.array(loaded.vertices), np.array(loaded.faces))


def read_text(text: str) -> Mesh:
    lines = lines_of(text.lower())
    if not lines or not lines[0][1].startswith("solid"):
        raise not_a_mesh("STL", "it is truncated, or text that does not start with 'solid'")
    if not "".join(lines[-1][1].split()).startswith("endsolid"):
        raise truncated("it does not end with 'endsolid'")
    check_not_zeroed(lines)
    vertex_lines = [
        (number, line.removeprefix("vertex")) for number, line in lines if line.startswith("vertex")
    ]
    n_facets = sum(line.split(maxsplit=1)[0] == "facet" for _, line in lines)
    if len(vertex_lines) != 3 * n_facets:
        raise not_a_mesh("STL", "not every facet has three vertices")
    if not vertex_lines:
        raise no_faces()
    for number, point in vertex_lines:
        if len(point.split()) != 3:
            raise bad_line((number, f"vertex{point}"), "the three coordinates of a vertex")

    # One solid with no name: trimesh keeps solids apart, and takes "vertex" in a name for a keyword.
    content = file_content(["solid", *(f"vertex {point}" for _, point in vertex_lines), "endsolid"])
    loaded = load(content, "stl", vertex_lines)
    return Mesh(np.array(loaded.vertices), np.array(loaded.faces))
