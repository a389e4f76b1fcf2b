"""From the bytes of a text file to its text."""

import charset_normalizer

from bayesdial.errors import DataError, warn

# The encodings that are read without `encoding=`: Python's name for each, and the manual's.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": "Windows-1252"}
_FLAG = "--encoding (encoding=)"


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Return the text of the file `name`. With no `encoding` it is detected, with a warning unless UTF-8."""
    text, _ = text_and_encoding(data, name, encoding)
    return text


def text_and_encoding(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Like `decode`, and also return the name of the encoding that was taken."""
    if encoding is not None:
        return _decode_as(data, name, encoding), encoding
    # An empty sample turns off the library's scoring of how much the text looks like prose. Tables are no
    # prose, and with it a valid UTF-8 column of "°C" or "ÉTÉ" can lose to another encoding.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=list(_ENCODINGS), steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding with "
            f"{_FLAG}, such as cp1250 or shift_jis, or save it as UTF-8."
        )
    taken = _ENCODINGS[match.encoding]
    if taken != "UTF-8":
        warn(
            f"{name} is not UTF-8, and was read as {taken}. If its letters look wrong, name its encoding "
            f"with {_FLAG}, such as cp1250, or save it as UTF-8."
        )
    return str(match), taken


def _decode_as(data: bytes, name: str, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError as error:
        raise DataError(f"{name} is not {encoding} text ({error}). Name another with {_FLAG}.") from error
    except (LookupError, TypeError, ValueError) as error:
        raise DataError(
            f"There is no encoding {encoding!r}. Give {_FLAG} a name such as utf-8, cp1250 or shift_jis."
        ) from error
