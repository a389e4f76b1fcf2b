"""A model's graph: its layout, its picture and its exports."""
