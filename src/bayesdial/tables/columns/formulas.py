"""Keeping text from turning into a spreadsheet formula, and getting it back.

Text that a spreadsheet would run is written with an apostrophe before it. So is such text that
already starts with apostrophes, which makes the escape reversible. The same goes for what follows a
semicolon, tab or line break within a cell: a spreadsheet that expects another separator starts a
new cell there, whatever the quotes say.
"""

import polars as pl

_SIGN = r"[=+\-@＝＋－＠]"
_FORMULA = rf"'*(?:[\t\r\n]|\s*{_SIGN})"
_NUMBER = r" *[+-](?:[0-9]+(?:[.,][0-9]*)*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)? *"
_BREAK = r"[;\t\r\n]"
_INNER_FORMULA = rf"""'*[ "]*{_SIGN}"""


def escaped(text: pl.Series) -> pl.Series:
    if text.str.contains(_BREAK + _INNER_FORMULA).any():
        text = text.str.replace_all(f"({_BREAK})({_INNER_FORMULA})", "${1}'${2}")
        # Numbers need no apostrophe. Neighbours share a break, so one pass reaches only every other one.
        for _ in range(2):
            text = text.str.replace_all(f"({_BREAK})'({_NUMBER}(?:{_BREAK}|$))", "${1}${2}")
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(f"^{_NUMBER}$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name) if risky.any() else text


def unescaped(text: pl.Series) -> pl.Series:
    if not text.str.contains("'", literal=True).any():
        return text
    return text.str.replace(f"^'({_FORMULA})", "${1}").str.replace_all(
        f"({_BREAK})'({_INNER_FORMULA})", "${1}${2}"
    )
