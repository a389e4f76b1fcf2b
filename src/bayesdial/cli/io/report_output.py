"""Write the report of a command."""

from pathlib import Path
from typing import Any

from bayesdial.cli.io.terminal import note


def save_report(
    path: Path, model: Any, source: str | None, *data: Any, groups: str | None = None, **keywords: Any
) -> None:
    """A report is passed around, so it names the data's file and not its folder."""
    from bayesdial.report import write_report

    name = source and ("standard input" if source == "-" else Path(source).name)
    write_report(model, path, *data, source=f"{name}, grouped by {groups}" if groups else name, **keywords)
    note(f"Wrote {path}.")
