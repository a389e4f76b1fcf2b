"""From the user's values to numbered states."""
