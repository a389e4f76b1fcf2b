"""Tell strange sequences from those that a model was trained on."""
