"""Mixtures of Bayesian networks over numbers and angles.

Each folder imports only from those before it: nodes, model, data, results, learning, estimators.
"""
