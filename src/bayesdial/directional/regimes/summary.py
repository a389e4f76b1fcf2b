"""What a model of regimes found, as values and as text."""

from dataclasses import dataclass

import numpy as np

from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP
from bayesdial.directional.results.summary import MixtureSummary, aligned


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegimeSummary(MixtureSummary):
    """Print it for a report. Every value is in the user's units."""

    rates: np.ndarray  # (from, to)
    n_tracks: int
    time_unit: str  # as a plural

    @property
    def verdict(self) -> str:
        """Regimes that overlap can still be told apart by time, so a mixture's verdict does not apply."""
        return ""

    def _separation(self) -> list[str]:
        if len(self.weights) == 1:
            return []
        exits = self.rates.sum(axis=1)
        following = [f"{own.argmax()} ({own.max() / own.sum():4.0%})" for own in self.rates]
        table = [
            ["regime", *map(str, range(len(exits)))],
            ["mean stay", *(f"{stay:.3g}" if stay < 100 else f"{stay:,.0f}" for stay in 1 / exits)],
            ["most often next", *following],
        ]
        tracks = "1 track" if self.n_tracks == 1 else f"{self.n_tracks:,} tracks"
        return [
            f"Stays, in {self.time_unit}, from {tracks}:",
            *aligned(table),
            f"{self.clear_share:.0%} of rows have a clear regime (probability {CLEAR_MEMBERSHIP} or more).",
        ]
