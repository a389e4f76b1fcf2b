"""Forecasts on the sepsis log, by its folds, beside baselines that need no model.

Each held-out case is cut after every event that changes its activity, up to its first release. From there we
ask for the next different activity, and for the days until the release. Cases with no release have no such
time, and count only for the first question, to their end.
"""

import warnings

import numpy as np
import polars as pl
from harness import reference_folder

import bayesdial as bd

FEATURE_SETS = [["activity"], ["activity", "crp", "lacticacid", "leucocytes"]]


def cuts_of(X: bd.Sequences) -> pl.DataFrame:
    """A row for each cut: the features, the next activity, and the days until release or null."""
    is_release = pl.col("activity").cast(pl.String).str.starts_with("Release")
    return (
        X.to_frame()
        .filter(pl.col("activity").ne_missing(pl.col("activity").shift()).over("case_id"))
        .with_columns(
            next=pl.col("activity").shift(-1).over("case_id"),
            days=(pl.col("timestamp").filter(is_release).min() - pl.col("timestamp")).over("case_id"),
        )
        .filter((is_release.cum_sum() == 0).over("case_id"), pl.col("next").is_not_null())
    )


def one_fold(train: bd.Sequences, test: bd.Sequences) -> pl.DataFrame:
    """The cuts of `test`, with the model's answers and the baselines'."""
    model, seen, cuts = bd.CTBN().fit(train), cuts_of(train), cuts_of(test)
    # Without labels, the present state is all that a network needs of the past.
    starts = cuts.select(model.features_).to_dicts()
    likeliest = model.next_jump(starts).filter(feature="activity").unique("id", keep="first")
    releases = [state for state in model.states_["activity"] if state.startswith("Release")]
    answers = model.time_until(starts, {"activity": releases}).join(
        likeliest, "id", "left", maintain_order="left"
    )
    usual = seen.group_by("activity").agg(
        commonest=pl.col("next").mode().min(), activity_median=pl.col("days").median()
    )
    return cuts.join(usual, "activity", "left", maintain_order="left").with_columns(
        to=answers["to"].cast(pl.String), forecast=answers["median"], training_median=seen["days"].median()
    )


def main() -> None:
    warnings.simplefilter("ignore", bd.DataWarning)
    folder = reference_folder() / "data" / "sepsis"
    for features in FEATURE_SETS:
        X, _ = bd.read_sequences(
            folder / "events.csv", id="case_id", time="timestamp", features=features, time_unit="days"
        )
        folds = X.id_column.to_frame().join(
            pl.read_csv(folder / "folds.csv"), "case_id", maintain_order="left"
        )
        fold = folds["fold"].to_numpy()
        cuts = pl.concat(one_fold(X[fold != held], X[fold == held]) for held in np.unique(fold))
        print(
            f"Features: {', '.join(features)}. {cuts.height:,} cuts, {cuts['days'].count():,} with a release."
        )
        for name, column in (("next_jump", "to"), ("commonest successor", "commonest")):
            right = cuts[column].cast(pl.String).eq_missing(cuts["next"].cast(pl.String))
            print(f"  next activity, {name:24} accuracy {right.mean():.3f}")
        for column in ("forecast", "training_median", "activity_median"):
            errors = (cuts[column] - cuts["days"]).abs()
            print(f"  days, {column:19} mean error {errors.mean():.2f}, median {errors.median():.2f}")


if __name__ == "__main__":
    main()
