"""From the user's table to encoded rows."""
