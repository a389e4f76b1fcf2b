"""Searching all the text of a file. Polars does it many times faster than `re`."""

from collections.abc import Iterator

import polars as pl

# Small enough to stay in the processor's cache.
_BLOCK_BYTES = 2**20


def occurs(pattern: str, data: bytes) -> bool:
    """Does UTF-8 text hold this pattern? It may start with a line end, but not run on past one."""
    return any(_found(pattern, block) for block in _blocks(data))


def fills_every_block(pattern: str, data: bytes) -> bool:
    """Does this pattern match each run of lines whole? The runs are cut at any line end."""
    return all(_found(f"^(?:{pattern})$", block) for block in _blocks(data))


def _found(pattern: str, block: bytes) -> bool:
    return bool(pl.Series([block.decode()]).str.contains(pattern).item())


def _blocks(data: bytes) -> Iterator[bytes]:
    """Runs of whole lines. The line end between two runs belongs to both."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield data[max(start - 1, 0) : stop]
        start = stop


def escaped(separator: str) -> str:
    """A separator as the regular expressions of both Python and polars accept it."""
    return rf"\x{ord(separator):02x}"
