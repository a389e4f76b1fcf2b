"""Flags that several commands share, and the parsing of their values."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesdial.errors import DataError

SHEET_HELP = "The sheet of a workbook; by default the first."

ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed for everything random.")]
Jobs = Annotated[int, typer.Option("--jobs", help="Cores to use; -1 is all of them.")]
OutputTable = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="A CSV, Parquet or .xlsx file; by default CSV is printed."
    ),
]
ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML report here.")
]
MeshFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="The folder to write the meshes into.")
]
MeshFormat = Annotated[str, typer.Option(help="ply, obj, off or stl.")]
Angles = Annotated[
    list[str] | None,
    typer.Option(
        "--angle", metavar="COLUMN=UNIT", help="An angle in degrees, radians or a period. Repeatable."
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A column whose equal values mark related sequences or rows."),
]
Required = Annotated[
    list[str] | None, typer.Option("--require", metavar="PARENT:CHILD", help="An arc to keep. Repeatable.")
]
Forbidden = Annotated[
    list[str] | None, typer.Option("--forbid", metavar="PARENT:CHILD", help="An arc to rule out. Repeatable.")
]


def split_names(text: str | None) -> list[str] | None:
    """Parse "a, b" into a list of names."""
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def parse_pairs(texts: list[str] | None, separator: str, flag: str, form: str) -> list[tuple[str, str]]:
    """Split each value of a repeatable flag in two."""
    pairs = []
    for text in texts or []:
        left, _, right = (part.strip() for part in text.rpartition(separator))
        if not left or not right:
            raise DataError(f"Cannot read {flag} {text!r}. Write it as {flag} {form}.")
        pairs.append((left, right))
    return pairs


def parse_angles(texts: list[str] | None) -> dict[str, str | float] | None:
    """Map each column to its unit: a word such as "degrees", or a period."""
    angles: dict[str, str | float] = {}
    for name, unit in parse_pairs(texts, "=", "--angle", "wind_dir=degrees"):
        is_number = unit.replace(".", "", 1).isdecimal()
        angles[name] = float(unit) if is_number else unit
    return angles or None


def parse_arcs(texts: list[str] | None, flag: str) -> list[tuple[str, str]] | None:
    """Parse "parent:child". Names that hold a colon themselves are joined by an arrow: "a:b->c"."""
    arcs = []
    for text in texts or []:
        separator = "->" if "->" in text else ":"
        arcs += parse_pairs([text], separator, flag, "PARENT:CHILD")
    return arcs or None


def flag_group(name: str, parse: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags that `parse` declares, and pass its result as the argument `name`."""
    flags = inspect.signature(parse).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_flags(**values: Any) -> None:
            parsed = parse(**{flag: values.pop(flag) for flag in flags})
            command(**values, **{name: parsed})

        # Typer finds a command's flags in its signature, so the wrapper's must list both sets.
        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags.values())]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate
