"""STL, as text or binary. Each triangle has its own three vertices, which cleaning welds."""

import io

import numpy as np

from bayesdial.errors import import_extra
from bayesdial.morphology.formats import parsing
from bayesdial.morphology.surface.mesh import Mesh

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_stl(data: bytes) -> Mesh:
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    size = _HEADER_BYTES + _TRIANGLE_BYTES * count
    # A binary header may start with "solid" too, so the length decides. Some exporters pad the end.
    if count and 0 <= len(data) - size < _TRIANGLE_BYTES:
        loaded = import_extra("trimesh", "mesh").exchange.stl.load_stl_binary(io.BytesIO(data[:size]))
        with np.errstate(invalid="ignore"):
            return Mesh(loaded["vertices"].astype(float), loaded["faces"])

    text = parsing.decode(data).lower()
    if "\x00" in text:
        raise parsing.not_a_mesh(
            "STL", f"it is truncated or of another kind, with {len(data)} bytes where {size} are announced"
        )
    lines = parsing.lines_of(text)
    if not lines or not lines[0][1][0].startswith("solid"):
        raise parsing.not_a_mesh("STL", "it is truncated, or text that does not start with 'solid'")
    if not "".join(lines[-1][1]).startswith("endsolid"):
        raise parsing.truncated("it does not end with 'endsolid'")
    vertices = parsing.coordinates([(number, words[1:]) for number, words in lines if words[0] == "vertex"])
    if len(vertices) != 3 * sum(words[0] == "facet" for _, words in lines):
        raise parsing.not_a_mesh("STL", "not every facet has three vertices")
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))
