"""`bayesdial meshes`: the clusters of a saved mixture as mesh files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from bayesdial.cli.flags.options import MeshFolder, MeshFormat, Seed
from bayesdial.cli.io.outputs import check_outputs
from bayesdial.cli.io.pictures import check_picture, save_picture
from bayesdial.cli.io.terminal import note, progress_bars
from bayesdial.errors import DataError

if TYPE_CHECKING:
    from bayesdial.directional.estimators.mixture import DirectionalMixture

_MOST_PICTURED = 5


def command(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A mixture saved by `cluster --spines --model`.")
    ],
    output: MeshFolder,
    samples: Annotated[int, typer.Option(min=0, help="New spines to draw from each cluster.")] = 0,
    format: MeshFormat = "ply",
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the clusters, in a PNG, SVG or PDF file.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write each cluster's typical spine, and any number of sampled ones, as mesh files."""
    from bayesdial.loading import load
    from bayesdial.morphology.clusters import sampled_spines, typical_spines
    from bayesdial.morphology.files import check_folder, write_meshes

    check_folder(output, format)
    check_picture(picture)
    # The output folder is made later, so a picture inside a new one cannot be checked yet.
    if picture is not None and (output.is_dir() or picture.parent.resolve() != output.resolve()):
        check_outputs([model], files=[picture])
    mixture = cast("DirectionalMixture", load(model))  # `typical_spines` refuses any other kind.
    try:
        typical = typical_spines(mixture)
    except DataError as error:
        raise DataError(f"{model}: {error}") from None

    meshes = {f"cluster_{cluster}_typical": mesh for cluster, mesh in enumerate(typical)}
    digits = len(str(samples))
    for cluster, drawn in enumerate(sampled_spines(mixture, samples, random_state=seed)):
        for number, mesh in enumerate(drawn, 1):
            meshes[f"cluster_{cluster}_sample_{number:0{digits}}"] = mesh
    with progress_bars():
        write_meshes(meshes, output, format)
    if picture is not None:
        _draw(mixture, min(samples, _MOST_PICTURED), seed, picture)
    note(f"Wrote {len(typical)} typical and {len(meshes) - len(typical)} sampled spines to {output}.")


def _draw(mixture: "DirectionalMixture", samples: int, seed: int, path: Path) -> None:
    from bayesdial.report.mixtures.meshes import plot_typical_spines

    save_picture(path, plot_typical_spines, mixture, samples=samples, random_state=seed)
