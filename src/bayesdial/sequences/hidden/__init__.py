"""Learn with labels that are not known: by structural EM, on expected counts."""
