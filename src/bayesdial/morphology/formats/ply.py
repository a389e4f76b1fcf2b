"""Polygon File Format, as text or as binary of either byte order."""

import codecs
import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesdial.morphology.formats import parsing
from bayesdial.morphology.surface.mesh import Mesh

_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPE_NAMES = {
    "b": "char int8",
    "B": "uchar uint8",
    "h": "short int16",
    "H": "ushort uint16",
    "i": "int int32",
    "I": "uint uint32",
    "q": "int64",
    "Q": "uint64",
    "f": "float float32",
    "d": "double float64",
}
_CODES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split()}
_CORNER_LISTS = ("vertex_indices", "vertex_index")


@dataclass
class _Element:
    name: str
    count: int
    # A property has one type code, or two for a list: that of its length and that of its items.
    properties: dict[str, str] = field(default_factory=dict)

    def cut_short(self) -> Exception:
        return parsing.truncated(f"it holds fewer than the {self.count} {self.name} records of its header")


def read_ply(data: bytes) -> Mesh:
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = parsing.decode(data).encode()
    if data.lstrip()[:3].lower() != b"ply":
        raise parsing.not_a_mesh("PLY", "it does not start with 'ply'")
    # Binary data may start with a byte that looks like a line end, so the first line shows which is used.
    line_end = rb"\r\n" if b"\r\n" in data[:8] else rb"[\r\n]"
    end = re.search(rb"[\r\n]\s*end_header[ \t]*(?:" + line_end + rb"|\n)", data)
    if end is None:
        raise parsing.truncated("its header has no end")
    header = parsing.decode(data[: end.end()])
    order, elements = _read_header(header)

    names = {element.name: element.properties for element in elements}
    corners = next((name for name in _CORNER_LISTS if len(names.get("face", {}).get(name, "")) == 2), None)
    if any(len(names.get("vertex", {}).get(axis, "")) != 1 for axis in "xyz"):
        raise parsing.not_a_mesh("PLY", "its vertices have no x, y and z")
    if corners is None:
        raise parsing.not_a_mesh("PLY", "it has no faces, only points or strips")
    if order:
        return _read_binary(data, end.end(), order, elements, corners)
    lines = parsing.lines_of(parsing.decode(data[end.end() :]), header.count("\n") + 1)
    return _read_text(lines, elements, corners)


def _read_header(header: str) -> tuple[str, list[_Element]]:
    order, elements = "", []
    for line in parsing.lines_of(header):
        keyword, *words = line[1]
        try:
            if keyword == "format":
                order = _BYTE_ORDERS[words[0]]
            elif keyword == "element":
                elements.append(_Element(words[0], abs(int(words[1]))))
            elif keyword == "property":
                types = words[1:3] if words[0] == "list" else words[:1]
                elements[-1].properties[words[-1]] = "".join(_CODES[name] for name in types)
        except (KeyError, IndexError, ValueError):
            raise parsing.bad_line(line, f"a PLY {keyword}") from None
    return order, [element for element in elements if element.properties]


def _read_text(lines: list[parsing.Line], elements: list[_Element], corners: str) -> Mesh:
    for element in elements:
        records, lines = lines[: element.count], lines[element.count :]
        if len(records) < element.count:
            raise element.cut_short()
        if element.name == "vertex":
            places = [list(element.properties).index(axis) for axis in "xyz"]
            vertices = parsing.coordinates(
                [(number, [words[i] for i in places if i < len(words)]) for number, words in records]
            )
        elif element.name == "face":
            before = list(element.properties.values())[: list(element.properties).index(corners)]
            polygons = [parsing.counted_polygon(line, _words_taken(line[1], before)) for line in records]
    if lines:
        raise parsing.bad_line(lines[0], "nothing more, by the counts in the header")
    return Mesh(vertices, parsing.triangles(polygons))


def _words_taken(words: list[str], properties: list[str]) -> int:
    taken = 0
    for codes in properties:
        is_list = len(codes) == 2 and taken < len(words) and words[taken].isdecimal()
        taken += 1 + (int(words[taken]) if is_list else 0)
    return taken


def _read_binary(data: bytes, offset: int, order: str, elements: list[_Element], corners: str) -> Mesh:
    columns = {}
    for element in elements:
        try:
            columns[element.name], offset = _read_records(data, offset, order, element)
        except (struct.error, ValueError, OverflowError):
            raise element.cut_short() from None
    if data[offset:].strip(b"\r\n\x00 "):
        raise parsing.not_a_mesh("PLY", "it holds more data than its header announces")
    vertices = np.column_stack([columns["vertex"][axis] for axis in "xyz"]).astype(float)
    return Mesh(vertices, parsing.triangles(columns["face"][corners]))


def _read_records(data: bytes, offset: int, order: str, element: _Element) -> tuple[dict[str, Any], int]:
    if all(len(codes) == 1 for codes in element.properties.values()):
        record = np.dtype([(name, order + code) for name, code in element.properties.items()])
        table = np.frombuffer(data, record, element.count, offset)
        return {name: table[name] for name in element.properties}, offset + table.nbytes

    columns: dict[str, list[Any]] = {name: [] for name in element.properties}
    for _ in range(element.count):
        for name, codes in element.properties.items():
            (value,) = struct.unpack_from(order + codes[0], data, offset)
            offset += struct.calcsize(order + codes[0])
            if len(codes) == 2:
                layout = f"{order}{value}{codes[1]}"
                value = struct.unpack_from(layout, data, offset)
                offset += struct.calcsize(layout)
            columns[name].append(value)
    return columns, offset
