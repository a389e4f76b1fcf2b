"""Plots of mixtures and of spines."""
