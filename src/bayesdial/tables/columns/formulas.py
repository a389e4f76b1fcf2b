"""Keeping text from turning into a spreadsheet formula, and getting it back.

Text that a spreadsheet would run is written with an apostrophe before it. So is such text that
already starts with apostrophes, which makes the escape reversible.
"""

import polars as pl

_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^ *[+-](?:[0-9]+(?:[.,][0-9]*)*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)? *$"


def escaped(text: pl.Series) -> pl.Series:
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name) if risky.any() else text


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "${1}") if text.str.starts_with("'").any() else text
