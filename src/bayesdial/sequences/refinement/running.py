"""Stages for sequences that are still running, fitted and validated on the beginnings of training sequences.

What a finished sequence lacks never happened; in a running one it may be yet to come. So each range of
numbers of rows gets a stage of its own, from the sequences that went on past that point.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.refinement.regression import Examples
from bayesdial.sequences.trends.learning import usual_rows

_MOST_STAGES = 8
# A stage with fewer sequences than this is left out, and the one before it serves on.
_FEWEST_SEQUENCES = 20
# Where there are few sequences, each is cut several times, up to about so many cases a stage.
_ENOUGH_CASES, _MOST_CUTS = 300, 4


@dataclass(frozen=True, eq=False)
class Beginnings:
    """Training sequences, cut at seeded rows before their last.

    Attributes:
        whole: The sequences that were cut.
        starts: The number of rows from which each stage serves [stage].
        cases: The beginnings of all stages together.
        stage: Each one's stage [case].
        weights: [case]. The cuts of a sequence in one stage share its weight.
    """

    whole: Examples
    starts: list[int]
    cases: Cases
    stage: np.ndarray
    weights: np.ndarray

    @classmethod
    def cut(cls, whole: Examples, most_cases: int, seed: int) -> Self:
        """Each stage gets at most `most_cases` cases."""
        data, rng = whole.cases.data, np.random.default_rng(seed)
        lengths = np.diff(data.offsets)
        edges = np.unique(np.geomspace(1, max(2, usual_rows(data)), _MOST_STAGES + 1).round().astype(int))
        starts: list[int] = []
        lasts, stages, weights = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0)]
        for start, stop in pairwise(edges.tolist()):
            sequences = rng.permutation(np.flatnonzero(lengths > start))[:most_cases]
            cuts = int(np.clip(_ENOUGH_CASES // max(1, len(sequences)), 1, min(_MOST_CUTS, stop - start)))
            # One cut falls in each of as many parts of the range.
            parts = np.linspace(start, stop, cuts + 1).astype(int)
            rows = rng.integers(parts[:-1], parts[1:], (len(sequences), cuts))
            goes_on = rows < lengths[sequences, None]
            owners = np.broadcast_to(sequences[:, None], rows.shape)[goes_on]
            cut = np.unique(owners)
            if whole.weights[cut].sum() < _FEWEST_SEQUENCES or len(np.unique(whole.groups[cut])) < 2:
                break
            lasts.append(data.offsets[owners] + rows[goes_on] - 1)
            stages.append(np.full(len(owners), len(starts)))
            weights.append(whole.weights[owners] / cuts)
            starts.append(start)
        order = np.argsort(np.concatenate(lasts))
        last, stage, weight = (np.concatenate(values)[order] for values in (lasts, stages, weights))
        return cls(whole, starts, whole.cases.up_to(last, finished=False), stage, weight)

    def examples(self, stage: int) -> Examples:
        cases = self.cases.only(self.stage == stage)
        return Examples(
            cases, self.whole.sizes, self.weights[self.stage == stage], self.whole.groups[cases.owners]
        )

    def factor(self, stage: int, of_all: Factor) -> Factor:
        """One stage's part of a factor for all the `cases`."""
        return Factor(of_all.scope, of_all.table[..., self.stage == stage])
