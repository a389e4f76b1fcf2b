"""Structural EM, and the choice of the number of clusters."""
