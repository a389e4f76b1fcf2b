"""Readers of mesh files. Each turns a file's bytes into a `Mesh`, with the vertices in the file's order.

OFF, OBJ and PLY are parsed here because trimesh's loaders take a truncated OFF or text PLY for a smaller
mesh, renumber the vertices of an OBJ, and refuse a binary PLY that mixes triangles with other polygons.
"""
