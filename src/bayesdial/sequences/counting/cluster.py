"""Count on a Dask cluster: workers build and keep the change lists, and only statistics travel."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bayesdial.sequences.counting.changes import ChangeLists
from bayesdial.sequences.counting.counters import Recipe, count_blocks
from bayesdial.sequences.counting.requests import Request
from bayesdial.workers import submit_each, total_of


class ClusterCounter:
    """The workers let go of their lists when this object goes."""

    in_rounds = True

    def __init__(self, client: Any, recipes: Sequence[Recipe]) -> None:
        self._client = client
        self._parts = submit_each(client, _build, recipes)

    def count(self, requests: Sequence[Request[Any]]) -> list[Any]:
        answers = submit_each(self._client, partial(count_blocks, requests=requests), self._parts)
        return total_of(self._client, answers, _add)


def _build(recipe: Recipe) -> list[ChangeLists]:
    return list(recipe.blocks())


def _add(first: list[Any], second: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(first, second, strict=True)]
