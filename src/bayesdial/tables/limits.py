"""How large a table may be. Past a limit comes a refusal, before memory is spent."""

from bayesdial.errors import DataError

MOST_COLUMNS = 20_000
MOST_CELL_LENGTH = 100_000
MOST_UNPACKED_BYTES = 2**31
# Honest tables shrink by a factor of 5 to 100, and the packers stop near 1,000.
MOST_PACKING_RATIO = 500
# Cells that a small file would make us create: the blanks of a sparse sheet, the rows of an event log.
MOST_FILLED_IN_CELLS = 250_000_000


def check_columns(count: int, source: str) -> None:
    if count > MOST_COLUMNS:
        raise DataError(
            f"{source} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep the columns that you need, or put time in rows instead of columns."
        )


def unpacking_limit(packed_bytes: int) -> int:
    """The most bytes that a compressed file of this size may unpack to."""
    return min(MOST_UNPACKED_BYTES, max(2**26, packed_bytes * MOST_PACKING_RATIO))


def cell_too_long(place: str) -> DataError:
    return DataError(
        f"{place}: a cell is longer than the limit of {MOST_CELL_LENGTH:,} characters. "
        "Shorten it, or look for a quotation mark that is never closed."
    )
