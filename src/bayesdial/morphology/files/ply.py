"""Polygon File Format, as text or as binary of either byte order.

Its header declares elements, such as vertices and faces, with the number of records of each and the
properties of a record. A property is one number, or a list: a length followed by that many numbers.
"""

import io
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesdial.errors import DataError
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

_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_STRUCT_CODES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I",
    "int64": "q", "uint64": "Q", "float": "f", "double": "d", "float32": "f", "float64": "d",
}  # fmt: skip
_CORNERS = "vertex_indices"
_LIST_LENGTH, _LIST_ITEMS = "f0", "f1"  # the fields of a binary list in trimesh
_KEPT_NAMES = ("vertex", "x", "y", "z", _CORNERS)
_DISGUISE = "raw_"


@dataclass(frozen=True)
class _Property:
    item_type: str
    length_type: str | None = None  # of a list


@dataclass(frozen=True)
class _Element:
    count: int
    properties: dict[str, _Property] = field(default_factory=dict)

    @property
    def lists(self) -> list[str]:
        return [name for name, declared in self.properties.items() if declared.length_type]


def is_binary(data: bytes) -> bool:
    header = data.partition(b"end_header")[0]
    return re.search(rb"[\r\n]\s*format\s+binary", header) is not None


def read_text(text: str) -> Mesh:
    _, elements, body = _split_header(lines_of(text))
    start = 0
    for name, element in elements.items():
        records = body[start : start + element.count]
        if len(records) < element.count:
            raise _too_few_records(name, element)
        for line in records:
            if not _is_whole_record(line[1].split(), element):
                raise bad_line(line, f"a {name} as the header declares it")
        start += element.count
    if start < len(body):
        raise bad_line(body[start], "nothing more, by the counts in the header")

    content = _plain_header("ascii", elements) + file_content(line for _, line in body)
    records_of = _loaded_records(content, body)
    polygons = records_of["face"][_CORNERS]
    if elements["face"].count == 1:  # trimesh may drop the axis of a single record
        polygons = polygons.reshape(1, -1)
    return _mesh(records_of["vertex"], polygons)


def read_binary(data: bytes) -> Mesh:
    # The body may start with a byte that looks like a line end, so the first line shows which is used.
    line_end = rb"\r\n|\n" if b"\r\n" in data[:8] else rb"\r|\n"
    end = re.search(rb"[\r\n]\s*end_header[ \t]*(?:" + line_end + rb")", data)
    if end is None:
        raise truncated("its header has no end")
    # Its keywords are ASCII, and its comments are not used.
    format, elements, _ = _split_header(lines_of(data[: end.end()].decode("ascii", "ignore")))
    if format not in _BYTE_ORDERS:
        raise not_a_mesh("PLY", "its header declares both text and binary")
    body = data[end.end() :]

    records_of = _loaded_even_records(_plain_header(format, elements) + body, elements)
    if records_of is not None:
        return _mesh(records_of["vertex"], records_of["face"][_CORNERS][_LIST_ITEMS])
    records_of = _unpacked_records(body, _BYTE_ORDERS[format], elements)
    return _mesh(records_of["vertex"], records_of["face"][_CORNERS])


def _mesh(vertex_records: Any, polygons: Any) -> Mesh:
    with np.errstate(invalid="ignore"):  # a NaN is refused when the mesh is cleaned
        vertices = np.column_stack([vertex_records[axis] for axis in "xyz"]).astype(float)
    return split_polygons(vertices, polygons)


def _split_header(lines: list[Line]) -> tuple[str, dict[str, _Element], list[Line]]:
    """Return the format, the elements by name, and the lines after the header."""
    if not lines or not lines[0][1].lower().startswith("ply"):
        raise not_a_mesh("PLY", "it does not start with 'ply'")
    end = next((place for place, (_, line) in enumerate(lines) if line == "end_header"), None)
    if end is None:
        raise truncated("its header has no end")

    format = "ascii"
    elements: dict[str, _Element] = {}
    properties = None  # of the latest element
    for line in lines[:end]:
        match line[1].replace("vertex_index", _CORNERS).split():
            case ["format", format, *_] if format == "ascii" or format in _BYTE_ORDERS:
                pass
            case ["element", name, count] if count.isdecimal() and len(count) < 19 and name not in elements:
                elements[name] = _Element(int(count))
                properties = elements[name].properties
            case ["property", item, name] if properties is not None and item in _STRUCT_CODES:
                properties[name] = _Property(item)
            case ["property", "list", length, item, name] if (
                properties is not None and length in _STRUCT_CODES and item in _STRUCT_CODES
            ):
                properties[name] = _Property(item, length)
            case ["format" | "element" | "property" as keyword, *_]:
                raise bad_line(line, f"a PLY {keyword}")

    vertex, face = elements.get("vertex", _Element(0)), elements.get("face", _Element(0))
    if not set("xyz") <= vertex.properties.keys() - vertex.lists:
        raise not_a_mesh("PLY", "its vertices have no x, y and z")
    if _CORNERS not in face.lists:
        raise not_a_mesh("PLY", "it has no faces, only points or strips")
    if not vertex.count or not face.count:
        raise no_faces()
    in_body = {name: element for name, element in elements.items() if element.count and element.properties}
    return format, in_body, lines[end + 1 :]


def _plain_header(format: str, elements: dict[str, _Element]) -> bytes:
    """Write the header again, so that trimesh parses the records and interprets only the vertices.

    Other names are disguised, or it would split the polygons, and the vertices along a texture's seams.
    Text is declared as double precision, or it would round the digits that the file holds.
    """

    def disguised(name: str) -> str:
        return name if name in _KEPT_NAMES else _DISGUISE + name

    lines = ["ply", f"format {format} 1.0"]
    for element_name, element in elements.items():
        lines.append(f"element {disguised(element_name)} {element.count}")
        for name, declared in element.properties.items():
            item_type = declared.item_type
            if format == "ascii":
                item_type = "int64" if name == _CORNERS else "double"
            types = f"list {declared.length_type} {item_type}" if declared.length_type else item_type
            lines.append(f"property {types} {disguised(name)}")
    return file_content([*lines, "end_header"])


def _is_whole_record(words: list[str], element: _Element) -> bool:
    """Does a line of text hold every property, with whole numbers for the corners of a face?"""
    expected, has_list = 0, False
    for name, declared in element.properties.items():
        if declared.length_type is None:
            expected += 1
            continue
        if expected >= len(words) or not words[expected].isdecimal():
            return False
        first_item, has_list = expected + 1, True
        expected = first_item + int(words[expected])
        if name == _CORNERS and not all(map(str.isdecimal, words[first_item:expected])):
            return False
    # Spare words after a list mean that its length is wrong. Elsewhere they do no harm.
    return len(words) == expected if has_list else len(words) >= expected


def _loaded_records(content: bytes, lines_of_numbers: Sequence[Line] = ()) -> dict[str, Any]:
    """Return each element's properties as trimesh parsed them."""
    elements = load(content, "ply", lines_of_numbers).metadata["_ply_raw"]
    return {name.removeprefix(_DISGUISE): element["data"] for name, element in elements.items()}


def _loaded_even_records(content: bytes, elements: dict[str, _Element]) -> dict[str, Any] | None:
    """Return the records of a binary file, or None if trimesh's reading of it cannot be trusted.

    trimesh takes every list to be as long as the first, but Blender mixes triangles with quadrilaterals.
    """
    try:
        records_of = _loaded_records(content)
    except DataError:
        return None
    if len(records_of) != len(elements) or "face" not in records_of:
        return None
    for records in records_of.values():
        for name in records.dtype.names:
            if records[name].dtype.names and np.ptp(records[name][_LIST_LENGTH]) > 0:
                return None
    return records_of


def _unpacked_records(body: bytes, byte_order: str, elements: dict[str, _Element]) -> dict[str, Any]:
    """Return each element's properties, read one number or list at a time."""
    stream = io.BytesIO(body)

    def take(type_name: str, count: int = 1) -> tuple[Any, ...]:
        layout = f"{byte_order}{count}{_STRUCT_CODES[type_name]}"
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    records_of = {}
    for element_name, element in elements.items():
        columns: dict[str, list[Any]] = {name: [] for name in element.properties}
        try:
            for _ in range(element.count):
                for name, declared in element.properties.items():
                    if declared.length_type:
                        (length,) = take(declared.length_type)
                        columns[name].append(take(declared.item_type, length))
                    else:
                        columns[name].extend(take(declared.item_type))
        except struct.error:
            raise _too_few_records(element_name, element) from None
        records_of[element_name] = columns
    if stream.read().strip(b"\r\n\x00 "):
        raise not_a_mesh("PLY", "it holds more data than its header declares")
    return records_of


def _too_few_records(name: str, element: _Element) -> DataError:
    return truncated(f"it holds fewer than the {element.count} {name} records of its header")
