"""Count on a Dask cluster: workers build and keep the change lists, and only statistics travel."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bayesdial.runtime.workers import HeldParts
from bayesdial.sequences.counting.changes import ChangeLists
from bayesdial.sequences.counting.counters import BlockLoader, count_blocks
from bayesdial.sequences.counting.requests import Request


class ClusterCounter:
    """Answers requests on a Dask client's workers. Every call is costly: a trip over the network."""

    in_rounds = True

    def __init__(self, client: Any, loaders: Sequence[BlockLoader]) -> None:
        self._parts = HeldParts(client, _build, loaders)

    def count(self, requests: Sequence[Request]) -> list[Any]:
        return self._parts.totals(partial(count_blocks, requests=requests))


def _build(loader: BlockLoader) -> list[ChangeLists]:
    return list(loader.blocks())
