"""The container that holds event sequences."""
