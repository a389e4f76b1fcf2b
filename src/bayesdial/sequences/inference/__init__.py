"""Questions to a fitted model: predictions, likelihoods and explanations."""
