"""Bayesian networks for event sequences in continuous time and for tables with angles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesdial.errors import DataError, DataWarning

if TYPE_CHECKING:
    from bayesdial.directional.mixture import DirectionalMixture as DirectionalMixture
    from bayesdial.sequences.container import Sequences as Sequences
    from bayesdial.sequences.reading import read_sequences as read_sequences

__version__ = "0.1.0"

# Names load on first use, so that the command line starts without numba or scikit-learn.
_HOMES = {
    "DirectionalMixture": "directional.mixture",
    "Sequences": "sequences.container",
    "read_sequences": "sequences.reading",
}
_SUBPACKAGES = ("datasets", "morphology")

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
