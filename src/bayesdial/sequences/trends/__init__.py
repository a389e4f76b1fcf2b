"""Trend states: states of a numeric feature that describe its motion, and the time spent in them."""
