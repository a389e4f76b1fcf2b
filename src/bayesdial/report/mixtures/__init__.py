"""The diagram, plots and report of a mixture, and plots of spines."""
