"""The trend evidence of all features at once, for cases whose rows are all in memory, as a monitor's are."""

from collections.abc import Sequence

import numpy as np

from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.evidence.linear import TrendEvidence
from bayesdial.sequences.trends import kernels

# So many cases × summaries stay in the processor's cache.
_CELLS_AT_ONCE = 2**17


class RememberedTrends:
    """Gives the sum of some pieces' `logits`, with their summaries end to end."""

    def __init__(self, pieces: Sequence[TrendEvidence]) -> None:
        self._tracks, scores = pieces[0].tracks, [piece.coefficients for piece in pieces]
        self._signals = np.array([self._tracks.place_of(piece.states) for piece in pieces])
        self._bounds = np.cumsum([0, *(len(score.columns) for score in scores)])
        self._wanted = np.hstack([piece.places for piece in pieces])
        self._centres = np.concatenate([score.centres for score in scores])
        self._limits = np.concatenate([score.reach for score in scores])
        self._slopes = np.concatenate([score.slopes for score in scores])

    def logits(self, cases: Cases) -> np.ndarray:
        """Log-odds [case, label state] for cases that are `all_past`."""
        tracks, counts, slots = self._tracks.kept_in(cases.past)
        # Cases of one age have their counts in the same places, which then are looked up once.
        order = np.argsort(cases.ages) if len(cases) > 1 else np.zeros(1, np.intp)
        slots, count = slots[cases.owners[order]], max(1, _CELLS_AT_ONCE // max(1, len(self._centres)))
        logits = np.empty((len(cases), self._slopes.shape[1]))
        for start in range(0, len(cases), count):
            some = slice(start, start + count)
            centred = kernels.kept_shares(
                (tracks, counts, slots[some]),
                self._signals,
                self._bounds,
                self._wanted,
                self._centres,
                self._limits,
            )
            logits[order[some]] = centred @ self._slopes
        return logits
