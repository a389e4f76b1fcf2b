"""Ways to hold sequences out."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold, LeaveOneGroupOut

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.overlap import Overlaps
from bayesdial.sequences.states.labels import group_numbers
from bayesdial.sequences.states.pairing import SequenceKeys

Split = tuple[np.ndarray, np.ndarray]


def make_splits(
    count: int, folds: Any, test_size: float | None, groups: np.ndarray | None, seed: int
) -> list[Split]:
    """Return the training and test positions of each split of `count` sequences.

    With a `test_size` there is one split. Otherwise `folds` is their number, a scikit-learn splitter, or
    each sequence's fold. Sequences with the same number in `groups` (count,) stay on one side.
    """
    positions = np.arange(count)
    units = positions if groups is None else groups
    available = len(np.unique(units))
    what = "sequences" if groups is None else "groups"
    if test_size is not None:
        if not 0 < test_size < 1 or np.ceil(test_size * available) >= available:
            raise DataError(f"Cannot hold out {test_size!r} of {available} {what}. Leave some on each side.")
        return list(
            GroupShuffleSplit(1, test_size=test_size, random_state=seed).split(positions, groups=units)
        )
    if hasattr(folds, "split") and not isinstance(folds, str):
        return _kept_together(list(folds.split(positions, groups=groups)), units)
    if not isinstance(folds, Integral):
        given = (
            group_numbers(folds, SequenceKeys(pl.Series("position", positions), positions), "folds")
            if np.ndim(folds) == 1
            else None
        )
        if given is None or given.max() < 1:
            raise DataError(
                "There must be two folds or more. Give their number, a splitter, or each sequence's fold."
            )
        return _kept_together(list(LeaveOneGroupOut().split(positions, groups=given)), units)
    if not 2 <= int(folds) <= available:
        raise DataError(
            f"Cannot make {folds} folds of {available} {what}. Give from 2 folds up to the number of {what}."
        )
    splitter = (KFold if groups is None else GroupKFold)(folds, shuffle=True, random_state=seed)
    return list(splitter.split(positions, groups=groups))


def without_overlap(splits: list[Split], overlaps: Overlaps, is_shuffled: bool) -> list[Split]:
    """Keep out of training each window that shares rows with a held-out one, and say so.

    Shuffled splits would leave little, so each gives way to a run of neighbours of the same size.
    """
    if is_shuffled:
        in_time = np.argsort(overlaps.places, kind="stable")
        sizes = np.array([len(test) for _, test in splits])
        # A single split holds out the latest windows.
        runs = np.split(in_time[-sizes.sum() :], np.cumsum(sizes)[:-1])
        splits = [(np.setdiff1d(in_time, run), np.sort(run)) for run in runs]
    kept = [(overlaps.apart(train, test), test) for train, test in splits]
    if not all(len(train) for train, _ in kept):
        raise DataError(
            "Every training window of a fold overlaps a held-out one. Give the number of folds, folds that "
            "are runs of neighbouring windows, or a longer stride."
        )
    share = 1 - sum(len(train) for train, _ in kept) / sum(len(train) for train, _ in splits)
    if is_shuffled or share > 0:
        runs_held_out = "runs of neighbouring windows are held out, and " if is_shuffled else ""
        warn(
            f"The windows overlap, so {runs_held_out}training leaves out the {share:.1%} of its windows that "
            "share rows with held-out ones."
        )
    return kept


def _kept_together(splits: list[Split], groups: np.ndarray) -> list[Split]:
    """Return the splits, unless one puts members of one of the `groups` (count,) on both sides."""
    parted = [position for train, test in splits for position in test[np.isin(groups[test], groups[train])]]
    if parted:
        raise DataError(
            f"The folds split the group of sequence number {parted[0] + 1}, so training would see its "
            "relatives. Give folds that keep each group whole, or just their number."
        )
    return splits
