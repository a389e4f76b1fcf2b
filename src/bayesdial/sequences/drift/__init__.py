"""Find the nodes that behave differently in new data, and keep what is needed to follow them."""
