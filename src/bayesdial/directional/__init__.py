"""Mixtures of Bayesian networks over numbers and angles."""
