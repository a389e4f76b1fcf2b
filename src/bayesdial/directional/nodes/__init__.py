"""The kinds of node, one module each, and what they are built from. Start with `interface`."""
