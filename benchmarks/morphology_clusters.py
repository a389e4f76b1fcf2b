"""Do clusters recover made-up kinds of spine, and what do they say of a continuum and of real spines?

Every fit has the default settings. The real data take minutes, and run only when asked for.
"""

import argparse
import warnings
from dataclasses import astuple

import numpy as np
import polars as pl
from harness import reference_folder
from sklearn.metrics import adjusted_rand_score

from bayesdial import DataWarning, DirectionalMixture, morphology
from bayesdial.morphology.examples import KINDS, Proportions, made_up_spine

# The length, the neck and the head: few enough columns for overlap to mean something.
FEW_COLUMNS = ["length", "major_1", "major_5"]


def separation(mixture: DirectionalMixture) -> str:
    summary = mixture.summary()
    overlap = np.tril(summary.overlap, -1).max()
    return f"{mixture.n_clusters_} clusters, {summary.clear_share:.0%} clear, largest overlap {overlap:.2f}"


def fitted(table: pl.DataFrame, seed: int) -> DirectionalMixture:
    columns, angles = morphology.spine_clustering_columns(table)
    return DirectionalMixture(angles=angles, columns=columns, random_state=seed).fit(table)


def three_kinds(seed: int) -> pl.DataFrame:
    table = morphology.spine_features(morphology.example_spines(random_state=seed))
    return table.with_columns(pl.col("file").str.split("_").list.first().alias("class"))


def continuum(seed: int) -> pl.DataFrame:
    """Spines whose proportions are spread evenly between those of the three kinds: there are no types."""
    rng, corners = np.random.default_rng(seed), np.log([astuple(kind) for kind in KINDS.values()])
    blends = np.exp(rng.dirichlet(np.ones(3), 120) @ corners)
    return morphology.spine_features([made_up_spine(Proportions(*blend), rng) for blend in blends])


def real_meshes() -> pl.DataFrame:
    folder = reference_folder() / "data" / "spine_meshes"
    labels = pl.read_csv(folder / "labels.csv")
    return morphology.spine_features(folder).join(labels, on="file", maintain_order="left")


def describe(name: str, table: pl.DataFrame, refit: bool, target: str = "no target") -> None:
    mixture = fitted(table, 0)
    clusters = mixture.predict(table)
    print(f"\n{name}, {table.height} rows: {separation(mixture)}")
    print("  BIC:", "  ".join(f"{size}: {bic:.0f}" for size, bic in sorted(mixture.bic_by_k_.items())))
    if set(FEW_COLUMNS) <= set(table.columns):
        few = DirectionalMixture(columns=FEW_COLUMNS, random_state=0).fit(table)
        print(f"  on {', '.join(FEW_COLUMNS)}: {separation(few)}")
    if "class" in table.columns:
        agreement = adjusted_rand_score(table["class"], clusters)
        print(f"  adjusted Rand index with the classes: {agreement:.2f}  ({target})")
    if refit:
        again = fitted(table, 1)
        agreement = adjusted_rand_score(again.predict(table), clusters)
        print(f"  adjusted Rand index with another seed's {again.n_clusters_} clusters: {agreement:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="made-up", choices=["made-up", "meshes", "human"])
    parser.add_argument("--seed", type=int, default=0, help="the seed of the made-up spines")
    parser.add_argument("--once", action="store_true", help="do not fit again with another seed")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    refit = not arguments.once
    if arguments.data == "made-up":
        describe("three kinds", three_kinds(arguments.seed), refit, "target: at least 0.9")
        describe("continuum", continuum(arguments.seed), refit)
    elif arguments.data == "meshes":
        describe("real meshes", real_meshes(), refit)
    else:
        describe("human spines", pl.read_csv(reference_folder() / "data" / "spines" / "spines.csv"), refit)


if __name__ == "__main__":
    main()
