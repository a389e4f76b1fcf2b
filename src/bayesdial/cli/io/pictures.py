"""Write a command's plot as a picture file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdial.errors import DataError
from bayesdial.runtime.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")


def check_picture(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in _SUFFIXES:
        raise DataError(f"Cannot draw {path}. End its name with {', '.join(_SUFFIXES)}.")


def save_picture(path: Path, plot: Callable[..., "Figure"], *arguments: Any, **keywords: Any) -> None:
    from bayesdial.report.style.canvas import detached

    with detached(), atomic_path(path) as scratch:
        plot(*arguments, **keywords).savefig(scratch, dpi=150)
