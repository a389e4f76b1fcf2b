"""The geometry of a triangle mesh. Knows nothing of spines."""
