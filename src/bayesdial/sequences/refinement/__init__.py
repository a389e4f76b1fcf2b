"""The conditional refinement: reweighted generative terms, plus one linear factor for each label."""
