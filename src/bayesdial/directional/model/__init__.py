"""The mixture of networks: its parameters, densities and samples."""
