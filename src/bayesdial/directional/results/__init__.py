"""The fitted mixture, and its answers in the user's units."""
