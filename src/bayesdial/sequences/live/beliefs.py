"""What the evidence remembers of each open sequence, and the beliefs that follow from it."""

import numpy as np

from bayesdial.errors import warnings_held
from bayesdial.sequences.counting.cases import Cases, Memory
from bayesdial.sequences.inference.posterior import Predictor
from bayesdial.sequences.live.cells import CellCoder
from bayesdial.sequences.live.enumeration import Enumeration
from bayesdial.sequences.live.feed import Stretches
from bayesdial.sequences.live.slots import Slots


class Beliefs:
    """Asks the same pieces of evidence as any prediction does. Answers are those of `best_and_marginals`."""

    def __init__(self, predictor: Predictor, coder: CellCoder) -> None:
        self._predictor, self._coder = predictor, coder
        self._enumeration = Enumeration(predictor.network.schema.label_sizes)
        with warnings_held():
            example = predictor.remember(self._single_rows(np.zeros((coder.width, 1)), np.zeros(1)))
        self.slots = Slots(example.tables)

    def open(self, stretches: Stretches) -> Cases:
        """The stretches as running cases. Each has a past, which for a new sequence is its first row."""
        past, _ = self.slots.take(stretches.keys)
        if stretches.is_new.any():
            rows = stretches.offsets[:-1][stretches.is_new]
            first = self._predictor.remember(
                self._single_rows(stretches.cells[:, rows], stretches.times[rows])
            )
            of_new = Memory(past.tables, past.slots[stretches.is_new])
            for key, values in first.tables.items():
                of_new[key] = values
        return self._cases(stretches.cells, stretches.times, stretches.offsets, past)

    def answers(self, cases: Cases) -> list[np.ndarray]:
        if len(cases) == 0:
            sizes = self._predictor.network.schema.label_sizes
            return [np.zeros((0, len(sizes)), np.intp), np.zeros(0), *(np.zeros((0, size)) for size in sizes)]
        return self._enumeration.best_and_marginals(self._predictor.posterior(cases))

    def move_on(self, stretches: Stretches, cases: Cases) -> Cases:
        """Remember the `cases` that `open` gave. Return them again, now with all but their last rows past."""
        lasts = stretches.lasts
        if len(lasts) == len(stretches.times):
            return cases
        past = self._predictor.remember(cases)
        return self._single_rows(stretches.cells[:, lasts], stretches.times[lasts], past)

    def _single_rows(self, cells: np.ndarray, times: np.ndarray, past: Memory | None = None) -> Cases:
        return self._cases(np.ascontiguousarray(cells), times, np.arange(len(times) + 1), past)

    def _cases(self, cells: np.ndarray, times: np.ndarray, offsets: np.ndarray, past: Memory | None) -> Cases:
        encoded, numbers = self._coder.encoded(cells, times, offsets)
        return Cases(
            encoded, self._predictor.network.schema.sizes, finished=False, numbers=numbers, past=past
        )
