"""Do clusters recover made-up kinds of spine, and can those of real spines be trusted?

The real data take minutes, and run only when asked for.
"""

import argparse
import warnings
from dataclasses import astuple
from itertools import combinations

import numpy as np
import polars as pl
from harness import reference_folder
from sklearn.metrics import adjusted_rand_score

from bayesdial import DataWarning, DirectionalMixture, morphology
from bayesdial.morphology.examples import KINDS, Proportions, made_up_spine
from bayesdial.morphology.study import DEFINING_MEASURES


def fitted(table: pl.DataFrame, all_columns: bool = False, **settings) -> DirectionalMixture:
    return DirectionalMixture(**morphology.spine_settings(table, all_columns=all_columns), **settings).fit(
        table
    )


def on_measures_alone(table: pl.DataFrame, **settings) -> DirectionalMixture:
    """The clusters of `--spines`, without the slow search for the other columns' network."""
    kinds = dict.fromkeys(DEFINING_MEASURES, "positive")
    return DirectionalMixture(columns=DEFINING_MEASURES, kinds=kinds, **settings).fit(table)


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


def describe(name: str, table: pl.DataFrame, mixture: DirectionalMixture) -> None:
    summary = mixture.summary()
    print(f"\n{name}, {table.height} rows: {mixture.n_clusters_} clusters, {summary.clear_share:.0%} clear")
    print(f"  largest overlap {np.tril(summary.overlap, -1).max():.2f}. {summary.verdict}")
    print("  BIC:", "  ".join(f"{size}: {bic:.0f}" for size, bic in sorted(mixture.bic_by_k_.items())))
    if "class" in table.columns:
        print(f"  agreement with the classes: {adjusted_rand_score(table['class'], mixture.labels_):.2f}")
    if "angle_to_z" in table.columns:
        print(f"  explained variance in the angle to z: {morphology.check_angle_to_z(mixture, table):.1%}")


def three_clusters(table: pl.DataFrame) -> None:
    mixture = fitted(table, n_clusters=3, random_state=0)
    describe("-k 3 (targets: 0.15 or more with the classes; under 10% of the angle)", table, mixture)
    labels = [
        mixture.labels_,
        *(on_measures_alone(table, n_clusters=3, random_state=s).labels_ for s in (1, 2)),
    ]
    agreement = min(adjusted_rand_score(*pair) for pair in combinations(labels, 2))
    print(f"  least agreement among three seeds: {agreement:.2f}  (target: 0.8 or more)")
    means = [table["volume"].filter(mixture.labels_ == cluster).mean() for cluster in range(3)]
    typical = [mesh.volume for mesh in morphology.typical_spines(mixture)]
    print(f"  mean volumes {np.round(means, 2)}, typical {np.round(typical, 2)}  (target: same order)")
    print(f"  stability: {mixture.stability(table, groups='dendrite')['jaccard'].round(2).to_list()}")


def few_rows(table: pl.DataFrame) -> None:
    """Fit all columns to each third of the spines, and score the rest."""
    thirds = np.random.default_rng(0).permutation(table.height) % 3
    for third in range(3):
        training, held_out = table.filter(thirds == third), table.filter(thirds != third)
        chosen, one = fitted(training, True), fitted(training, True, n_clusters=1)
        gain = chosen.score(held_out) - one.score(held_out)
        print(f"{training.height} spines: {chosen.n_clusters_} clusters gain {gain:.1f}  (target: 0 or more)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="made-up", choices=["made-up", "meshes", "few", "human"])
    parser.add_argument("--seed", type=int, default=0, help="the seed of the made-up spines")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    if arguments.data == "made-up":
        for name, table in {
            "three kinds": three_kinds(arguments.seed),
            "continuum": continuum(arguments.seed),
        }.items():
            describe(name, table, on_measures_alone(table))
    elif arguments.data == "meshes":
        table = real_meshes()
        describe("real meshes", table, on_measures_alone(table))
        three_clusters(table)
    elif arguments.data == "few":
        few_rows(real_meshes())
    else:
        table = pl.read_csv(reference_folder() / "data" / "spines" / "spines.csv")
        describe("human spines", table, fitted(table, all_columns=True, family="projected-normal"))


if __name__ == "__main__":
    main()
