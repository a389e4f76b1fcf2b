"""Shares of the evidence for a model that was fitted without holding any sequences out."""

import numpy as np

from bayesdial.errors import warn
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.evidence.shares import evidence_shares, factor_support, term_support
from bayesdial.sequences.evidence.terms import TermEvidence
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.inference import evidence_size
from bayesdial.sequences.inference.posterior import Predictor

_SEQUENCES, _MOST_JUMPS = 400, 400_000


def drawn_shares(fitted: FittedCTBN, predictor: Predictor) -> np.ndarray:
    """Shares [feature, label], measured on seeded sequences that are drawn from the network itself."""
    network, schema, duration = fitted.network, fitted.schema, fitted.usual_duration
    if fitted.counts is not None:
        by_feature = zip(fitted.counts.moves, fitted.counts.firsts, strict=False)
        jumps = _SEQUENCES * sum(moves.jumps.sum() / firsts.sum() for moves, firsts in by_feature)
        duration *= _MOST_JUMPS / max(_MOST_JUMPS, jumps)
    count = min(_SEQUENCES, 4 * evidence_size.cases_at_once(network, predictor.initial_state))
    if count < _SEQUENCES:
        warn(f"Features have so many labels as parents that their shares rest on only {count} sequences.")
    # Sequences that take no time have only their first states, as one that is very short has.
    sequences, labels = fitted.sample(count, duration or 1e-300, np.random.default_rng(0))
    truth, weights = schema.encode_labels(labels), np.ones(count)
    cases = Cases(schema.encode(sequences), schema.sizes, frame=sequences.frame)
    pieces = predictor.stages[0]
    factors = {piece.term: piece.factors(cases)[0] for piece in pieces if isinstance(piece, TermEvidence)}
    support = term_support(network, factors, truth, weights)
    reads = np.zeros((len(schema.features), len(schema.labels)), bool)
    for piece in pieces:
        if piece.features and not isinstance(piece, TermEvidence):
            (node,) = piece.features
            reads[node] = True
            support[node] += [
                factor_support(factor, label, truth, weights)
                for label, factor in enumerate(piece.factors(cases))
            ]
    return evidence_shares(network, list(factors), support, np.ones(len(schema.labels), bool), reads)
