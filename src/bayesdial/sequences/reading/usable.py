"""Columns that come along in files but say nothing about a sequence's states."""

from bayesdial.sequences.container import Sequences


def unusable_features(X: Sequences) -> dict[str, str]:
    """Return the features that a model should leave out unless they are named, each with the reason."""
    constant = [c.name for c in X.frame if c.head(1000).n_unique() == 1 and c.n_unique() == 1]
    return dict.fromkeys(constant, "it is constant")
