"""Better probabilities for sequences that are not Markov.

The refinement gives each term of the network's likelihood a weight, and adds regressions on summaries of the
states and the trend states. All is fitted by inner validation: cross-validation within the training data.
"""
