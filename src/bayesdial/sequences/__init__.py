"""Continuous-time Bayesian networks and their classifiers."""
