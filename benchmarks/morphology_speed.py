"""The time for a folder of real spines, and how time and memory grow with the faces of one mesh."""

import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import reference_folder, timed

from bayesdial import DataWarning, morphology
from bayesdial.morphology.surface.mesh import tube


def bumpy_tube(faces: int) -> morphology.Mesh:
    side = round((faces / 2) ** 0.5)
    along, around = np.meshgrid(np.linspace(0, 3, side), np.arange(side) * 2 * np.pi / side, indexing="ij")
    radius = 0.3 + 0.1 * np.sin(3 * along) + 0.03 * np.cos(3 * around + 5 * along)
    rings = np.stack([radius * np.cos(around) + 0.1 * along**2, radius * np.sin(around), along], axis=-1)
    return tube(rings, None, np.array([0.9, 0, 3.2]))


def growth(scratch: Path) -> None:
    print(f"{'faces':>8}{'seconds':>10}{'peak MB':>10}{'µs a face':>12}{'kB a face':>12}")
    per_face = []
    for faces in (1_000, 10_000, 100_000):
        mesh = bumpy_tube(faces)
        morphology.write_mesh(mesh, scratch / "tube.off")
        seconds, _ = timed(partial(morphology.measure_spine, scratch / "tube.off"))
        tracemalloc.start()
        morphology.measure_spine(scratch / "tube.off")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        time, memory = np.array([seconds * 1e6, peak / 1e3]) / len(mesh.faces)
        per_face.append(np.array([time, memory]))
        print(f"{len(mesh.faces):8}{seconds:10.3f}{peak / 1e6:10.1f}{time:12.1f}{memory:12.2f}")
    time, memory = 10 * per_face[2] / per_face[1]
    print(
        f"ten times the faces: {time:.1f} times the time, {memory:.1f} times the memory  (target: about 10)"
    )


def real_folder(scratch: Path) -> None:
    folder = reference_folder() / "data" / "spine_meshes" / "meshes"
    seconds, table = timed(lambda: morphology.spine_features(folder, n_jobs=1), repeats=1)
    print(f"one thread, reading included: {1000 * seconds / table.height:.1f} ms a mesh")
    command = [sys.executable, "-m", "bayesdial", "morphology", folder, "-o", scratch / "features.csv"]
    seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"the command on {table.height} meshes: {seconds:.1f} s  (target: about 15)")


if __name__ == "__main__":
    warnings.simplefilter("ignore", DataWarning)
    with tempfile.TemporaryDirectory() as name:
        growth(Path(name))
        real_folder(Path(name))
