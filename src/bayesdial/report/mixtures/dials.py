"""How an angle is shown: where its zero is, which way it turns, and how its values are written."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from bayesdial.directional.data.encoding import Column
from bayesdial.errors import DataError
from bayesdial.report.style import text

_FACES = ("auto", "compass", "clock", "plane")
_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
# Not every angle in degrees is a bearing, so only a name like these earns the letters of the compass.
_BEARING = re.compile(r"wind|dir(ection)?(\b|_)|heading|bearing|course|compass|aspect|^wd$", re.IGNORECASE)


@dataclass(frozen=True)
class Dial:
    """A compass or a clock has zero at the top and turns clockwise; the plane has it on the right."""

    period: float
    face: str
    signed: bool  # values past half a turn are written as negative

    @classmethod
    def of(cls, column: Column, face: str = "auto") -> Self:
        assert column.period is not None
        if face not in _FACES:
            raise DataError(f"dial is {face!r}. Use: {', '.join(_FACES)}.")
        if face == "auto":
            if column.period == 360 and _BEARING.search(column.name):
                face = "compass"
            else:
                face = "plane" if column.signed or _in_radians(column.period) else "clock"
        return cls(column.period, face, column.signed)

    @property
    def ticks(self) -> np.ndarray:
        """Round values over one turn, from zero."""
        count = 8
        if self.period not in (360, 24) and self.face != "compass":
            count = next((n for n in (12, 8, 10, 6, 7, 5) if self.period % n == 0), count)
        return np.arange(count) * self.period / count

    def tick(self, value: float) -> str:
        """A value as a tick's label: a point of the compass, a fraction of π, or as in `written`."""
        if self.face == "compass":
            return self._point(value)
        if not _in_radians(self.period):
            return self.written(value)
        share = Fraction(self._wrapped(value) / math.pi).limit_denominator(16)
        top = {0: "0", 1: "π", -1: "−π"}.get(share.numerator, f"{share.numerator}π".replace("-", "−"))
        return f"{top}/{share.denominator}" if share.denominator > 1 else top

    def written(self, value: float) -> str:
        """A value as it stands in a sentence or a table."""
        if self.period == 24:
            hours, minutes = divmod(round(value * 60) % (24 * 60), 60)
            return f"{hours:02}:{minutes:02}"
        degrees = self.period in (360, 180)
        plain = f"{self._wrapped(round(value)):z.0f}°" if degrees else text.number(self._wrapped(value))
        return f"{plain} ({self._point(value)})" if self.face == "compass" else plain.replace("-", "−")

    def _wrapped(self, value: float) -> float:
        value %= self.period
        past_half = value > self.period / 2 * (1 + 1e-9)
        return value - self.period if self.signed and past_half else value

    def _point(self, value: float) -> str:
        return _POINTS[round(8 * value / self.period) % 8]


def _in_radians(period: float) -> bool:
    return math.isclose(period, math.tau) or math.isclose(period, math.pi)
