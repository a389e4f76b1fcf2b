"""Which rows belong together, and when each was recorded. Serves sequences and the tracks of regimes."""
