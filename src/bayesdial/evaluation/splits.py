"""Ways to hold sequences out."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold, LeaveOneGroupOut

from bayesdial.errors import DataError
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


def _kept_together(splits: list[Split], groups: np.ndarray) -> list[Split]:
    """Return the splits, unless one puts members of one of the `groups` (count,) on both sides."""
    parted = [position for train, test in splits for position in test[np.isin(groups[test], groups[train])]]
    if parted:
        raise DataError(
            f"The folds split the group of sequence number {parted[0] + 1}, so training would see its "
            "relatives. Give folds that keep each group whole, or just their number."
        )
    return splits
