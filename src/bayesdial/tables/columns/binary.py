"""Bytes that name things, as Parquet stores UUIDs and as old writers store text."""

import polars as pl

_UUID = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_PRINTABLE = "^(?:[2-7].)*$"


def spelled_out(values: pl.Expr) -> pl.Expr:
    """Bytes as text: their letters if they are printable, or else in hexadecimal, as UUIDs are written."""
    digits = values.bin.encode("hex")
    letters = pl.when(digits.str.contains(_PRINTABLE)).then(values).cast(pl.String)
    return letters.fill_null(digits.str.replace(_UUID, "${1}-${2}-${3}-${4}-${5}"))


def bytes_as_text(column: pl.Series) -> pl.Series:
    """A column of bytes `spelled_out`, and any other as it is."""
    if column.dtype != pl.Binary:
        return column
    return column.to_frame().select(spelled_out(pl.first())).to_series().alias(column.name)
