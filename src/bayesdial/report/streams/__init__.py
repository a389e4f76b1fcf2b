"""Plots of how a stream of batches changes."""
