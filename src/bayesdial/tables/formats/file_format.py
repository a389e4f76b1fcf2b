"""What a file format must provide."""

from collections.abc import Callable
from dataclasses import dataclass

from bayesdial.errors import DataError, cause_of
from bayesdial.tables.table import Table


@dataclass(frozen=True)
class FileOptions:
    """How the user wants a file read. A format uses the options that apply to it.

    Attributes:
        sheet: The sheet of a workbook; by default the first.
        encoding: The encoding of a text file; by default it is detected.
        as_text: Cells that are stored as text are wanted as written, so the format must not type them.
    """

    sheet: str | None = None
    encoding: str | None = None
    as_text: bool = False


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


def damaged(source: str, error: BaseException) -> DataError:
    """The refusal of a file that the library for its format could not read."""
    return DataError(f"{source} is damaged or cut short ({cause_of(error)}). Copy or export it again.")
