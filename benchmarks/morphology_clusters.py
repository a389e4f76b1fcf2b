"""Do clusters recover made-up kinds of spine, and what does BIC say of real ones?

The 7,297 human spines take far longer than the rest, and run only with --human.
"""

import argparse
import warnings

import polars as pl
from harness import reference_folder
from sklearn.metrics import adjusted_rand_score

from bayesdial import DataWarning, DirectionalMixture, morphology


def fitted(table: pl.DataFrame) -> DirectionalMixture:
    columns, angles = morphology.spine_clustering_columns(table)
    return DirectionalMixture(angles=angles, columns=columns, random_state=0).fit(table)


def made_up(seeds: int) -> None:
    for seed in range(seeds):
        table = morphology.spine_features(morphology.example_spines(random_state=seed))
        mixture = fitted(table)
        index = adjusted_rand_score([name.split("_")[0] for name in table["file"]], mixture.predict(table))
        print(
            f"made-up spines, seed {seed}: {mixture.n_clusters_} clusters, adjusted Rand index {index:.3f}"
            "  (target: at least 0.9)",
            flush=True,
        )


def real(name: str, table: pl.DataFrame) -> None:
    mixture = fitted(table)
    print(f"\n{name}: BIC by number of clusters; lower is better  (no target)")
    for size, bic in sorted(mixture.bic_by_k_.items()):
        print(f"{size:4}{bic:14.0f}{'  chosen' * (size == mixture.n_clusters_)}")
    print("weights:", " ".join(f"{weight:.2f}" for weight in mixture.weights_))
    print(f"clear memberships: {mixture.summary().clear_share:.1%}")
    print(f"largest overlap: {largest_overlap(mixture):.2g}", flush=True)
    if "class" in table.columns:
        index = adjusted_rand_score(table["class"], mixture.predict(table))
        print(f"adjusted Rand index against the experts' classes: {index:.3f}")


def largest_overlap(mixture: DirectionalMixture) -> float:
    overlap = mixture.summary().overlap
    return max((overlap[p, q] for p in range(len(overlap)) for q in range(p)), default=0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2, help="how many made-up data sets")
    parser.add_argument("--human", action="store_true", help="cluster the human spines, and nothing else")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    if arguments.human:
        real("human spines", pl.read_csv(reference_folder() / "data" / "spines" / "spines.csv"))
        return
    made_up(arguments.seeds)
    folder = reference_folder() / "data" / "spine_meshes"
    labels = pl.read_csv(folder / "labels.csv")
    real("real meshes", morphology.spine_features(folder).join(labels, on="file", maintain_order="left"))


if __name__ == "__main__":
    main()
