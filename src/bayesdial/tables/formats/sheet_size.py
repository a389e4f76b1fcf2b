"""The size of a workbook's sheets. One is loaded as a full rectangle, so a stray cell can exhaust memory."""

import io
import zipfile

import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS, unpacking_limit

_MOST_CELLS = MOST_FILLED_IN_CELLS // 5
_BLOCK_BYTES = 2**22
# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Za-z]{1,7}[0-9]{1,10}["'](?:[^>]*[^>/])?>"""
_ADDRESS = r"""\sr=["'](?P<letters>[A-Za-z]+)(?P<row>[0-9]+)"""


def check_workbook_size(data: bytes, source: str) -> None:
    """Refuse a zipped workbook that is too large to load. The size that a sheet states may be wrong."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    limit = unpacking_limit(len(data))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise DataError(
            f"{source} unpacks to more than the limit of {limit / 2**20:,.0f} MB. Save it as CSV."
        )
    for member in archive.namelist():
        letters, last_row = _far_corner(archive.read(member))
        if _column_number(letters) * last_row > _MOST_CELLS:
            raise DataError(
                f"{source} has a sheet that reaches the cell {letters}{last_row}, past the limit of "
                f"{_MOST_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )


def _far_corner(xml: bytes) -> tuple[str, int]:
    """The last column and the last row in which a sheet has a filled cell."""
    letters, last_row, start = "", 0, 0
    while start < len(xml):
        end = xml.find(b">", start + _BLOCK_BYTES) + 1 or len(xml)
        tags = pl.Series([xml[start:end].decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
        if len(tags):
            cells = tags.str.extract_groups(_ADDRESS).struct.unnest()
            letters = max(letters, *cells["letters"].unique().str.to_uppercase(), key=_column_number)
            last_row = max(last_row, *cells["row"].cast(pl.Int64).top_k(1))
        start = end
    return letters, last_row


def _column_number(letters: str) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
