"""Answers for labels that came as a table of one column.

Such answers are lists of one array, as for any table of labels. scikit-learn's scorers and calibration
take one column for a flat target, and expect the array itself. These lists also answer what they ask of it.
"""

from typing import Any

import numpy as np


class ProbabilitiesOfOneLabel(list[np.ndarray]):
    """A list of one array [sequence, class], which also takes that array's index `[:, column]`."""

    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self[0].shape)

    @property
    def T(self) -> Any:
        return self[0].T

    def __getitem__(self, key: Any) -> Any:
        return self[0][key] if isinstance(key, tuple) else super().__getitem__(key)


class ClassesOfOneLabel(list[np.ndarray]):
    """A list of one array [class], which scikit-learn takes as that array."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        # `np.array` asks for a copy, and gets [1, class] as from any list. scikit-learn calls `np.asarray`,
        # which does not, and needs [class] to see that there is one label.
        return np.array([self[0]] if copy else self[0], dtype=dtype)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, list):
            return super().__eq__(other)
        # scikit-learn finds the positive class by `classes_ == classes_[-1]`, and means the last one.
        return self[0] == (self[0][-1] if other is self[0] else other)

    def tolist(self) -> list[Any]:
        return list(self[0].tolist())
