"""Regimes: a mixture whose cluster is a hidden chain in continuous time."""
