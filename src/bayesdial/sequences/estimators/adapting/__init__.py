"""`adapt`: follow a stream of batches, and learn again what has changed in it."""
