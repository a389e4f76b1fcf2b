"""Values that look like codes for a missing one, and were not declared. Both model families ask here."""

import re
import shlex
from collections.abc import Callable

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import MISSING_MARKS, NOT_AVAILABLE
from bayesdial.tables.columns.numbers import nan_as_null, to_floats
from bayesdial.tables.columns.stacked import distinct_values
from bayesdial.tables.table import first_true, listing, shown

Place = Callable[[int], str]

# Runs of nines, their neighbours in surveys and loggers, the ends of 16-bit integers, and fill values.
_NUMBER_CODE = re.compile(
    r"-?(99+(\.9+)?|99+[78]|888+|777+|[67]999|999\.25|3276[78]|65535|1e\+(20|3[0-8])|9\.96921\d*e\+36)"
    r"|-9(\.9+)?"
)
_MARK_AMONG_NUMBERS = re.compile(r"m|mm|t|tr|trace|nd|n\.d\.|nr|miss|err|error|\*+|/+|-+|\.+")
_STARTS_AS_NUMBER = re.compile("[-+.,]*[0-9]")
_NO_DIRECTION = ("calm", "vrb", "var", "variable")
_MOST_CODES = 4
_TEXT_SAMPLE = 20_000
_MANY_NUMBERS = 8
_OPEN_END = r"^(?:9999[-/.]?12[-/.]?31|(?:31|12)[-/.](?:12|31)[-/.]9999)"


def question_codes(column: pl.Series, place: Place) -> bool:
    """Warn if a column seems to hold codes for a missing value, and say whether it does."""
    name, dtype = shown(column.name), column.dtype
    if dtype.is_integer() or dtype.is_float():
        numbers, others = _number_codes(column)
        if not numbers:
            return False
        codes, row = [f"{number:.15g}" for number in numbers], first_true(column == numbers[0])
        finding = f"{name} is {' or '.join(codes)}, {others}"
    else:
        codes = text_codes(column)
        if not codes:
            return False
        row = first_true(column.cast(pl.String) == codes[0])
        finding = f"{name} holds {listing(codes)}, which is read as text"
    topic = f"codes {sorted(codes)} in {name}"
    warn(f"{place(row or 0)}: {finding}. {code_advice(column.name, *codes)}", topic)
    return True


def code_advice(name: str, *codes: str) -> str:
    """The sentence that tells how to declare codes. Words are declared for all columns, numbers for one."""
    if to_floats(pl.Series(codes, dtype=pl.String)).count():
        flags, keyword = [f"{name}={code}" for code in codes], f"{{{name!r}: [{', '.join(codes)}]}}"
    else:
        flags, keyword = [code[:60] for code in codes], f"[{listing(codes)}]"
    typed = " ".join(f"--na {shlex.quote(flag)}" for flag in flags)
    return f"If that is a code for a missing value, declare it with {typed} (na={keyword})."


def text_codes(column: pl.Series) -> list[str]:
    """The marks in a column of text: words that stand among numbers, or the likes of NA among words."""
    if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
        return []
    sample = column if len(column) < _TEXT_SAMPLE else column.gather_every(len(column) // _TEXT_SAMPLE + 1)
    words = distinct = distinct_values(sample)
    if any(map(_STARTS_AS_NUMBER.match, distinct)):
        texts = pl.Series(distinct, dtype=pl.String)
        words = texts.filter(to_floats(texts).is_null()).to_list()
    plain = {word: word.strip().lower() for word in words if word.strip()}
    n_numbers = len(distinct) - len(words)
    if n_numbers and len(plain) <= _MOST_CODES:
        marks = [word for word, bare in plain.items() if _is_mark(bare)]
        unknown = [word for word, bare in plain.items() if word not in marks and bare not in _NO_DIRECTION]
        if not unknown:
            # Beside a few numbered states, "None" is one more of them.
            return [mark for mark in marks if plain[mark] != "none" or n_numbers >= _MANY_NUMBERS]
        if len(unknown) == 1 and n_numbers >= _MANY_NUMBERS and (sample == unknown[0]).sum() > 1:
            return [*marks, *unknown]
    if words == ["MM"]:
        return words
    return [
        word for word, bare in plain.items() if bare in NOT_AVAILABLE and word not in ("Na", "Nat", "Nan")
    ]


def _is_mark(word: str) -> bool:
    return word in MISSING_MARKS or bool(_MARK_AMONG_NUMBERS.fullmatch(word))


def _number_codes(column: pl.Series) -> tuple[list[float], str]:
    """The extreme values that look like codes and stand apart, and some words on the other values."""
    suspects: list[float] = []
    rest = column
    while len(suspects) < _MOST_CODES:
        ends = [end for end in _range_of(rest) if _NUMBER_CODE.fullmatch(f"{end:.7g}")]
        if not ends:
            break
        suspects.append(ends[0])
        rest = nan_as_null(rest.filter(rest != ends[0]))
    if not suspects:
        return [], ""
    if not rest.count():
        return ([_tidy(column, code) for code in suspects if abs(code) >= 99], "and nothing else")
    low, high = _range_of(rest)

    def stands_apart(code: float) -> bool:
        gap, spread = max(low - code, code - high), high - low
        if abs(code) < 99 and low < 0:
            return False
        return gap > max(spread, abs(code) / 20) or (
            3 * gap > spread and 5 * gap > abs(code) and (column == code).sum() >= 3
        )

    found = [_tidy(column, code) for code in suspects if stands_apart(code)]
    return found, f"but most other values lie from {low:g} to {high:g}"


def _range_of(column: pl.Series) -> list[float]:
    return [end for end in (column.min(), column.max()) if isinstance(end, int | float)]


def _tidy(column: pl.Series, code: float) -> float:
    """Without the stray digits that a 32-bit float gains as a Python float."""
    return float(f"{code:.7g}") if column.dtype == pl.Float32 else code


def refuse_open_ends(ends: pl.Series, place: Place) -> None:
    """Databases write the last day of 9999 for what has not ended. As a date it would swamp all others."""
    if ends.dtype not in (pl.String, pl.Date, pl.Datetime):
        return
    marks = ends.cast(pl.String).str.extract(_OPEN_END, 0)
    row = first_true(marks.is_not_null())
    if row is not None:
        raise DataError(
            f"{place(row)}: {shown(ends.name)} is {marks[row]}, the usual mark of something that has not "
            f"ended. Declare it as missing with --na {marks[row]} (na=[{marks[row]!r}]), or give the time "
            "at which observation stopped."
        )
