"""How long the training sequences were and how often they were read, and whether new ones agree.

Trend states measure motion on the training clock. Another unit of time or a slower logger looks like other
motion, and gives confident answers that are wrong.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from bayesdial.errors import warn
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Part, SequenceData

# A duration or a step is unlike training's when it is beyond their ends by this factor.
_DURATION_MARGIN, _STEP_MARGIN = 1.25, 1.5
_SHARE_WORTH_A_WARNING = 0.1
# The mean of fewer steps, as in a sequence that has just begun, says little about its logger.
_FEWEST_STEPS = 10


@dataclass(frozen=True)
class TrainingTiming:
    """The extremes among the training sequences: of their durations, mean steps and single steps."""

    shortest: float
    longest: float
    least_mean_step: float
    longest_step: float

    @classmethod
    def of(cls, data: SequenceData) -> Self:
        durations, mean_steps, longest_steps, _ = _timing(data)
        return cls(*map(float, (durations.min(), durations.max(), mean_steps.min(), longest_steps.max())))

    def faults(
        self,
        durations: np.ndarray,
        longest_steps: np.ndarray,
        n_steps: np.ndarray,
        finished: np.ndarray | bool,
    ) -> dict[str, np.ndarray]:
        """Ways to be unlike training, in words, and which sequences are so. All arrays are [sequence]."""
        return {
            f"last longer than any in training (at most {self.longest:.4g})": (
                durations > self.longest * _DURATION_MARGIN
            ),
            f"end sooner than any in training (at least {self.shortest:.4g}); if they are still running, "
            "give finished=False (--no-finished)": finished & (durations < self.shortest / _DURATION_MARGIN),
            f"have a longer step between rows than any in training (at most {self.longest_step:.4g})": (
                longest_steps > self.longest_step * _STEP_MARGIN
            ),
            f"have rows closer together than any in training (a mean step of {self.least_mean_step:.4g})": (
                (n_steps >= _FEWEST_STEPS) & (durations < n_steps * (self.least_mean_step / _STEP_MARGIN))
            ),
        }

    def warn_if_unlike(self, data: SequenceData, finished: bool, client: Any = None) -> None:
        durations, _, longest_steps, n_steps = _timing(data, client)
        found = [
            f"{unlike.mean():.0%} of the sequences {words}."
            for words, unlike in self.faults(durations, longest_steps, n_steps, finished).items()
            if unlike.mean() >= _SHARE_WORTH_A_WARNING
        ]
        if found:
            warn(
                f"{' '.join(found)} Predictions may be confident and wrong. Check the unit of time, or fit "
                "on sequences that were recorded like these."
            )

    def to_dict(self) -> dict[str, float]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        ends = {name: float(value) for name, value in data.items()}
        if not all(0 <= value <= ends["longest"] < np.inf for value in ends.values()):
            raise ValueError("its timing holds impossible numbers")
        return cls(**ends)


def _timing(data: SequenceData, client: Any = None) -> np.ndarray:
    """The duration, the mean step, the longest step and the number of steps [4, sequence]."""
    found, parts = np.empty((4, len(data))), data.parts()
    for part, own in zip(parts, map_parts(_timing_of_part, parts, client, "Checking times"), strict=True):
        found[:, part.positions] = own
    return found


def _timing_of_part(part: Part) -> np.ndarray:
    sequences = part.load()
    starts, n_steps, durations = sequences.offsets[:-1], sequences.lengths - 1, sequences.durations
    steps = np.diff(sequences.times, prepend=0.0)
    steps[starts] = 0.0
    return np.array([durations, durations / n_steps.clip(min=1), np.maximum.reduceat(steps, starts), n_steps])
