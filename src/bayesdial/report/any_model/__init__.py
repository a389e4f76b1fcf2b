"""What works for every kind of model: its graph, its report and its display in a notebook."""
