"""Sufficient statistics: what they are, the kernels that count them, and where they come from."""
