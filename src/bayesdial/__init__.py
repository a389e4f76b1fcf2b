"""Bayesian networks for event sequences in continuous time and for tables with angles."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. They load on first use,
# so that the command line starts without numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
