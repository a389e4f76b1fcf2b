"""The network: its graph, its parameters and how they are estimated."""
