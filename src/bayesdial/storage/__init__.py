"""The versioned model file: plain data in and out. Knows no model."""
