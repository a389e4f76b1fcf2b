"""Scores, independence tests and the structure learners that use them."""
