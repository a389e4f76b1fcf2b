"""Pictures of models and data. Each plot draws on the `ax` that it is given, and returns the figure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdial.report.meshes import plot_spine as plot_spine
    from bayesdial.report.meshes import plot_typical_spines as plot_typical_spines

# Names load on first use, so that one family's plots do not import the other family.
_HOMES = {
    "plot_spine": "meshes",
    "plot_typical_spines": "meshes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(_HOMES)
