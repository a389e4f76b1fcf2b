"""Opening a command's inputs, and printing or writing its results."""
