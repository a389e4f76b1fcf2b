"""`bayesdial steps-and-turns`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import OutputTable
from bayesdial.cli.flags.reading import NA_HELP, file_flags, parse_codes
from bayesdial.cli.flags.tracks import TrackTable, track_flags
from bayesdial.cli.io.outputs import check_outputs


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


@file_flags
@track_flags
def command(
    data: TrackTable,
    tracks: dict[str, Any],
    opening: dict[str, Any],
    x: Annotated[str | None, _column("The position to the east, on a flat map.")] = None,
    y: Annotated[str | None, _column("The position to the north, on a flat map.")] = None,
    longitude: Annotated[str | None, _column("Degrees east. Steps are then in kilometres.")] = None,
    latitude: Annotated[str | None, _column("Degrees north.")] = None,
    speed: Annotated[bool, typer.Option("--speed", help="Also add each step's speed.")] = False,
    na: Annotated[list[str] | None, typer.Option(metavar="CODE", help=NA_HELP)] = None,
    output: OutputTable = None,
) -> None:
    """Add the length of each step, and each turn in radians, to a table of positions."""
    check_outputs([data], output)

    from bayesdial.cli.io.mixture_output import cells_as_written
    from bayesdial.directional.regimes.fitted import with_new_columns
    from bayesdial.directional.regimes.movement import steps_and_turns
    from bayesdial.tables.missing_codes import check_code_columns, declared_codes, without_codes
    from bayesdial.tables.read import read_table
    from bayesdial.tables.write import write_table

    table, codes = read_table(data, **opening), declared_codes(parse_codes(na))
    check_code_columns(codes, table)
    known = without_codes(table, codes)
    moved = steps_and_turns(known, x, y, longitude=longitude, latitude=latitude, speed=speed, **tracks)
    new = moved.get_columns()[table.frame.width :]
    write_table(with_new_columns(cells_as_written(table, data, opening, output), *new), output)
