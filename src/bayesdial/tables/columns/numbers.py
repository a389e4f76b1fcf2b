"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, −3, (3), 12%."""

import math

import polars as pl

_PLAIN = r"^[+-]?(?:[0-9]+{0}?[0-9]*|{0}[0-9]+)(?:[eE][+-]?[0-9]+)?$|^[+-]?(?i:inf|infinity)$"
_GROUPED = r"^[+-]?[1-9][0-9]{{0,2}}(?:{1}[0-9]{{3}})+(?:{0}[0-9]*)?$"
_FORMS = {
    False: _PLAIN.format(r"\.") + "|" + _GROUPED.format(r"\.", "[, '’]"),
    True: _PLAIN.format(",") + "|" + _GROUPED.format(",", "[. '’]"),
}


def bare_numbers(text: pl.Series) -> pl.Series:
    """Put signs in front in their plain form, and take off currency and per cent signs."""
    if not text.str.contains(r"[^0-9.,+\-eE]|-$").any():
        return text
    return (
        text.str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^([+-]?[0-9]*\.[0-9]+)[dD]([+-][0-9]+)$", "${1}e${2}")  # Fortran's exponent
        .str.replace(r"^(\(?-?)[$€£¥] ?", "${1}")
        .str.replace(r"([0-9]) ?[$€£%°]$", "${1}")
        .str.replace(r"^\(([0-9][0-9., ]*)\)$", "-${1}")
        .str.replace(r"^([0-9][0-9., ]*)-$", "-${1}")
    )


def is_number(bare: pl.Series, decimal_comma: bool) -> pl.Series:
    return bare.str.contains(_FORMS[decimal_comma])


def plain_numbers(bare: pl.Series, decimal_comma: bool) -> pl.Series:
    """Respell numbers with a decimal point and no grouping."""
    if decimal_comma:
        return bare.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True)
    return bare.str.replace_all("[, '’]", "")


def to_floats(text: pl.Series) -> pl.Series:
    """Read each cell that is a number, with either decimal mark; the others become null."""
    bare = bare_numbers(text.str.strip_chars())
    comma = is_number(bare, True).sum() > is_number(bare, False).sum()
    numbers = plain_numbers(bare, comma).cast(pl.Float64, strict=False)
    return pl.select(pl.when(is_number(bare, comma)).then(numbers)).to_series().alias(text.name)


def nan_as_null(column: pl.Series) -> pl.Series:
    """The column with null as its only mark of a missing value. One with no NaN is not copied."""
    # A sum shows a NaN far sooner than `is_nan` does.
    return column.fill_nan(None) if column.dtype.is_float() and math.isnan(column.sum()) else column
