"""Write the report of a command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesdial.cli.io.terminal import note

if TYPE_CHECKING:
    from bayesdial.report.any_model.kinds import Model


def save_report(
    path: Path, model: "Model", source: str | None, *data: Any, groups: str | None = None, **keywords: Any
) -> None:
    """Call `write_report` with the `data` that was read from `source`, and say so."""
    from bayesdial.report import write_report

    write_report(model, path, *data, source=_name_of(source, groups), **keywords)
    note(f"Wrote {path}.")


def _name_of(source: str | None, groups: str | None) -> str | None:
    """A report is passed around, so it names the data's file and not its folder."""
    if source is None:
        return None
    name = "standard input" if source == "-" else Path(source).name
    return f"{name}, grouped by {groups}" if groups else name
