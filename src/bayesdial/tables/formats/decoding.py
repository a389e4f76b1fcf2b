"""From the bytes of a text file to UTF-8 with plain line ends."""

import codecs
import re

from bayesdial.errors import DataError, warn
from bayesdial.tables.formats.scanning import has_lone_carriage_return

_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_HEAD = 4096
# Windows reads the five bytes that its code page leaves undefined as Latin-1 does.
_WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_STRAY_BYTES = {0xDC00 + byte: _WINDOWS[byte] for byte in range(128, 256)}


def to_utf8(data: bytes, source: str) -> tuple[bytes, str]:
    """Return the text as UTF-8 with no mark, its lines ended by LF or CRLF, and its encoding's name."""
    encoding = _wide_encoding(data)
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as error:
            raise DataError(f"{source} is damaged {encoding} text. Save it again as UTF-8.") from error
    data = data.removeprefix(codecs.BOM_UTF8)
    head = data[:_HEAD]
    if len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", head)) > 2 + len(head) / 50:
        raise DataError(f"{source} is not a table that we can read. Save it as CSV, Parquet or Excel.")
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError:
            data, encoding = _from_windows(data, source), "Windows-1252"
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if has_lone_carriage_return(data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a"), encoding or "UTF-8"


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero that goes with each Latin letter.
    even, odd = data[:_HEAD:2], data[1:_HEAD:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) <= len(even) / 10:
        return "UTF-16-LE"
    if even.count(0) > len(even) / 2 and odd.count(0) <= len(odd) / 10:
        return "UTF-16-BE"
    return None


def _from_windows(data: bytes, source: str) -> bytes:
    """Keep what is UTF-8, as in a file edited on two systems, and read other bytes as Windows-1252."""
    text = data.decode(errors="surrogateescape")
    if re.search("[\udc80-\udcff]{4}", text):
        warn(
            f"{source} is not UTF-8. It was read as Windows-1252, but seems to be in another script, "
            "so its text may look wrong. Save it as UTF-8."
        )
    return text.translate(_STRAY_BYTES).encode()
