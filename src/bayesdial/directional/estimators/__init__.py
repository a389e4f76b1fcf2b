"""The scikit-learn class and its settings."""
