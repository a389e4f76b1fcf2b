"""Which features a classifier's predictions rest on, refinement included."""

import numpy as np

from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.inference.posterior import Predictor, label_marginals

_MOST_SEQUENCES, _MOST_ROWS = 300, 500_000


def sample_of(X: SequenceData) -> SequenceData:
    """A seeded sample, with a bounded number of sequences and of rows, but at least one sequence."""
    order = np.random.default_rng(0).permutation(len(X))[:_MOST_SEQUENCES]
    n_fitting = int(np.searchsorted(np.cumsum(X.lengths[order]), _MOST_ROWS))
    return X[np.sort(order[: max(1, n_fitting)])]


def mean_support(predictor: Predictor, X: SequenceData) -> np.ndarray:
    """[feature, label]: the mean log-odds that a feature gives a label's predicted class over its runner-up.

    The other labels stay at their predicted classes, so this is `explain` averaged over sequences.
    """
    schema = predictor.network.schema
    cases = Cases(schema.encode(X.load(), features=predictor.features), schema.sizes, frame=X.load().frame)
    posterior = predictor.posterior(cases)
    best = posterior.best()
    runners_up = np.column_stack(
        [_runner_up(chances, best[:, label]) for label, chances in enumerate(label_marginals(posterior))]
    )
    # For each label, the best states [sequence, label] with that label alone changed.
    rivals = [best.copy() for _ in schema.labels]
    for label, rival in enumerate(rivals):
        rival[:, label] = runners_up[:, label]

    support = np.zeros((len(schema.features), len(schema.labels)))
    for piece in predictor.stages[0]:
        _, node = piece.key
        if piece.features:
            for factor in piece.factors(cases):
                support[node] += [np.mean(factor.at(best) - factor.at(rival)) for rival in rivals]
    return support


def _runner_up(chances: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Each sequence's most probable class by `chances` [sequence, class], other than `best` [sequence]."""
    others = chances.copy()
    others[np.arange(len(best)), best] = -1
    return np.asarray(others.argmax(axis=1))
