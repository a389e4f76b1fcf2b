"""Merged cells in a spreadsheet. One value shows across them all, but only the first holds it."""

import io
import re
import zipfile

_SHEET_LINK = re.compile(rb'<(?:\w+:)?sheet\s[^<>]*?:id="([^"]+)"')
_MERGE = re.compile(rb'mergeCell ref="[A-Z]+([0-9]+):')
_SPAN = re.compile(rb'-spanned="(?!1")')
_REPEATS = re.compile(rb'[^<>]*?number-rows-repeated="([0-9]+)"')


def merged_rows(data: bytes, sheet: int) -> list[int]:
    """The rows, from 1, in which merged cells start, in the sheet at this position of a zipped workbook."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return []
    archive = zipfile.ZipFile(io.BytesIO(data))
    try:
        if "content.xml" in archive.namelist():
            return _in_open_document(archive.read("content.xml"), sheet)
        return sorted(set(map(int, _MERGE.findall(archive.read(_excel_member(archive, sheet))))))
    except LookupError:
        # A binary workbook has none of these members.
        return []


def _excel_member(archive: zipfile.ZipFile, sheet: int) -> str:
    link = _SHEET_LINK.findall(archive.read("xl/workbook.xml"))[sheet]
    tags = archive.read("xl/_rels/workbook.xml.rels").split(b"<")
    own = b"".join(tag for tag in tags if b'Id="' + link + b'"' in tag)
    target: str = re.findall(rb'Target="([^"]+)"', own)[0].decode()
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _in_open_document(content: bytes, sheet: int) -> list[int]:
    table = content.split(b"<table:table ")[sheet + 1]
    found, number = [], 1
    for row in re.split(rb"<table:table-row(?=[\s>/])", table)[1:]:
        if _SPAN.search(row):
            found.append(number)
        repeats = _REPEATS.match(row)
        number += int(repeats[1]) if repeats else 1
    return found
