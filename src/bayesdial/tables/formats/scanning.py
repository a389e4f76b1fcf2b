"""Questions about all the bytes of a text file, answered far faster than it can be parsed."""

from collections.abc import Iterator

import numpy as np

# Small enough to stay in the processor's cache, and a multiple of 64.
_PIECE = 2**17
_QUOTE, _CR, _LF, _ZERO, _PLUS = b'"\r\n0+'


def _neighbours(data: bytes, start: int) -> Iterator[np.ndarray]:
    """Yield the bytes from `start` in pieces, each with one more on either side; a line end at the edges."""
    whole = np.frombuffer(data, np.uint8)
    for first in range(start, len(whole), _PIECE):
        piece = whole[max(first - 1, 0) : first + _PIECE + 1]
        edges = int(first == 0), int(first + _PIECE >= len(whole))
        yield np.pad(piece, edges, constant_values=_LF) if any(edges) else piece


def has_lone_carriage_return(data: bytes) -> bool:
    pieces = _neighbours(data, 0) if b"\r" in data else ()
    return data.endswith(b"\r") or any(((p[1:-1] == _CR) & (p[2:] != _LF)).any() for p in pieces)


def has_doubled_quote(data: bytes, start: int) -> bool:
    return any(((p[1:-1] == _QUOTE) & (p[2:] == _QUOTE)).any() for p in _neighbours(data, start))


def has_padded_number(data: bytes, start: int, separator: int) -> bool:
    """Might a cell start with a plus sign, or with a zero and another digit?"""
    for piece in _neighbours(data, start):
        before, at, after = piece[:-2], piece[1:-1], piece[2:]
        begins = (before == separator) | (before == _LF) | (before == _QUOTE)
        if (begins & (((at == _ZERO) & (after - np.uint8(_ZERO) < 10)) | (at == _PLUS))).any():
            return True
    return False


def quotes_are_regular(data: bytes, start: int, separator: int) -> bool:
    """Does every quotation mark open a cell, close one, or double another?"""
    is_open = np.uint64(0)
    for piece in _neighbours(data, start):
        marks = piece == _QUOTE
        borders = marks | (piece == separator) | (piece == _LF) | (piece == _CR)
        quotes = _bits(marks[1:-1])
        # A running parity of the marks, first within each word of 64 bytes and then across words.
        inside = quotes.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        odd = np.bitwise_xor.accumulate(np.append(is_open, inside >> 63))
        inside ^= -odd[:-1]
        is_open = odd[-1]
        if (quotes & ((inside & ~_bits(borders[:-2])) | (~inside & ~_bits(borders[2:])))).any():
            return False
    return not is_open


def _bits(mask: np.ndarray) -> np.ndarray:
    packed = np.packbits(mask, bitorder="little")
    return (np.pad(packed, (0, -len(packed) % 8)) if len(packed) % 8 else packed).view("<u8")
