"""What the formats share: lines of words, numbers, polygons and the ways to complain about them."""

import codecs
import re
from collections.abc import Sequence

import numpy as np

from bayesdial.errors import DataError

# The number of a line in its file, and its words.
Line = tuple[int, list[str]]

_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def truncated(detail: str) -> DataError:
    return DataError(f"the file is truncated: {detail}. Copy or export it again.")


def not_a_mesh(kind: str, detail: str) -> DataError:
    return DataError(f"this is not a mesh in {kind} format: {detail}. Export it as OFF, PLY, OBJ or STL.")


def decode(data: bytes) -> str:
    """Return text with plain line ends. Only names and comments can be other than ASCII."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x00\x1a")


def lines_of(text: str, first_number: int = 1) -> list[Line]:
    """Return the lines that hold more than a comment."""
    split = (line.partition("#")[0].split() for line in text.split("\n"))
    return [(number, words) for number, words in enumerate(split, first_number) if words]


def coordinates(lines: Sequence[Line]) -> np.ndarray:
    """Return the first three words of each line as a point."""
    try:
        return np.array([words[:3] for _, words in lines], dtype=float).reshape(len(lines), 3)
    except ValueError:
        return np.array([_point(line) for line in lines])


def _point(line: Line) -> list[float]:
    # Exporters that follow the system's locale write decimal commas.
    words = [word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word for word in line[1][:3]]
    try:
        x, y, z = map(float, words)
    except ValueError:
        raise bad_line(line, "the three coordinates of a vertex") from None
    return [x, y, z]


def counted_polygon(line: Line, start: int = 0) -> list[int]:
    """Read a count at word `start`, and that many vertex numbers after it."""
    words = line[1]
    try:
        count = int(words[start])
        polygon = list(map(int, words[start + 1 : start + 1 + count]))
        if len(polygon) == count:
            return polygon
    except (ValueError, IndexError):
        pass
    raise bad_line(line, "a face: a count and that many vertex numbers")


def bad_line(line: Line, expected: str) -> DataError:
    number, words = line
    return DataError(
        f"line {number} reads {' '.join(words)[:60]!r} where there should be {expected}. "
        "The file is damaged or truncated; copy or export it again."
    )


def triangles(polygons: Sequence[Sequence[int]]) -> np.ndarray:
    """Split polygons into fans of triangles. Points and lines have no surface and are left out."""
    fans = [(corners[0], *corners[i : i + 2]) for corners in polygons for i in range(1, len(corners) - 1)]
    try:
        return np.array(fans, dtype=np.int64).reshape(-1, 3)
    except OverflowError:
        raise DataError("a face has a vertex index that is far out of range. Export it again.") from None
