"""Plots of sequence models and their predictions."""
