"""Threads, seeds, progress and safe writes: what any long computation needs. Knows no model."""
