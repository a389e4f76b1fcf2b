"""The pages and charts of the papers' experiments."""
