"""What every piece of evidence can do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases, MemoryKey


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two combinations of labels to weigh against each other, as states [1, label].

    Attributes:
        sizes: Each label's number of states.
        unit: The unit of time, for the wording; None for plain numbers.
    """

    best: np.ndarray
    rival: np.ndarray
    sizes: Sequence[int]
    unit: str | None = None

    @property
    def signs(self) -> np.ndarray:
        """[label state]: +1 for a best state, -1 for a rival's, and 0 where they agree."""
        pairs = zip(self.sizes, self.best[0], self.rival[0], strict=True)
        return np.concatenate([np.eye(size)[ours] - np.eye(size)[theirs] for size, ours, theirs in pairs])

    @property
    def label(self) -> int:
        """The first label in which the two differ. What is "usual" is usual for the rival's class of it."""
        return int(np.argmax(self.best[0] != self.rival[0]))

    def place(self, states: np.ndarray) -> int:
        """Where the class of `label` in `states` [1, label] lies among all labels' states end to end."""
        return sum(self.sizes[: self.label]) + int(states[0, self.label])


class Observation(NamedTuple):
    """One thing that a feature did: its kind, the state in words and, for a jump, the target."""

    node: int
    kind: str
    state: str
    target: str | None = None


@dataclass(frozen=True)
class Reason:
    """Log-odds, with the observation that gives them, or with None if they hold before any is made.

    Attributes:
        observed: A share of the time or a count, for this sequence.
        usual: The same, as is usual for the rival class.
        ages: When it happened, counted from the sequence's first row.
    """

    observation: Observation | None
    log_odds: float
    observed: float | None = None
    usual: float | None = None
    ages: tuple[float, float] | None = None


class Evidence(Protocol):
    """The log-posterior of the labels is the sum of all pieces' factors, up to a constant."""

    @property
    def key(self) -> MemoryKey:
        """Its kind and its node. Pieces with one key remember the same."""

    @property
    def features(self) -> set[int]:
        """The features that it reads."""

    def factors(self, cases: Cases) -> list[Factor]:
        """Its factors over the labels, for each case."""

    def reasons(self, case: Cases, contrast: Contrast) -> Iterator[Reason]:
        """For one case, parts that add up to the factors' log-odds of the best labels against the rival."""

    def remember(self, cases: Cases) -> dict[MemoryKey, np.ndarray]:
        """Arrays [sequence, anything] of a fixed width which, as `Cases.past`, stand for the rows so far.

        A piece may instead bring its own arrays in `cases.past` up to date, and leave them out.
        """
