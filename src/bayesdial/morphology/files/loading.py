"""What the formats share: the call of trimesh, the lines of a text file, and the messages about damage."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bayesdial.errors import DataError, cause_of, import_extra

# The number of a line in its file, and its text.
Line = tuple[int, str]

_DECIMAL_COMMA = re.compile(r"(?<!\S)([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)(?!\S)")


def load(content: bytes, file_type: str, lines_of_numbers: Sequence[Line] = ()) -> Any:
    """Return the `trimesh.Trimesh` of a file's content, with no vertex merged, dropped or renumbered.

    trimesh gets bytes and no path, so it cannot open the materials or textures that a file names.
    Its errors name no place, so if it fails, `lines_of_numbers` are searched for the cause.
    """
    trimesh = import_extra("trimesh", "mesh")
    try:
        with np.errstate(all="ignore"):
            return trimesh.load(
                io.BytesIO(content), file_type, process=False, maintain_order=True, skip_materials=True
            )
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError) as error:
        _check_numbers(lines_of_numbers)
        raise DataError(
            f"the file is damaged or truncated ({cause_of(error)}). Copy or export it again."
        ) from None


def _check_numbers(lines: Sequence[Line]) -> None:
    for line in lines:
        try:
            numbers = [float(word) for word in line[1].split()]
        except ValueError:
            raise bad_line(line, "only numbers") from None
        if len(numbers) < 3:
            raise bad_line(line, "three numbers or more")


def lines_of(text: str) -> list[Line]:
    """Return the lines that hold more than a comment, without that comment."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "," in text:  # exporters that follow the system's locale write decimal commas
        text = _DECIMAL_COMMA.sub(r"\1.\2", text)
    stripped = (line.partition("#")[0].strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(stripped, 1) if line]


def check_not_zeroed(lines: Sequence[Line]) -> None:
    """A failed copy can leave a block of zero bytes. In a format with no counts, nothing else shows it."""
    zeroed = next((line for line in lines if "\x00" in line[1]), None)
    if zeroed is not None:
        raise bad_line(zeroed, "text")


def file_content(lines: Iterable[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode()


def truncated(detail: str) -> DataError:
    return DataError(f"the file is truncated: {detail}. Copy or export it again.")


def not_a_mesh(format: str, detail: str) -> DataError:
    return DataError(f"this is not a mesh in {format} format: {detail}. Export it as OFF, PLY, OBJ or STL.")


def no_faces() -> DataError:
    return DataError("the file has no faces: it is a point cloud or truncated. Export a surface.")


def bad_line(line: Line, expected: str) -> DataError:
    number, text = line
    return DataError(
        f"line {number} reads {text[:60]!r} where there should be {expected}. "
        "The file is damaged or truncated; copy or export it again."
    )
