"""The one-file report, and the display of a model in a notebook."""
