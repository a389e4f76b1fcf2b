"""`bayesdial morphology`: meshes in, a table of features out."""

from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.flags.options import Jobs, OutputTable
from bayesdial.cli.flags.reading import ENCODING_HELP
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.terminal import note, progress_bars
from bayesdial.errors import DataError
from bayesdial.morphology.measuring.columns import SEGMENTS


def command(
    meshes: Annotated[
        list[str], typer.Argument(metavar="MESHES", help="OFF, PLY, OBJ or STL files, folders or globs.")
    ],
    output: OutputTable = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE|X,Y,Z",
            help="Where each spine leaves its dendrite: a table with the columns file, x, y and z, or one "
            "point. By default the base is looked for.",
        ),
    ] = None,
    segments: Annotated[int, typer.Option(help="The number of rings to fit to each spine.")] = SEGMENTS,
    z_scale: Annotated[
        float, typer.Option(help="Multiply every z coordinate by this: 0.5 if the microscope doubles z.")
    ] = 1.0,
    jobs: Jobs = -1,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help=ENCODING_HELP)] = None,
) -> None:
    """Measure the shapes of dendritic spines: a row of features for each mesh."""
    from bayesdial.morphology.files import SUFFIXES
    from bayesdial.morphology.measuring.batch import measure_all
    from bayesdial.tables.write import write_table

    check_outputs([base], output)
    if output is not None and output.suffix.lower() in SUFFIXES:
        raise DataError(f"The output is a table, but {output} names a mesh. Use a name such as out.csv.")
    with progress_bars():
        batch = measure_all(meshes, _point_or_table(base), segments, jobs, encoding, z_scale)

    for fault in batch.faults:
        note(f"Error: {fault}")
    if batch.table.height:
        write_table(batch.table, output)
        note(f"Measured {batch.table.height} of {batch.table.height + len(batch.faults)} meshes.")
    if batch.faults:
        raise typer.Exit(2)


def _point_or_table(text: str | None) -> list[float] | str | None:
    if text is None or Path(text).exists():
        return text
    try:
        x, y, z = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise DataError(
            f"--base {text!r} is neither a file nor a point. Give a table, or a point as --base 1.5,0,2."
        ) from None
    return [x, y, z]
