"""Run EM to its limit, with the jumps of SQUAREM (Varadhan and Roland, 2008)."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from bayesdial.em.stopping import remaining_gain

State = TypeVar("State")

# Just after a jump, quick gains hide the slow ones. So one quiet round proves nothing.
_QUIET_ROUNDS = 3
_JUMP_GROWTH = 4.0
# A gain under this share of the tolerance is round-off, and so is its ratio to another.
_NEGLIGIBLE = 1e-4


class EMSteps(Protocol[State]):
    """What a model supplies. A state is a set of parameters with its own E-step."""

    def step(self, state: State) -> State:
        """Take an M-step and an E-step."""

    def objective(self, state: State) -> float:
        """What EM raises, such as the log-likelihood."""

    def vector(self, state: State) -> np.ndarray:
        """The (parameters,) on scales with no bounds. Its length changes if a step drops part of a model."""

    def step_from(self, vector: np.ndarray, like: State) -> State | None:
        """Take a step from these parameters, in a model of the same form. None if they are impossible."""


@dataclass(frozen=True)
class Ascent(Generic[State]):
    state: State
    n_iter: int
    converged: bool


def converge(steps: EMSteps[State], state: State, tolerance: float, max_iter: int) -> Ascent[State]:
    """Iterate until the objective is estimated to be within `tolerance` of its limit.

    A round is two steps and a jump along their path, which is kept only if it gains. It counts as three
    iterations.
    """
    longest_jump, quiet_rounds, n_iter = _JUMP_GROWTH, 0, 0
    while n_iter + 3 <= max_iter:
        n_iter += 3
        first = steps.step(state)
        path = [state, first, steps.step(first)]
        before, between, after = map(steps.objective, path)
        vectors, state = [steps.vector(point) for point in path], path[-1]
        if len(vectors[0]) != len(vectors[-1]):
            quiet_rounds = 0
            continue
        if after - before <= _NEGLIGIBLE * tolerance:
            return Ascent(state, n_iter, converged=True)
        target, length = _jump(vectors, longest_jump)
        landed = steps.step_from(target, state)
        if landed is not None and steps.objective(landed) >= after:
            state = landed
            longest_jump = max(longest_jump, length * _JUMP_GROWTH)
        else:
            longest_jump = max(length / _JUMP_GROWTH, 2.0)
        to_come = remaining_gain(between - before, after - between)
        is_quiet = max(steps.objective(state) - before, to_come) < tolerance
        quiet_rounds = quiet_rounds + 1 if is_quiet else 0
        if quiet_rounds == _QUIET_ROUNDS:
            return Ascent(state, n_iter, converged=True)
    return Ascent(state, n_iter, converged=False)


def _jump(path: list[np.ndarray], longest: float) -> tuple[np.ndarray, float]:
    """Extrapolate three successive (parameters,) vectors. A jump of length 1 ends at the last of them."""
    start, middle, end = path
    velocity, bend = middle - start, end - 2 * middle + start
    length = float(np.clip(np.linalg.norm(velocity) / max(float(np.linalg.norm(bend)), 1e-300), 1, longest))
    return start + 2 * length * velocity + length**2 * bend, length
