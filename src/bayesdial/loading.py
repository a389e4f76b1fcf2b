"""Open a saved model of any family."""

import os
from importlib import import_module
from typing import Any

from bayesdial.storage.model_file import damage_reported, read_model

# A file chooses among these classes and nothing else, so loading never runs its code.
_HOMES = {
    "CTBN": "bayesdial.sequences.estimators.ctbn",
    "CTBNClassifier": "bayesdial.sequences.estimators.classifier",
    "DirectionalMixture": "bayesdial.directional.estimators.mixture",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Return the fitted `CTBNClassifier`, `CTBN` or `DirectionalMixture` that `save` wrote."""
    kind, data = read_model(path)
    with damage_reported(path):
        if kind not in _HOMES:
            raise ValueError(f"it holds a model of the unknown kind {kind!r}")
        return getattr(import_module(_HOMES[kind]), kind).from_dict(data)
