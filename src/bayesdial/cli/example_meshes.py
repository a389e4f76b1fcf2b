"""`bayesdial example-meshes`: made-up spines to try the other commands on."""

from pathlib import Path
from typing import Annotated

import typer

from bayesdial.cli.options import Seed
from bayesdial.cli.terminal import note, progress_bars

Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="The folder to write the meshes into.")
]
Format = Annotated[str, typer.Option(help="ply, obj, off or stl.")]


def command(
    output: Folder,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="The number of spines of each kind.")] = 40,
    format: Format = "ply",
    seed: Seed = 0,
) -> None:
    """Write made-up stubby, thin and mushroom spines as mesh files."""
    from bayesdial.morphology.examples import example_spines
    from bayesdial.morphology.files import check_folder, write_meshes

    check_folder(output, format)
    spines = example_spines(count, random_state=seed)
    with progress_bars():
        write_meshes(spines, output, format)
    note(f"Wrote {len(spines)} meshes to {output}.")
