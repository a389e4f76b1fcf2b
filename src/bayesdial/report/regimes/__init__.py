"""The pictures and the report of a model of regimes."""
