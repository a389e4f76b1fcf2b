"""Expectation-maximisation (EM): its starts, its loop and the search over sizes. Knows no model."""
