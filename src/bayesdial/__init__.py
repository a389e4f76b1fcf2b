"""Bayesian networks for event sequences in continuous time and for tables with angles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesdial.errors import DataError, DataWarning

if TYPE_CHECKING:
    from bayesdial.directional.mixture import DirectionalMixture as DirectionalMixture
    from bayesdial.evaluation.comparison import evaluate as evaluate
    from bayesdial.loading import load as load
    from bayesdial.sequences.classifier import CTBNClassifier as CTBNClassifier
    from bayesdial.sequences.container import Sequences as Sequences
    from bayesdial.sequences.ctbn import CTBN as CTBN
    from bayesdial.sequences.learning.auto import Auto as Auto
    from bayesdial.sequences.learning.constraint_based import CTPC as CTPC
    from bayesdial.sequences.learning.constraint_based import Hiton as Hiton
    from bayesdial.sequences.learning.constraint_based import Hybrid as Hybrid
    from bayesdial.sequences.learning.markov_blanket import MBCTPC as MBCTPC
    from bayesdial.sequences.learning.score_based import HillClimbing as HillClimbing
    from bayesdial.sequences.learning.score_based import TabuSearch as TabuSearch
    from bayesdial.sequences.on_disk import scan_sequences as scan_sequences
    from bayesdial.sequences.random_models import random_model as random_model
    from bayesdial.sequences.reading import read_sequences as read_sequences

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without numba or scikit-learn.
_HOMES = {
    "CTBN": "sequences.ctbn",
    "CTBNClassifier": "sequences.classifier",
    "Auto": "sequences.learning.auto",
    "CTPC": "sequences.learning.constraint_based",
    "Hiton": "sequences.learning.constraint_based",
    "Hybrid": "sequences.learning.constraint_based",
    "MBCTPC": "sequences.learning.markov_blanket",
    "HillClimbing": "sequences.learning.score_based",
    "TabuSearch": "sequences.learning.score_based",
    "scan_sequences": "sequences.on_disk",
    "random_model": "sequences.random_models",
    "evaluate": "evaluation.comparison",
    "load": "loading",
    "DirectionalMixture": "directional.mixture",
    "Sequences": "sequences.container",
    "read_sequences": "sequences.reading",
}
_SUBPACKAGES = ("datasets", "morphology", "report")

__all__ = ["DataError", "DataWarning"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES])
