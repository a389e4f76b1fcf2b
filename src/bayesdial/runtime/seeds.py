"""A seed or a generator from whatever scikit-learn's `random_state` may be."""

from numbers import Integral

import numpy as np

from bayesdial.errors import DataError

RandomState = int | np.random.RandomState | np.random.Generator | None


def seed_of(random_state: RandomState) -> int:
    """Return a whole number as it is, and draw one from a generator. None draws from NumPy's global one."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None:
        return int(np.random.randint(2**31))  # noqa: NPY002
    if not isinstance(random_state, Integral) or random_state < 0:
        raise DataError(f"random_state is {random_state!r}. Give a whole number from 0, or None.")
    return int(random_state)


def generator_of(random_state: RandomState) -> np.random.Generator:
    """A generator that is given is used as it is, and None draws on the system's entropy."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(seed_of(random_state))
