"""Check and save the settings that models with hidden clusters share."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesdial.errors import DataError

MOST_CLUSTERS = 200


def whole_number(value: Any, name: str, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise DataError(f"{name} is {value!r}. Give a whole number from {least}.")
    return int(value)


def amount(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise DataError(f"{name} is {value!r}. Give a number from 0.")
    return float(value)


def cluster_counts(
    n_clusters: int | Iterable[int], n_rows: float, default: range, unit: str = "rows"
) -> list[int]:
    """The numbers of clusters to try. Only the default is cut down to suit little data."""
    if isinstance(n_clusters, range) and n_clusters == default:
        return [size for size in default if size <= n_rows]
    listed = (
        n_clusters if isinstance(n_clusters, Iterable) and not isinstance(n_clusters, str) else [n_clusters]
    )
    sizes = set()
    for given in listed:
        size = whole_number(given, "The number of clusters", 1)
        if size > n_rows:
            raise DataError(
                f"{size} clusters were asked for, but there are only {n_rows:g} {unit}. "
                "Ask for fewer clusters."
            )
        if size > MOST_CLUSTERS:
            raise DataError(f"{size} clusters were asked for. Ask for at most {MOST_CLUSTERS}.")
        sizes.add(size)
    if not sizes:
        raise DataError(f"n_clusters is {n_clusters!r}, which is empty. Give a number, or range(1, 11).")
    return sorted(sizes)


def to_plain(setting: Any) -> Any:
    """Write settings as JSON can hold them, keeping ranges and keys that are numbers."""
    if isinstance(setting, range):
        return {"range": [setting.start, setting.stop, setting.step]}
    if isinstance(setting, Mapping):
        return {"items": [[to_plain(key), to_plain(value)] for key, value in setting.items()]}
    if isinstance(setting, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(setting, Iterable) and not isinstance(setting, str):
        return [to_plain(item) for item in setting]
    return setting.item() if isinstance(setting, np.generic) else setting


def from_plain(plain: Any) -> Any:
    """Undo `to_plain`."""
    if not isinstance(plain, Mapping):
        return plain
    if "range" in plain:
        return range(*plain["range"])
    return {key: from_plain(value) for key, value in plain["items"]}
