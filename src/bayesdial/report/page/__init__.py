"""The parts of an HTML page, and the templates that show them. Knows no model."""
