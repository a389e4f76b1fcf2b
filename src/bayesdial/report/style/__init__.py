"""What all plots share: axes, colours and text."""
