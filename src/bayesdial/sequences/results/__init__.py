"""Answers as frames, under the user's own names."""
