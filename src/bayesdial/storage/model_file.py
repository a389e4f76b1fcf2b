"""Read and write the JSON model file."""

import base64
import hashlib
import json
import math
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bayesdial import __version__
from bayesdial.errors import DataError
from bayesdial.runtime.atomic import atomic_path

FORMAT_VERSION = 2
# Larger arrays are packed. As text they take over twice the room, and several times as long to read.
LARGEST_PLAIN_ARRAY = 2**10
_LARGEST_ARRAY = 2**26
_REMEDY = "Restore it from a copy, or fit the model again."


def write_model(path: str | os.PathLike[str], kind: str, model: Mapping[str, Any]) -> None:
    """Write a model's plain data (JSON types and NumPy arrays, all finite) atomically."""
    plain = json.loads(json.dumps(model, default=_plain, allow_nan=False))
    document = {
        "format": "bayesdial",
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": kind,
        "sha256": _digest(plain),
        "model": plain,
    }
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document) + "\n", encoding="utf-8")


def read_model(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """Return a model file's kind and plain data."""
    try:
        document = json.loads(Path(path).read_bytes(), parse_constant=_refuse_constant)
    except OSError as error:
        raise DataError(f"Cannot read the model file {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is damaged or not a model file: it is not whole JSON. {_REMEDY}") from error
    if not isinstance(document, dict) or "format_version" not in document:
        raise DataError(f"{path} is not a bayesdial model file. Give a file that bayesdial saved.")
    version = document["format_version"]
    if type(version) is not int or version < 1:
        raise DataError(f"{path} is damaged: its format version is {version!r}. {_REMEDY}")
    if version > FORMAT_VERSION:
        raise DataError(
            f"{path} comes from a newer bayesdial: it has format version {version}, and this release "
            f"reads up to {FORMAT_VERSION}. Upgrade bayesdial to open it."
        )
    with damage_reported(path):
        if document["sha256"] != _digest(document["model"]):
            raise ValueError("its content does not match its checksum")
        return str(document["kind"]), dict(_unpacked(document["model"]))


@contextmanager
def damage_reported(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any failure to rebuild a model from a file's data into a `DataError`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, zlib.error) as error:
        cause = f"the entry {error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"{path} is damaged: {cause}. {_REMEDY}") from error


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")


def finite_array(saved: Any) -> np.ndarray:
    """Numbers from a model file. NumPy alone would take a null for NaN."""
    array = np.array(saved, float)
    if not np.isfinite(array).all():
        raise ValueError("it has something else where a number belongs")
    return array


def _digest(model: Any) -> str:
    """A checksum that ignores layout and key order, so that a reformatted file still opens."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _unpacked(value: Any) -> Any:
    """The same data, with each packed array as a NumPy array."""
    if isinstance(value, list):
        # Lists of plain numbers are most of a file, and need no copy.
        holds_objects = any(isinstance(item, dict) for item in value)
        return [_unpacked(item) for item in value] if holds_objects else value
    if not isinstance(value, dict):
        return value
    if value.keys() != {"shape", "packed_float64"}:
        return {key: _unpacked(item) for key, item in value.items()}
    cells = math.prod(value["shape"])
    if not 0 < cells <= _LARGEST_ARRAY:
        raise ValueError(f"it claims a table of {cells:,} cells")
    raw = zlib.decompressobj().decompress(base64.b64decode(value["packed_float64"]), 8 * cells)
    return np.frombuffer(raw, "<f8").reshape(value["shape"])


def _plain(value: Any) -> Any:
    """A NumPy array or scalar as JSON types. A large array is packed."""
    if isinstance(value, np.ndarray) and value.size > LARGEST_PLAIN_ARRAY and np.isfinite(value).all():
        packed = zlib.compress(value.astype("<f8").tobytes(), 1)
        return {"shape": value.shape, "packed_float64": base64.b64encode(packed).decode()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a model file cannot hold a value of type {type(value).__name__}")
