"""The flags that say how a table's rows form tracks."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import flag_group

TrackTable = Annotated[
    str, typer.Argument(metavar="DATA", help="A table with a row for each time, or - for standard input.")
]


def _flag(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="Tracks", show_default=False)


def _keywords(
    id: Annotated[str | None, _flag("COLUMN", "Tells tracks apart; by default there is one.")] = None,
    time: Annotated[
        str | None, _flag("COLUMN", "The time, or DATE,TIME; by default rows are one unit apart.")
    ] = None,
    time_unit: Annotated[str | None, _flag("UNIT", "The unit of time: seconds, hours, days...")] = None,
    time_zone: Annotated[str | None, _flag("ZONE", "The zone of local times, such as Europe/Madrid.")] = None,
    day_first: Annotated[
        bool | None, _flag(None, "How to read 01/02/2024, if no date shows it.", "--day-first/--month-first")
    ] = None,
) -> dict[str, Any]:
    return dict(locals())


track_flags = flag_group("tracks", _keywords)
