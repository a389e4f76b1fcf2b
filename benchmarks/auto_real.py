"""`auto` on the real data sets, with the folds, features and labels of each set's published baselines."""

import warnings

import polars as pl
from harness import reference_folder

import bayesdial as bd

LIVER = "ascites hepato spiders edema bili chol albumin alk.phos ast platelet protime stage"
# File, reading keywords, and mean accuracy: the least wanted, logistic regression's, the best baseline's.
SETS = {
    "hydraulic": (
        "cycles.parquet",
        {"id": "cycle", "time": "t", "labels": ["cooler", "valve", "pump", "accumulator", "stable"]},
        (0.84, 0.846, 0.846),
    ),
    "sepsis": (
        "events.csv",
        {
            "id": "case_id",
            "time": "timestamp",
            "features": ["activity", "crp", "lacticacid", "leucocytes"],
            "labels": ["infusion", "diagnosticartastrup", "diagnosticurinaryculture", "sirscrittachypnea"],
        },
        (0.714, 0.724, 0.743),
    ),
    "mvad": (
        "mvad.csv",
        {"id": "id", "steps": "Jul.93:Jun.99", "labels": ["male", "catholic", "Grammar", "gcse5eq"]},
        (0.659, 0.669, 0.675),
    ),
    "pbcseq": (
        "visits.csv",
        {"id": "id", "time": "day", "features": LIVER.split(), "labels": ["status", "sex", "trt"]},
        (0.658, 0.668, 0.726),
    ),
}


def main() -> None:
    warnings.simplefilter("ignore", bd.DataWarning)
    columns = "mean", "at least", "logistic", "best", "hc-bic", "exact", "Brier", "freq. Brier"
    print(f"{'':10}" + "".join(f"{column:>12}" for column in columns))
    for name, (file, keywords, baselines) in SETS.items():
        folder = reference_folder() / "data" / name
        X, y = bd.read_sequences(folder / file, **keywords)
        folds = X.id_column.to_frame().join(
            pl.read_csv(folder / "folds.csv"), keywords["id"], maintain_order="left"
        )
        result = bd.evaluate(
            X, y, ["auto", "hc-bic"], folds=folds["fold"], groups=folds.get_column("run", default=None)
        )
        auto, plain, majority = result.summary.to_dicts()
        figures = [auto["mean_accuracy"], *baselines, plain["mean_accuracy"], auto["global_accuracy"]]
        figures += [auto["global_brier"], majority["global_brier"]]
        print(f"{name:10}" + "".join(f"{figure:12.3f}" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
