"""Tell convergence from a slow rise."""

import math


def remaining_gain(earlier: float, later: float) -> float:
    """Estimate what all further steps will gain, from the gains of the last two (Aitken's method).

    Near its limit EM gains a fixed share of the gain before, so the rest is a geometric series.
    Gains that do not shrink have no limit in sight.
    """
    if later <= 0:
        return 0.0
    if later >= earlier:
        return math.inf
    return later**2 / (earlier - later)
