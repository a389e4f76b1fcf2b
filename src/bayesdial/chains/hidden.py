"""A chain whose state is never seen. Each row of data gives only a density in every state.

Rows come in tracks, which are independent of one another. So their statistics add up, and threads share them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np

from bayesdial.chains import forward_backward
from bayesdial.chains.visits import expected_in_gaps, gap_transitions
from bayesdial.runtime.threads import map_threads

Result = TypeVar("Result")

_ROWS_A_BATCH = 1 << 14
# EM can never raise a zero again, and new data must not be impossible. So it keeps to these bounds:
_LEAST_INITIAL = 1e-8
_FEWEST_JUMPS = 1e-4  # of each kind, in all the time observed


class TrackBatch(NamedTuple):
    """Whole tracks, which one thread works through."""

    rows: slice
    lengths: np.ndarray  # [gap] the distinct times between rows
    gaps: np.ndarray  # [row] the gap that leads to each row, or -1 where a track starts


@dataclass(frozen=True, eq=False)
class Timeline:
    """When rows were recorded. A track's rows stand together, in the order of their times."""

    tracks: np.ndarray  # [row] a number that never falls
    times: np.ndarray  # [row]

    @cached_property
    def is_first(self) -> np.ndarray:
        """[row] true where a track starts."""
        return np.asarray(np.diff(self.tracks, prepend=-1) != 0)

    @cached_property
    def offsets(self) -> np.ndarray:
        """[track + 1] where each track starts, and where the last one ends."""
        return np.append(np.flatnonzero(self.is_first), len(self.tracks))

    @property
    def n_tracks(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def steps(self) -> np.ndarray:
        """[row] the time since the row before; 0 where a track starts."""
        return np.where(self.is_first, 0.0, np.diff(self.times, prepend=0.0))

    @cached_property
    def typical_step(self) -> float:
        """The median of the steps above zero, or 1 if there is none."""
        steps = self.steps[self.steps > 0]
        return float(np.median(steps)) if len(steps) else 1.0

    @cached_property
    def batches(self) -> list[TrackBatch]:
        """They do not depend on the number of threads, so neither does any sum over them."""
        cuts = np.searchsorted(self.offsets, np.arange(0, len(self.tracks), _ROWS_A_BATCH))
        batches = []
        for start, stop in pairwise(np.unique([*self.offsets[cuts], len(self.tracks)])):
            rows, gaps = slice(int(start), int(stop)), np.full(stop - start, -1)
            follows = ~self.is_first[rows]
            lengths, gaps[follows] = np.unique(self.steps[rows][follows], return_inverse=True)
            batches.append(TrackBatch(rows, lengths, gaps))
        return batches

    def of_rows(self, kept: np.ndarray | slice) -> Self:
        """The rows where a mask [row] is true. Those left out become longer steps."""
        return type(self)(self.tracks[kept], self.times[kept])


@dataclass(frozen=True, eq=False)
class ChainCounts:
    """What the rows lead us to expect of the hidden chain. The counts of different tracks add up."""

    starts: np.ndarray  # [state] tracks that start there
    jumps: np.ndarray  # [from, to]
    time: np.ndarray  # [state]

    def __add__(self, other: Self) -> Self:
        return type(self)(self.starts + other.starts, self.jumps + other.jumps, self.time + other.time)


class ChainPosterior(NamedTuple):
    log_likelihoods: np.ndarray  # [row] each given the earlier rows of its track
    probabilities: np.ndarray  # [state, row]


@dataclass(frozen=True, eq=False)
class HiddenChain:
    """Its methods take `log_densities` [state, row], with the rows in the order of a `Timeline`."""

    initial: np.ndarray  # [state] probabilities at a track's first row
    rates: np.ndarray  # [from, to] with zeros on the diagonal

    def __post_init__(self) -> None:
        for name in ("initial", "rates"):
            array = np.array(getattr(self, name), float, order="C")
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A copy is built afresh, so that its arrays are read-only too."""
        return type(self), (self.initial, self.rates)

    @classmethod
    def with_shares(cls, shares: np.ndarray, memory: float) -> Self:
        """A chain that keeps to these `shares` [state], and forgets its state in a mean time of `memory`."""
        return cls(shares, (1 - np.eye(len(shares))) * shares / memory)

    @classmethod
    def estimate(cls, counts: ChainCounts) -> Self:
        """The M-step."""
        total = float(counts.time.sum()) or 1.0
        rates = counts.jumps / np.maximum(counts.time, 1e-12 * total)[:, None]
        rates = np.maximum(rates, _FEWEST_JUMPS / total) * (1 - np.eye(len(rates)))
        initial = np.maximum(counts.starts / counts.starts.sum(), _LEAST_INITIAL)
        return cls(initial / initial.sum(), rates)

    @property
    def n_rates(self) -> int:
        return len(self.rates) * (len(self.rates) - 1)

    def select(self, states: np.ndarray) -> Self:
        """Keep these states, in this order."""
        initial = self.initial[states]
        return type(self)(initial / initial.sum(), self.rates[np.ix_(states, states)])

    def transitions(self, lengths: np.ndarray) -> np.ndarray:
        """exp(QΔ) [gap, from, to] for `lengths` [gap]."""
        # Copies, here and below, because numba would compile every kernel again for read-only arrays.
        return gap_transitions(self.rates.copy(), np.array(lengths, float))

    def filtered(
        self, timeline: Timeline, log_densities: np.ndarray, n_jobs: int | None = 1
    ) -> ChainPosterior:
        """Each row's probabilities, given its track up to that row."""

        def run(batch: TrackBatch, transitions: np.ndarray, own: np.ndarray) -> ChainPosterior:
            logs, probabilities, _ = forward_backward.forward(
                self.initial.copy(), transitions, batch.gaps, own
            )
            return ChainPosterior(logs, probabilities.T)

        return _joined(self._each_batch(run, timeline, log_densities, n_jobs))

    def smoothed(
        self, timeline: Timeline, log_densities: np.ndarray, n_jobs: int | None = 1
    ) -> tuple[ChainPosterior, ChainCounts]:
        """The E-step: each row's probabilities given its whole track, and the expected counts."""

        def run(
            batch: TrackBatch, transitions: np.ndarray, own: np.ndarray
        ) -> tuple[ChainPosterior, ChainCounts]:
            logs, probabilities, ratios = forward_backward.forward(
                self.initial.copy(), transitions, batch.gaps, own
            )
            slopes = forward_backward.backward(transitions, batch.gaps, ratios, probabilities)
            jumps, time = expected_in_gaps(self.rates.copy(), batch.lengths, slopes)
            starts = probabilities[batch.gaps < 0].sum(axis=0)
            return ChainPosterior(logs, probabilities.T), ChainCounts(starts, jumps, time)

        posteriors, counts = zip(*self._each_batch(run, timeline, log_densities, n_jobs), strict=True)
        return _joined(list(posteriors)), sum(counts[1:], counts[0])

    def best_path(self, timeline: Timeline, log_densities: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        """[row] the states that are most probable together (Viterbi)."""

        def run(batch: TrackBatch, transitions: np.ndarray, own: np.ndarray) -> np.ndarray:
            return forward_backward.best_path(self.initial.copy(), transitions, batch.gaps, own)

        return np.concatenate(self._each_batch(run, timeline, log_densities, n_jobs))

    def sample(self, timeline: Timeline, rng: np.random.Generator) -> np.ndarray:
        """[row] states drawn at the timeline's rows."""
        paths = [
            forward_backward.drawn_path(
                self.initial.copy(), self.transitions(batch.lengths), batch.gaps, rng.random(len(batch.gaps))
            )
            for batch in timeline.batches
        ]
        return np.concatenate([np.empty(0, np.int64), *paths])

    def _each_batch(
        self,
        run: Callable[[TrackBatch, np.ndarray, np.ndarray], Result],
        timeline: Timeline,
        log_densities: np.ndarray,
        n_jobs: int | None,
    ) -> list[Result]:
        """Call `run` with each batch, its transitions [gap, from, to] and its log densities [state, row]."""

        def work(batch: TrackBatch) -> Result:
            own = np.ascontiguousarray(log_densities[:, batch.rows])
            return run(batch, self.transitions(batch.lengths), own)

        return map_threads(work, timeline.batches, n_jobs)


def _joined(parts: list[ChainPosterior]) -> ChainPosterior:
    if len(parts) == 1:
        return parts[0]
    logs, probabilities = zip(*parts, strict=True)
    return ChainPosterior(np.concatenate(logs), np.hstack(probabilities))
