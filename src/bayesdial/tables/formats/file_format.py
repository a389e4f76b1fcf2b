"""What a file format must provide."""

from collections.abc import Callable
from dataclasses import dataclass

from bayesdial.errors import DataError, cause_of
from bayesdial.tables.table import Table, shown

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|"}
_SEPARATOR_NAMES |= dict.fromkeys(("space", "spaces", "whitespace", "\\s+"), " ")
_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class FileOptions:
    """How the user wants a file read. A format uses the options that apply to it.

    Attributes:
        sheet: The sheet of a workbook; by default the first.
        encoding: The encoding of a text file; by default it is detected.
        separator: The character between cells, where " " is any white space; by default it is detected.
        header: The line or sheet row of the column names, from 1; "none", or "auto" to look for it.
        as_text: Cells that are stored as text are wanted as written, so the format must not type them.
    """

    sheet: str | None = None
    encoding: str | None = None
    as_text: bool = False
    separator: str | None = None
    header: str | int = "auto"


def checked_separator(given: object) -> str | None:
    """The character that `separator=` gives or names."""
    if given is None:
        return None
    separator = _SEPARATOR_NAMES.get(str(given).lower(), str(given))
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
        raise DataError(
            f"--separator (separator=) is {shown(given)}. Give one punctuation mark, tab or space."
        )
    return separator


def checked_header(given: object) -> str | int:
    """`header=` as "auto", "none" or a line number."""
    spelled = str(given).strip().lower()
    if spelled in ("auto", "none"):
        return spelled
    if not spelled.isdecimal() or not int(spelled[:18]) > 0:
        raise DataError(
            f"--header (header=) is {shown(given)}. Give auto, none, or the line of the column names, "
            "where the first line is 1."
        )
    return int(spelled[:18])


def given_layout(separator: object = None, header: object = "auto") -> dict[str, str | int]:
    """Those of the two keywords that overrule a guess."""
    checked = {"separator": checked_separator(separator), "header": checked_header(header)}
    return {keyword: value for keyword, value in checked.items() if value is not None and value != "auto"}


@dataclass(frozen=True)
class FileFormat:
    """A kind of file that holds a table.

    Attributes:
        suffixes: The suffixes, without the dot, that mark a file in a folder as a part of the table.
        recognises: Tells from a file's content whether it is of this kind. Suffixes are too often wrong.
        read: Makes a table of a file's content, given the file's name for messages. If the table is
            marked `untyped`, its text is then typed like that of a CSV file.
    """

    suffixes: tuple[str, ...]
    recognises: Callable[[bytes], bool]
    read: Callable[[bytes, str, FileOptions], Table]


def text_head(data: bytes) -> bytes:
    """The start of a file, with its ASCII letters and line ends as in UTF-8 whatever its encoding."""
    return data[:_HEAD_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\r", b"\n")


def damaged(source: str, error: BaseException) -> DataError:
    """The refusal of a file that the library for its format could not read."""
    return DataError(f"{source} is damaged or cut short ({cause_of(error)}). Copy or export it again.")
