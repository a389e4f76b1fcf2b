"""Does `anomalies` tell hydraulic cycles with one broken sensor from clean held-out ones, and name it?"""

from dataclasses import replace

import numpy as np
import polars as pl
from harness import reference_folder
from sklearn.metrics import roc_auc_score

import bayesdial as bd

LABELS = ["cooler", "valve", "pump", "accumulator", "stable"]
# Each takes a sensor's values [cycle, second].
FAULTS = {
    "multiplied by 10": lambda values: values * 10,
    "stuck at the cycle's mean": lambda values: values.mean(axis=1, keepdims=True),
    "stuck at the overall mean": lambda values: values.mean(),
    "all 0": lambda values: 0.0,
    "all missing": lambda values: np.nan,
}


def broken(clean: bd.Sequences, sensors: np.ndarray, fault: str) -> bd.Sequences:
    """The cycles, each with its one of the `sensors` [cycle] at fault."""
    columns = []
    for column in clean.frame:
        values = column.to_numpy().reshape(len(clean), -1)
        changed = np.where((sensors == column.name)[:, None], FAULTS[fault](values), values)
        columns.append(pl.Series(column.name, changed.ravel(), nan_to_null=True))
    return replace(clean, frame=pl.DataFrame(columns))


def main(learner: str = "auto") -> None:
    folder = reference_folder() / "data" / "hydraulic"
    X, y = bd.read_sequences(folder / "cycles.parquet", id="cycle", time="t", labels=LABELS)
    folds = X.id_column.to_frame().join(pl.read_csv(folder / "folds.csv"), "cycle", maintain_order="left")
    rng, found = np.random.default_rng(0), {name: [] for name in ["clean", *FAULTS]}
    for fold in range(5):
        train = (folds["fold"] != fold).to_numpy()
        model = bd.CTBNClassifier(learner).fit(X[train], y.filter(train), folds["run"].filter(train))
        clean = X[~train]
        found["clean"].append(model.anomalies(clean))
        for fault in FAULTS:
            sensors = rng.choice(X.features, len(clean))
            found[fault].append(model.anomalies(broken(clean, sensors, fault)).with_columns(sensor=sensors))

    clean = pl.concat(found.pop("clean"))
    print(f"Clean held-out cycles with a p-value under .05: {(clean['p_value'] < 0.05).mean():.3f}")
    print(f"{'one random sensor':28}{'ROC area':>10}{'named':>10}{'p < .05':>10}   (wanted: .95 and .80)")
    for fault, tables in found.items():
        faulty = pl.concat(tables)
        is_faulty = np.repeat([False, True], [clean.height, faulty.height])
        area = roc_auc_score(is_faulty, pl.concat([clean["score"], faulty["score"]]))
        named, flagged = (faulty["feature"] == faulty["sensor"]).mean(), (faulty["p_value"] < 0.05).mean()
        print(f"{fault:28}{area:10.3f}{named:10.3f}{flagged:10.3f}")


if __name__ == "__main__":
    main()
