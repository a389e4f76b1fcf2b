"""`bayesdial example-meshes`: made-up spines to try the other commands on."""

from typing import Annotated

import typer

from bayesdial.cli.flags.options import MeshFolder, MeshFormat, Seed
from bayesdial.cli.io.terminal import note, progress_bars


def command(
    output: MeshFolder,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=10_000, help="The number of spines of each kind.")
    ] = 40,
    format: MeshFormat = "ply",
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
