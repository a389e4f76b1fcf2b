"""The `bayesdial` command. Command modules import the library inside their functions, to start fast."""

import atexit
import gc
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from bayesdial import __version__
from bayesdial.cli.io.failures import failures_reported
from bayesdial.cli.io.terminal import compiling_noted, note, show
from bayesdial.errors import DataWarning

# Each is a module in `commands` with a function `command`.
_COMMANDS: list[str] = [
    "demo",
    "inspect",
    "fit",
    "predict",
    "watch",
    "evaluate",
    "explain",
    "anomalies",
    "drift",
    "adapt",
    "arc_strength",
    "rates",
    "rate_ratios",
    "stays",
    "forecast",
    "time_until",
    "next_jump",
    "simulate",
    "cluster_sequences",
    "cluster",
    "conditional",
    "stability",
    "compare",
    "regimes",
    "steps_and_turns",
    "report",
    "export",
    "morphology",
    "meshes",
    "example_meshes",
    "reproduce",
]

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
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
    """Run a command and exit: with 0, with 2 after an error, or with 128 plus the number of a signal."""
    # At exit, Python would search all that numba has loaded for garbage: a fifth of a short command's time.
    atexit.register(gc.freeze)
    seen: set[str] = set()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        """Print each warning once, without Python's file and line."""
        if str(message) not in seen:
            seen.add(str(message))
            note(f"Warning: {message}")

    with failures_reported(), compiling_noted(), warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = show_warning
        # Our readers expand globs themselves, on every system.
        app(arguments, prog_name="bayesdial", windows_expand_args=False)
