"""Cross-validation and the comparison of learners."""
