"""Draw sequences from a network with Gillespie's algorithm."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.graphs.dag import topological_order
from bayesdial.runtime.compiled import kernel
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.model.network import SequenceNetwork, label_parents
from bayesdial.sequences.model.noise import NO_NOISE, Noise
from bayesdial.sequences.states.schema import UNKNOWN, Schema

MOST_SAMPLED_ROWS = 60_000_000


@dataclass(frozen=True, eq=False)
class Paths:
    """Drawn sequences in numbered states. Each has a first row, a row for each jump, and a closing row.

    Attributes:
        first: The first states [sequence, variable].
        times, movers, targets: When each row begins, the feature that moved or -1, and its new state [row].
    """

    first: np.ndarray
    times: np.ndarray
    movers: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray

    @classmethod
    def draw(
        cls,
        network: SequenceNetwork,
        first: np.ndarray,
        duration: float,
        rng: np.random.Generator,
        time_noise: float = 0.0,
    ) -> Self:
        # All features' rates lie end to end in one array, each row summed up along its targets.
        cumulative = np.concatenate([rates.cumsum(axis=-1).ravel() for rates in network.rates])
        starts = np.cumsum([0, *(rates.size for rates in network.rates)])[:-1]
        sizes = np.array([feature.size for feature in network.schema.features])
        times, movers, targets, offsets = _gillespie(
            first,
            _row_strides(network),
            cumulative,
            starts,
            sizes,
            float(duration),
            float(time_noise),
            MOST_SAMPLED_ROWS,
            rng,
        )
        if offsets[-1] < 0:
            raise DataError(
                f"{len(first):,} sequences of length {duration:g} come to more than {MOST_SAMPLED_ROWS:,} "
                "rows. Sample fewer or shorter ones, or several batches with different seeds."
            )
        return cls(first, times, movers, targets, offsets)

    def column(self, node: int) -> np.ndarray:
        """One feature's state [row]."""
        return _states(node, self.movers, self.targets, self.offsets, self.first)

    def last_states(self, moving: Iterable[int]) -> np.ndarray:
        """The last states [sequence, variable], given the only features that can have moved."""
        last = self.first.copy()
        for node in moving:
            last[:, node] = self.column(node)[self.offsets[1:] - 1]
        return last


def check_size(count: int, duration: float) -> None:
    if not (isinstance(count, Integral) and 0 < count <= MOST_SAMPLED_ROWS // 2):
        raise DataError(
            f"Cannot sample {count!r} sequences. Give a whole number from 1 to {MOST_SAMPLED_ROWS // 2:,}."
        )
    if not (isinstance(duration, Real) and 0 <= duration < math.inf):
        raise DataError(f"Cannot sample for the duration {duration!r}. Give a length of time from 0.")


def sample(
    network: SequenceNetwork, count: int, duration: float, rng: np.random.Generator, noise: Noise = NO_NOISE
) -> tuple[Sequences, pl.DataFrame]:
    """Return sequences that each end with a closing row at `duration`, and their labels."""
    check_size(count, duration)
    first = first_states(noise.mixed_into(network), np.full((count, len(network.graph)), UNKNOWN), rng)
    return sample_from(network, first, duration, rng, noise)


def sample_from(
    network: SequenceNetwork,
    first: np.ndarray,
    duration: float,
    rng: np.random.Generator,
    noise: Noise = NO_NOISE,
) -> tuple[Sequences, pl.DataFrame]:
    """`sample`, from these `first` states [sequence, variable]. Covariates are at their baseline."""
    schema = network.schema
    paths = Paths.draw(noise.mixed_into(network), first, duration, rng, noise.deviation)
    frame = pl.DataFrame([schema.features[node].decode(paths.column(node)) for node in schema.feature_nodes])
    frame = frame.with_columns(
        pl.lit(covariate.baseline).alias(covariate.name) for covariate in schema.covariates
    )
    labels = pl.DataFrame([schema.variables[node].decode(first[:, node]) for node in schema.label_nodes])
    ids = pl.Series("id", np.arange(len(first), dtype=np.int32))
    return Sequences(frame, paths.times, paths.offsets, ids), labels


def first_states(network: SequenceNetwork, given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw the UNKNOWN ones among the labels and first states [sequence, variable], parents first."""
    parents = [label_parents(network.schema, own) for own in network.graph]
    first = given.astype(np.int64)
    for node in topological_order(parents):
        rows = joint_states(network.schema, parents[node], first)
        upper_ends = network.tables[node].cumsum(axis=-1)[rows, :-1]
        drawn = (upper_ends <= rng.random((len(first), 1))).sum(axis=-1)
        first[:, node] = np.where(first[:, node] == UNKNOWN, drawn, first[:, node])
    return first


def joint_states(schema: Schema, nodes: Iterable[int], states: np.ndarray) -> np.ndarray:
    """The row [case] of a table over these nodes, from `states` [case, variable]."""
    rows = np.zeros(len(states), np.int64)
    for node in sorted(nodes):
        rows = rows * schema.sizes[node] + states[:, node]
    return rows


def _row_strides(network: SequenceNetwork) -> np.ndarray:
    """[feature, variable]: the rows by which a feature's rates move when a variable's state rises by one."""
    schema = network.schema
    strides = np.zeros((len(schema.features), len(schema.names)), np.int64)
    for node in schema.feature_nodes:
        stride = 1
        for variable in reversed([*sorted(network.graph[node]), node]):
            strides[node, variable] = stride
            stride *= schema.sizes[variable]
    return strides


@kernel
def _gillespie(
    first: np.ndarray,
    strides: np.ndarray,
    cumulative: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    duration: float,
    time_noise: float,
    most_rows: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's time, the feature that moved (or -1) and its new state, and the sequences' offsets.

    `first` is [sequence, variable] and `strides` [feature, variable]. A feature has `sizes[feature]` states,
    and its part of `cumulative` begins at `starts[feature]`. The last offset is -1 if there would be more
    than `most_rows` rows.
    """
    features = len(sizes)
    # Numba infers a list's type from an element, so these empty lists are cut from lists of one.
    times, movers, targets = [0.0][:0], [np.int16(0)][:0], [np.int16(0)][:0]
    offsets = np.zeros(len(first) + 1, np.int64)
    # Where each feature's current row of rates begins, and the running sum of the features' exit rates.
    places, exits = np.empty(features, np.int64), np.empty(features)
    due = np.empty(features)
    for sequence in range(len(first)):
        state = first[sequence].copy()
        for node in range(features):
            places[node] = starts[node] + (strides[node] * state).sum() * sizes[node]
        now, mover, target = 0.0, -1, 0
        while len(times) <= most_rows:
            times.append(now)
            movers.append(np.int16(mover))
            targets.append(np.int16(target))
            if now >= duration:
                break
            if time_noise > 0:
                # Noisy waits have a memory. So each feature keeps the time at which it is due to jump,
                # until it or one of its parents moves.
                for node in range(features):
                    if mover < 0 or strides[node, mover] > 0:
                        exit_rate = cumulative[places[node] + sizes[node] - 1]
                        due[node] = now + _noisy_wait(exit_rate, time_noise, rng)
                mover = int(np.argmin(due))
                now = due[mover]
            else:
                total = 0.0
                for node in range(features):
                    total += cumulative[places[node] + sizes[node] - 1]
                    exits[node] = total
                now += rng.standard_exponential() / total
                if now < duration:
                    mover = int(np.searchsorted(exits[:-1], rng.random() * total, side="right"))
            if not now < duration:
                now, mover = duration, -1
                continue
            row = cumulative[places[mover] : places[mover] + sizes[mover]]
            target = int(np.searchsorted(row[:-1], rng.random() * row[-1], side="right"))
            for node in range(features):
                places[node] += strides[node, mover] * (target - state[mover]) * sizes[node]
            state[mover] = target
        offsets[sequence + 1] = len(times) if len(times) <= most_rows else -1
    return np.array(times), np.array(movers), np.array(targets), offsets


@kernel
def _noisy_wait(rate: float, deviation: float, rng: np.random.Generator) -> float:
    """An exponential wait plus normal noise. Noise that would leave no wait has its sign turned."""
    wait, noise = rng.standard_exponential() / rate, deviation * rng.standard_normal()
    return wait + noise if wait + noise > 0 else wait - noise


@kernel
def _states(
    node: int, movers: np.ndarray, targets: np.ndarray, offsets: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """One feature's state [row], from the rows that `_gillespie` drew."""
    states = np.empty(len(movers), np.uint32)
    for sequence in range(len(first)):
        state = first[sequence, node]
        for row in range(offsets[sequence], offsets[sequence + 1]):
            state = targets[row] if movers[row] == node else state
            states[row] = state
    return states
