"""One module for each way in which a table can hold sequences."""
