"""From spine meshes to features, and from features back to meshes. Mesh files need the extra `mesh`."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use,
# so that naming the package compiles nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
