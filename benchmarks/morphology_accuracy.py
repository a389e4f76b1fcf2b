"""How well the features describe 331 real spines, and how close the geodesic distances are."""

import warnings

import numpy as np
import polars as pl
from harness import reference_folder
from scipy.spatial.transform import Rotation
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from bayesdial import DataWarning, morphology
from bayesdial.morphology.measuring.base import thinner_end
from bayesdial.morphology.surface.geodesic import geodesic_distances
from bayesdial.morphology.surface.mesh import Edges


def forest_accuracy(table: pl.DataFrame) -> float:
    """300 trees, angles as cosine and sine, five stratified folds, three seeds."""
    columns = []
    for name, kind in morphology.feature_kinds(table).items():
        values, turns = table[name].to_numpy(), {"circular": 1, "axial": 2}.get(kind)
        columns += [np.cos(turns * values), np.sin(turns * values)] if turns else [values]
    scores = [
        cross_val_score(
            RandomForestClassifier(300, random_state=seed),
            np.column_stack(columns),
            table["class"].to_numpy(),
            cv=StratifiedKFold(5, shuffle=True, random_state=seed),
        )
        for seed in range(3)
    ]
    return float(np.mean(scores))


def change_under_motion(spine: morphology.Spine, rng: np.random.Generator) -> float:
    moved = Rotation.from_quat(rng.normal(size=4)).apply(spine.mesh.vertices) + rng.uniform(-50, 50, 3)
    features = morphology.measure_spine((moved, spine.mesh.faces)).features
    return max(abs(features[name] - value) for name, value in spine.features.items())


def geodesic_excess(spine: morphology.Spine) -> float:
    """The mean excess over distances with 35 nodes an edge, beyond a tenth of the length."""
    vertices, faces = spine.mesh
    hub = len(vertices) - 1
    in_cap = (faces == hub).any(axis=1)
    rim = faces[in_cap][faces[in_cap] != hub].reshape(-1, 2)
    wall = morphology.Mesh(vertices, faces[~in_cap])
    fine = geodesic_distances(wall, Edges.of(wall.faces), rim, edge_nodes=35)[:hub]
    far = fine > fine.max() / 10
    return float(np.mean(spine.distances[:hub][far] / fine[far] - 1))


def main() -> None:
    warnings.simplefilter("ignore", DataWarning)
    folder = reference_folder() / "data" / "spine_meshes"
    table = morphology.spine_features(folder / "meshes")
    finite = np.isfinite(table[:, 2:].to_numpy()).all(axis=1).sum()
    ratios = [morphology.spine_mesh(row).volume / row["volume"] for row in table.iter_rows(named=True)]
    low, median, high = np.percentile(ratios, [5, 50, 95])
    rated = table.join(pl.read_csv(folder / "labels.csv"), on="file", maintain_order="left")
    rated = rated.filter(pl.col("class") != "outlier")
    majority = rated["class"].value_counts()["count"].max() / rated.height

    spines = [morphology.measure_spine(folder / "meshes" / name) for name in table["file"]]
    marked = [spine for spine in spines if spine.base_rule == "marked"]
    rng = np.random.default_rng(0)
    change = max(change_under_motion(spine, rng) for spine in spines)
    good_guesses = [s.distances[thinner_end(s.mesh)] <= s.features["length"] / 4 for s in marked]
    excess = np.mean([geodesic_excess(spine) for spine in marked[::11]])

    for figure, value, target in [
        ("meshes with finite features", f"{finite} of {table.height}", "all"),
        ("rebuilt / original volume, median", f"{median:.3f}", "0.93 to 1.05"),
        ("  5th to 95th percentile", f"{low:.2f} to {high:.2f}", ""),
        (f"experts' class, {rated.height} spines", f"{forest_accuracy(rated):.3f}", "at least 0.70"),
        ("  always the commonest class", f"{majority:.3f}", ""),
        ("largest change under rigid motion", f"{change:.1e}", "at most 1e-9"),
        ("forced guesses within L/4 of the rim", f"{np.mean(good_guesses):.0%}", ""),
        ("geodesic excess over 35 nodes an edge", f"{excess:.1%}", ""),
    ]:
        print(f"{figure:40}{value:>14}  {target}")


if __name__ == "__main__":
    main()
