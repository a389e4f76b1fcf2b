"""The `bayesdial` command. Command modules import the library inside their functions, to start fast."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from bayesdial import __version__
from bayesdial.cli.io.terminal import note, show
from bayesdial.errors import DataError, DataWarning, MissingExtraError

# Each is a module in `commands` with a function `command`.
_COMMANDS: list[str] = [
    "demo",
    "inspect",
    "fit",
    "predict",
    "evaluate",
    "explain",
    "anomalies",
    "arc_strength",
    "simulate",
    "cluster",
    "report",
    "export",
    "morphology",
    "meshes",
    "example_meshes",
    "reproduce",
]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _name in _COMMANDS:
    app.command(_name.replace("_", "-"))(import_module(f"bayesdial.cli.commands.{_name}").command)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"bayesdial {__version__}")
        raise typer.Exit


@app.callback()
def _bayesdial(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian networks for event sequences in continuous time and for tables with angles."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, with 2 for bad input, or with 130 after Ctrl-C."""
    seen: set[str] = set()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a name gets its escape, not a crash.
        sys.stdout.reconfigure(errors="backslashreplace")

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        """Print each warning once, without Python's file and line."""
        if str(message) not in seen:
            seen.add(str(message))
            note(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = show_warning
        try:
            app(arguments, prog_name="bayesdial")
        except (DataError, MissingExtraError) as error:
            note(f"Error: {error}")
            sys.exit(2)
        except BrokenPipeError:
            # The reader has left, as `head` does; keep Python's last flush from complaining.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
