"""Which features a classifier's predictions rest on, refinement included."""

import numpy as np

from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.inference.posterior import label_marginals

MOST_SEQUENCES = 300
_MOST_ROWS = 500_000


def sample_of(X: SequenceData) -> SequenceData:
    """A seeded sample of bounded size."""
    order = np.random.default_rng(0).permutation(len(X))[:MOST_SEQUENCES]
    return X[np.sort(order[: max(1, int(np.searchsorted(np.cumsum(X.lengths[order]), _MOST_ROWS)))])]


def mean_support(model: CTBNClassifier, X: SequenceData) -> np.ndarray:
    """[feature, label]: the mean log-odds that a feature gives a label's predicted class over its runner-up.

    The other labels stay at their predicted classes, so this is `explain` averaged over sequences.
    """
    predictor = model._predictor
    network, schema = predictor.network, predictor.network.schema
    pieces = Pieces(schema.encode(X.load(), features=predictor.features), schema.sizes)
    posterior = predictor.posterior(pieces)
    best, cases, rivals = posterior.best(), np.arange(len(X)), []
    for label, chances in enumerate(label_marginals(posterior)):
        rivals.append(best.copy())
        rivals[label][:, label] = np.where(
            np.arange(chances.shape[1]) == best[:, [label]], -1, chances
        ).argmax(1)

    support = np.zeros((len(schema.features), len(schema.labels)))
    for term, weight in predictor.weights.items():
        if term.kind != "label":
            factor = network.factor(term, pieces)
            support[term.node] += [weight * np.mean(factor.at(best) - factor.at(rival)) for rival in rivals]
    if predictor.refinement:
        linear, starts = predictor.refinement.linear, np.cumsum([0, *schema.label_sizes[:-1]])
        theirs = np.column_stack([rival[:, label] for label, rival in enumerate(rivals)])
        for node, slopes in linear.slopes.items():
            logits = linear.centred(pieces, node) @ slopes
            support[node] += (
                logits[cases[:, None], starts + best] - logits[cases[:, None], starts + theirs]
            ).mean(0)
    return support
