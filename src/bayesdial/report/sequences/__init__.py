"""The diagram, plots and report of a sequence model and of its predictions."""
