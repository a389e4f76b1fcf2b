"""Turn weights of classes into weights of sequences."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.states.encoding import learn_states
from bayesdial.sequences.states.schema import find_column

BALANCED = "balanced"
ClassWeight = str | Mapping[Any, Any] | Sequence[Mapping[Any, float]] | None


def weighted_by_class(
    class_weight: ClassWeight, labels: pl.DataFrame, weights: np.ndarray | None, complete: bool = True
) -> np.ndarray | None:
    """Multiply `weights` [sequence] by the weight of each sequence's class, in every label that has one.

    Unless the labels are the `complete` training data, a class that is named may be absent from them.
    """
    if class_weight is None:
        return weights
    given = np.ones(labels.height) if weights is None else weights
    result = given.copy()
    for name, rule in rules_by_label(class_weight, labels.columns).items():
        column = find_column(labels, name, "label")
        if rule != BALANCED:
            result *= _as_named(column, rule, complete)
        elif complete:
            # The total stays, so that balancing does not make the data seem more or less than it is.
            total = result.sum()
            result *= _balancing(column, given)
            result *= total / result.sum()
        else:
            raise DataError('class_weight="balanced" needs all the data at once. Give each class a number.')
    return result


def rules_by_label(class_weight: ClassWeight, names: list[str]) -> dict[str, Any]:
    """Any form of the setting as {label: "balanced" or {class: weight}}."""
    if isinstance(class_weight, str):
        rules: dict[str, Any] = dict.fromkeys(names, class_weight)
    elif isinstance(class_weight, Sequence) and len(class_weight) == len(names):
        rules = dict(zip(names, class_weight, strict=True))
    elif isinstance(class_weight, Mapping) and not any(isinstance(w, Real) for w in class_weight.values()):
        rules = {str(name): rule for name, rule in class_weight.items()}
    else:
        rules = {names[0]: class_weight if len(names) == 1 else None}
    if not all(isinstance(rule, Mapping) or str(rule) == BALANCED for rule in rules.values()):
        raise DataError(
            f'class_weight is {class_weight!r}. Give "balanced", or weights by label and class, '
            f'such as {{"{names[0]}": {{"yes": 5}}}}.'
        )
    return rules


def class_weight_to_plain(class_weight: ClassWeight, names: list[str]) -> Any:
    """The setting in JSON types. A class becomes text, which names it just as well."""
    if class_weight is None or isinstance(class_weight, str):
        return class_weight
    return {
        name: rule if isinstance(rule, str) else {str(value): float(w) for value, w in rule.items()}
        for name, rule in rules_by_label(class_weight, names).items()
    }


def _balancing(column: pl.Series, weights: np.ndarray) -> np.ndarray:
    """Factors [sequence] that give every class the same sum of `weights` [sequence]."""
    classes = learn_states(column).encode(column)
    sums = np.bincount(classes, weights)[classes]
    return np.asarray(1 / np.where(sums > 0, sums, 1.0))


def _as_named(column: pl.Series, rule: Mapping[Any, Any], complete: bool) -> np.ndarray:
    """Factors [sequence] from the weights of some classes. The others have the weight 1."""
    label = learn_states(column)
    # The last place is for a class that the data lacks.
    by_class = np.ones(label.size + 1)
    for value, weight in rule.items():
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise DataError(f"class_weight is {weight!r} for {label.name} = {value}. Give a positive number.")
        (state,) = label.encode(pl.Series([str(value)]))
        if state == label.size and complete:
            raise DataError(
                f"class_weight names {value!r}, which is no class of {label.name!r} in the training data. "
                f"Use: {', '.join(label.states)}."
            )
        by_class[state] = weight
    return np.asarray(by_class[label.encode(column)])
