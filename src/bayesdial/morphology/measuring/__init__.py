"""From the mesh of a spine to its row of features."""
