"""Which jumps a feature can make: those that the user lists, less the ways out of absorbing states."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.sequences.counting.requests import FamilyStatistics, every_jump
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import match_name

Jumps = Mapping[str, Collection[Sequence[Any]]] | None
Absorbing = str | bool | Mapping[str, Any] | None

# A state that was entered this often, and never left, is taken to have no way out.
FEWEST_ENTRIES = 10
# One that only ended so many sequences may have none either, which is worth a warning.
_FEWEST_ENDINGS = 3


@dataclass(frozen=True, eq=False)
class JumpRules:
    """The settings `jumps` and `absorbing`, in numbered states.

    Attributes:
        listed: For each feature, the jumps [from, to] that `jumps` allows.
        stated: The same, less the ways out of the states that `absorbing` names.
        finds_absorbing: Absorbing states are to be found in the data.
    """

    schema: Schema
    listed: tuple[np.ndarray, ...]
    stated: tuple[np.ndarray, ...]
    finds_absorbing: bool

    @classmethod
    def of(cls, schema: Schema, jumps: Jumps, absorbing: Absorbing) -> Self:
        listed = listed_jumps(schema, jumps)
        stated = [allowed.copy() for allowed in listed]
        if isinstance(absorbing, Mapping):
            for node, states in by_feature(schema, absorbing, "absorbing").items():
                stated[node][states_named(schema.features[node], states, "absorbing")] = False
        elif absorbing not in ("auto", "none", None, False):
            raise DataError(
                f'absorbing is {absorbing!r}. Give "auto", None, or states such as {{"state": ["dead"]}}.'
            )
        return cls(schema, listed, tuple(stated), absorbing == "auto")

    def allowed(self, moves: Sequence[FamilyStatistics]) -> tuple[np.ndarray, ...]:
        """For each feature the jumps [from, to] that it can make, given its counted changes."""
        return tuple(
            stated & ~self._found(stated, counted)[:, None] & (not _is_constant(listed, counted))
            for listed, stated, counted in zip(self.listed, self.stated, moves, strict=True)
        )

    def announce(self, moves: Sequence[FamilyStatistics]) -> None:
        """Tell the user which states the data showed to be absorbing, and which it only suggests."""
        if found := self._in_words(map(self._found, self.stated, moves)):
            warn(
                f"Taken as absorbing, with no way out, since often entered and never left: {found}. "
                "To decide this yourself, name the states in absorbing, or give absorbing=None "
                "(--absorbing none)."
            )
        if suspected := self._in_words(map(self._suspected, self.stated, moves)):
            warn(
                f"Seen only at the end of sequences, but too seldom to be taken as absorbing: {suspected}. "
                "Forecasts and samples may leave such a state. If it has no way out, name it in absorbing."
            )

    def _in_words(self, chosen: Iterable[np.ndarray]) -> str:
        """List the `chosen` states [state] of each feature."""
        names = [
            f"{feature.states[state]!r} in {feature.name!r}"
            for feature, own in zip(self.schema.features, chosen, strict=True)
            for state in np.flatnonzero(own)
        ]
        return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")

    def _suspected(self, stated: np.ndarray, counted: FamilyStatistics) -> np.ndarray:
        """The states [state] that keep their ways out, although they were seen only in last rows."""
        jumps = counted.jumps.sum(axis=0)
        only_ends = (counted.time.sum(axis=0) == 0) & (jumps.sum(axis=1) == 0)
        is_seldom = (jumps.sum(axis=0) >= _FEWEST_ENDINGS) & (jumps.sum(axis=0) < FEWEST_ENTRIES)
        return np.asarray(only_ends & is_seldom & stated.any(axis=1) & self.finds_absorbing)

    def _found(self, stated: np.ndarray, counted: FamilyStatistics) -> np.ndarray:
        """The states [state] that only the data shows to be absorbing."""
        jumps = counted.jumps.sum(axis=0)
        never_left = (jumps.sum(axis=0) >= FEWEST_ENTRIES) & (jumps.sum(axis=1) == 0)
        return np.asarray(never_left & stated.any(axis=1) & self.finds_absorbing)


def _is_constant(listed: np.ndarray, counted: FamilyStatistics) -> bool:
    """Did the column never change within a sequence? One whose jumps [from, to] are `listed` keeps them."""
    return not counted.jumps.any() and np.array_equal(listed, every_jump(len(listed)))


def listed_jumps(schema: Schema, jumps: Jumps) -> tuple[np.ndarray, ...]:
    """For each feature its jumps [from, to]. One that `jumps` leaves out can make them all."""
    listed = [every_jump(feature.size) for feature in schema.features]
    if jumps is None:
        return tuple(listed)
    if not isinstance(jumps, Mapping):
        raise DataError(f'jumps is {jumps!r}. Give pairs for each feature, as in {{"state": [(1, 2)]}}.')
    for node, pairs in by_feature(schema, jumps, "jumps").items():
        feature = schema.features[node]
        listed[node] = np.zeros_like(listed[node])
        for pair in as_list(pairs):
            if len(as_list(pair)) != 2:
                raise DataError(f"jumps has {pair!r} for {feature.name!r}. Give pairs (from, to).")
            source, target = states_named(feature, pair, "jumps")
            if source == target:
                raise DataError(f"jumps has {pair!r} for {feature.name!r}. Staying is no jump: leave it out.")
            listed[node][source, target] = True
    return tuple(listed)


def by_feature(schema: Schema, setting: Mapping[str, Any], what: str) -> dict[int, Any]:
    """The setting called `what`, with the features' numbers for keys."""
    names = [feature.name for feature in schema.features]
    numbered = {}
    for wanted, value in setting.items():
        name = match_name(names, wanted, "the model")
        if name is None:
            raise DataError(f"{what} names {wanted!r}, which is not a feature. Use: {', '.join(names)}.")
        numbered[names.index(name)] = value
    return numbered


def states_named(variable: StateEncoding, values: Any, what: str) -> list[int]:
    """The codes of one state or several. A bin or sector goes by its name, or by a number in it."""
    codes = []
    for value in as_list(values):
        code = variable.code_of(value)
        if code == variable.size:
            raise DataError(
                f"{what} names the state {value!r} of {variable.name!r}, which the training data does not "
                f"have. Use: {', '.join(variable.states)}."
            )
        codes.append(code)
    return codes


def as_list(values: Any) -> list[Any]:
    """Several values as a list, and one value as a list of one."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def plain_states(setting: Any) -> Any:
    """A setting that names states, in the types of a model file. A date becomes its text."""
    if isinstance(setting, Mapping):
        return {name: plain_states(states) for name, states in setting.items()}
    if setting is None or isinstance(setting, str | int | float | np.number | np.bool_):
        return setting
    if isinstance(setting, Iterable):
        members = [plain_states(member) for member in setting]
        return sorted(members, key=str) if isinstance(setting, set | frozenset) else members
    return str(setting)
