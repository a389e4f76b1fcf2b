"""Better probabilities for sequences that are not Markov.

The refinement gives each term of the network's likelihood a weight, and adds a logistic regression for
each label. Both are fitted by inner validation: cross-validation within the training sequences.
"""
