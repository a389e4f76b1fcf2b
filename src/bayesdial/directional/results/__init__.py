"""Scores, summaries and parameters, in the user's units."""
