"""Refuse a command's output paths before any long work."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bayesdial.errors import DataError
from bayesdial.runtime.atomic import check_writable


def check_outputs(
    inputs: Iterable[str | Path | None], table: Path | None = None, files: Sequence[Path | None] = ()
) -> None:
    """The `table` and the other `files` must be writable and distinct, and replace no part of an input."""
    outputs = [path for path in (table, *files) if path is not None]
    for path in outputs:
        if path != Path("-"):
            check_writable(path)
    # Only a file that exists can be an input, and listing a large folder takes time.
    parts = _parts(inputs) if any(path.is_file() for path in outputs) else []
    for number, path in enumerate(outputs):
        if path.is_file():
            check_writable(path, parts)
        if any(path.resolve() == other.resolve() for other in outputs[:number]):
            raise DataError(f"{path} is named for two outputs. Give each its own file.")
    if table is not None:
        from bayesdial.tables.write import check_format

        check_format(table)


def _parts(inputs: Iterable[str | Path | None]) -> list[Path]:
    from bayesdial.tables.sources import list_parts

    parts = []
    for source in filter(None, inputs):
        # The reader says what is wrong with an input.
        with suppress(DataError):
            parts += list_parts(source)
    return parts
