"""From spine meshes to features, and from features back to meshes."""

from bayesdial.morphology.columns import feature_kinds, spine_clustering_columns

__all__ = ["feature_kinds", "spine_clustering_columns"]
