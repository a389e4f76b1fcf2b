"""Find one node's parents by independence tests, for models that allow cycles."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Protocol

from bayesdial.graphs.dag import Parents
from bayesdial.runtime.threads import checkpoint


class IndependenceTest(Protocol):
    def independent(self, node: int, other: int, given: Parents) -> bool:
        """Is `node` independent of `other` given the set?"""

    def anticipate(self, node: int, parent_sets: Iterable[Parents]) -> None:
        """A hint that tests on these sets may follow, likeliest first. It may be ignored."""


def prune_parents(
    test: IndependenceTest,
    node: int,
    candidates: Iterable[int],
    required: Parents = frozenset(),
    largest_set: int | None = None,
    needs_one_of: Parents | None = None,
) -> Parents:
    """Drop a candidate as soon as a subset of the others separates it, trying small subsets first.

    This is the inner loop of CTPC (Bregoli, Scutari and Stella, 2021). Once nothing is left of
    `needs_one_of`, the other candidates are dropped untested.
    """
    kept, size = sorted({*candidates, *required}), 0
    while size < len(kept) and (largest_set is None or size <= largest_set):
        test.anticipate(node, (Parents(s) for n in (size, size + 1) for s in combinations(kept, n)))
        for other in [v for v in kept if v not in required]:
            if _separable(test, node, other, kept, [size]):
                kept.remove(other)
                if needs_one_of is not None and needs_one_of.isdisjoint(kept):
                    return required
        size += 1
    return Parents(kept)


def interleave_parents(
    test: IndependenceTest,
    node: int,
    ranked: Sequence[int],
    required: Parents = frozenset(),
    largest_set: int | None = None,
) -> Parents:
    """Semi-interleaved HITON (Aliferis and others, 2010), with candidates `ranked` strongest first.

    A candidate is admitted unless a subset of those admitted before separates it. Then each member
    is tested against the subsets that hold a later member.
    """
    kept = sorted(required)

    def sizes() -> range:
        return range(1 + (len(kept) if largest_set is None else min(len(kept), largest_set)))

    for other in ranked:
        if other not in required and not _separable(test, node, other, kept, sizes()):
            kept.append(other)
    for other in [v for v in kept if v not in required]:
        if _separable(test, node, other, kept, sizes(), tried=Parents(kept[: kept.index(other)])):
            kept.remove(other)
    return Parents(kept)


def _separable(
    test: IndependenceTest,
    node: int,
    other: int,
    pool: Sequence[int],
    sizes: Iterable[int],
    tried: Parents | None = None,
) -> bool:
    """Does some subset of `pool`, of one of these sizes, make `node` independent of `other`?

    The subsets of `tried` are known not to, and are skipped.
    """
    rest = [v for v in pool if v != other]
    for size in sizes:
        for given in map(Parents, combinations(rest, size)):
            checkpoint()
            if (tried is None or not given <= tried) and test.independent(node, other, given):
                return True
    return False
