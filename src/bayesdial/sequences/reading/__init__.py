"""Sequences from tables in the layouts that people keep them in."""

from bayesdial.sequences.reading.read import read_sequences

__all__ = ["read_sequences"]
