"""Plots, graph export and the HTML report. Each plot draws on its `ax`, if given, and returns the figure."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use,
# so that one family's plots do not import the other family.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
