"""Users' names and our numbers, as they appear in pictures and sentences."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from matplotlib import font_manager

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LONGEST_NAME = 40


def spelled(text: object) -> str:
    """Spell out the characters that neither XML nor a font can hold."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def short(name: object, most: int = _LONGEST_NAME) -> str:
    """A name for a picture. A long one loses its middle, since names often differ only at an end."""
    text = spelled(name)
    if len(text) <= most:
        return text
    head = most // 2
    tail = most - head - 1
    return f"{text[:head]}…{text[-tail:]}"


def number(value: float, digits: int = 3) -> str:
    """Write a number to `digits` significant digits, but never round away whole digits: 1,234 stays so."""
    if not math.isfinite(value) or value == 0:
        return f"{value:zg}"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    """Write a share as a percentage. A share just under 1 is never rounded up to 100%."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def counted(count: int, noun: str) -> str:
    """Write "1 arc" or "2 arcs"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str], most: int = 6) -> str:
    """Join as "a, b and c", and count what is past `most`."""
    shown = list(items) if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def width(text: str, size: float) -> float:
    """The width of a line in matplotlib's own font, which is wider than most browsers'."""
    return size * sum(map(_advance, text))


def wrapped(text: str, size: float, room: float) -> list[str]:
    """Break at spaces into lines that fit."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def fallback_families(text: str) -> list[str]:
    """Installed fonts for the letters that matplotlib's own lacks."""
    lacking = {ord(letter) for letter in text if letter.isprintable()} - _letters(_own_font())
    families = []
    for entry in font_manager.fontManager.ttflist:
        if not lacking:
            break
        if "Last Resort" in entry.name:  # That font has a placeholder for every letter.
            continue
        found = lacking & _letters(entry.fname)
        if found:
            families.append(entry.name)
            lacking -= found
    return families


@cache
def _own_font() -> str:
    return font_manager.findfont("DejaVu Sans")


@cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _advance(letter: str) -> float:
    """A letter's width, as a share of the font size."""
    if ord(letter) not in _letters(_own_font()):
        return 0.0 if unicodedata.combining(letter) else 1.15
    font = font_manager.get_font(_own_font())
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100 * _horizontal_scale()


@cache
def _horizontal_scale() -> float:
    """Some releases of matplotlib stretch fonts for hinting. An em dash is one em wide."""
    font = font_manager.get_font(_own_font())
    font.set_size(100, 72)
    return 100 * 65536 / font.load_char(ord("—")).linearHoriAdvance
