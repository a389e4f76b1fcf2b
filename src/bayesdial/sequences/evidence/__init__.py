"""Pieces of evidence. Each gives factors over the labels, explains itself, and can go on with more rows."""
