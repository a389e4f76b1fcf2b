"""A graph as a diagram: its layout, its picture and its exports. Knows no model."""
