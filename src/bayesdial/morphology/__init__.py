"""From spine meshes to features, and from features back to meshes. Mesh files need the extra `mesh`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesdial.morphology.batch import spine_features as spine_features
    from bayesdial.morphology.clusters import sampled_spines as sampled_spines
    from bayesdial.morphology.clusters import typical_spines as typical_spines
    from bayesdial.morphology.columns import feature_kinds as feature_kinds
    from bayesdial.morphology.columns import spine_clustering_columns as spine_clustering_columns
    from bayesdial.morphology.examples import example_spines as example_spines
    from bayesdial.morphology.files import read_mesh as read_mesh
    from bayesdial.morphology.files import write_mesh as write_mesh
    from bayesdial.morphology.mesh import Mesh as Mesh
    from bayesdial.morphology.rebuild import spine_mesh as spine_mesh
    from bayesdial.morphology.reeb import ReebGraph as ReebGraph
    from bayesdial.morphology.rings import Ring as Ring
    from bayesdial.morphology.spine import Spine as Spine
    from bayesdial.morphology.spine import measure_spine as measure_spine

_HOMES = {
    "Mesh": "mesh",
    "ReebGraph": "reeb",
    "Ring": "rings",
    "Spine": "spine",
    "example_spines": "examples",
    "feature_kinds": "columns",
    "measure_spine": "spine",
    "read_mesh": "files",
    "sampled_spines": "clusters",
    "spine_clustering_columns": "columns",
    "spine_features": "batch",
    "spine_mesh": "rebuild",
    "typical_spines": "clusters",
    "write_mesh": "files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
