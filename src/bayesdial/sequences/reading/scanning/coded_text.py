"""Text that `na=` may turn into numbers. Whether it does depends on the whole column, not on a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import polars as pl

from bayesdial.runtime.workers import map_parts
from bayesdial.tables.columns.cells import cleaned, type_columns
from bayesdial.tables.missing_codes import Codes, codes_of, column_without_codes, declared_codes
from bayesdial.tables.on_disk.parts import ParquetPart
from bayesdial.tables.table import Table


@dataclass(frozen=True)
class CodedText:
    """The text columns that hold a declared code in any part: their codes, and their types without them."""

    codes: Codes
    types: Mapping[str, pl.DataType]

    @classmethod
    def of(
        cls, header: Table, parts: Sequence[ParquetPart], keywords: Mapping[str, Any], client: Any
    ) -> Self:
        declared, schema = declared_codes(keywords.get("na")), header.frame.schema
        roles = {header.find_column(keywords[role]) for role in ("id", "time")}
        texts = [name for name in schema if schema[name] == pl.String and name not in roles]
        codes = {name: own for name in texts if (own := codes_of(declared, name, list(schema)))}
        found = list(map_parts(partial(_look, codes), parts, client, "Finding codes")) if codes else []
        types: dict[str, pl.DataType] = {}
        for name in codes:
            if any(in_part[name][0] for in_part in found):
                own_types = {in_part[name][1] for in_part in found} - {pl.Null()}
                if own_types == {pl.Int64(), pl.Float64()}:
                    own_types = {pl.Float64()}
                types[name] = own_types.pop() if len(own_types) == 1 else pl.String()
        return cls(codes, types)

    def typed(self, table: Table) -> Table:
        """Some rows of the table, with these columns emptied of their codes and in their types."""
        columns = []
        for name, dtype in self.types.items():
            text = cleaned(column_without_codes(table.frame[name], self.codes[name]))
            columns.append(text if dtype == pl.String else _typed(text).cast(dtype))
        return replace(table, frame=table.frame.with_columns(columns)) if columns else table


def _look(codes: Codes, part: ParquetPart) -> dict[str, tuple[bool, pl.DataType]]:
    """For each column, whether the part holds a code in it, and the type of its other values."""
    found = {}
    for text in part.collect(lambda rows: rows.select(list(codes))):
        emptied = column_without_codes(text, codes[text.name])
        typed = _typed(cleaned(emptied))
        found[text.name] = emptied.count() < text.count(), typed.dtype if typed.count() else pl.Null()
    return found


def _typed(text: pl.Series) -> pl.Series:
    return type_columns([text], str).columns[0]
