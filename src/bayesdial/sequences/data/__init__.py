"""Event sequences as the user gave them, and their unit of time."""
