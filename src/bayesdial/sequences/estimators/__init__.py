"""The scikit-learn classes. Each checks its settings, learns a model and holds it."""
