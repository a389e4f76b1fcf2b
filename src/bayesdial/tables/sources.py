"""Where tables come from: files, folders, globs and standard input."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from bayesdial.errors import DataError, warn
from bayesdial.tables.formats import parquet
from bayesdial.tables.formats.registry import table_suffixes
from bayesdial.tables.limits import unpacking_limit
from bayesdial.tables.partitions import is_partition
from bayesdial.tables.table import listing

STANDARD_INPUT = "-"
_PACKED = r"(\.(gz|bz2|xz|zip))?$"
# Notes, and the originals of exported tables, have these suffixes too. So such files are parts only of a
# folder that has no other tables.
_FALLBACK_SUFFIXES = ("txt", "dat", "xvg", "xes", "sav", "dta", "sas7bdat", "xpt", "rds")
_NOT_DATA = re.compile(r"\.|~\$|_SUCCESS|__MACOSX|_(common_)?metadata|(readme|licen[cs]e)(\.|$)", re.I)
# These keep old versions of their rows in the folder, and a log of which files count.
_TABLE_LOGS = {
    "_delta_log": ("a Delta Lake table", "polars.read_delta"),
    "metadata/*.metadata.json": ("an Iceberg table", "polars.scan_iceberg"),
    ".hoodie": ("a Hudi table", "Hudi"),
}
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}

# A pipe gives its bytes once, and a command may need them twice.
_piped: dict[object, bytes] = {}


def list_parts(source: str | os.PathLike[str]) -> list[Path]:
    """Return the files of a folder or glob in natural order (part2 before part10), or the one file.

    A folder's parts are its table files, or those of its subfolders if it has none itself. Names that
    start with an underscore are skipped.
    """
    text = os.fspath(source)
    if text == STANDARD_INPUT:
        return [Path(text)]
    if re.match(r"[a-z][a-z0-9+]+://", text):
        raise DataError(f"{text} is an address. Download the file, and give its path.")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path.expanduser raises on "~$book.xlsx".
    try:
        if text and path.is_dir():
            found = _tables_in_folder(path)
            if not found:
                raise DataError(f"The folder {text} holds no tables. Put CSV, Parquet or Excel files in it.")
        elif text and path.exists():
            return [path]
        else:
            found = _matches(path)
    except OSError as error:
        raise _unreadable(text, error) from error
    if not found:
        cause = f"No file matches {text}" if is_pattern(text) else f"The file {text} does not exist"
        raise DataError(f"{cause}. Check the path.")
    _refuse_logged_tables(found, parts_root(path))
    return sorted(found, key=lambda file: (natural_key(bare_name(str(file))), str(file)))


def parts_root(source: str | os.PathLike[str]) -> Path:
    """The folder itself, or the one in which a glob starts to match. It is absolute."""
    return _deepest_folder(Path(os.path.expanduser(source))).absolute()  # noqa: PTH111


def _deepest_folder(path: Path) -> Path:
    return next(filter(os.path.isdir, (path, *path.parents)), Path())


def without_file(files: list[Path], unwanted: Any) -> list[Path]:
    """Take out of a folder's files one that is no part of its table, such as the label table."""
    if not isinstance(unwanted, str | os.PathLike):
        return files
    target = Path(unwanted).resolve()
    return [file for file in files if file.resolve() != target] or files


def natural_key(name: str) -> list[str | int]:
    """Sorts part2 before part10, in any letter case."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def is_pattern(source: str | os.PathLike[str]) -> bool:
    return bool(re.search(r"[*?[]", os.fspath(source))) and not os.path.lexists(source)


def is_parquet(path: str | os.PathLike[str]) -> bool:
    return (path if isinstance(path, Path) else Path(path)).suffix.lower().removeprefix(
        "."
    ) in parquet.FORMAT.suffixes


def is_parquet_part(file: Path) -> bool:
    """Is it Parquet by its name or, as Hive and Athena give their parts no suffix, by its first bytes?"""
    if is_parquet(file):
        return True
    if _ending(table_suffixes()).search(file.name) or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            return parquet.FORMAT.recognises(stream.read(8))
    except OSError:
        return False


def bare_name(name: str) -> str:
    """A file's name without the suffixes that tell its format."""
    return _ending(_FALLBACK_SUFFIXES).sub("", _ending(table_suffixes()).sub("", name))


@cache
def _ending(suffixes: tuple[str, ...]) -> re.Pattern[str]:
    """Matches the end of a name with one of these suffixes, perhaps followed by that of a packer."""
    return re.compile(rf"\.({'|'.join(suffixes)}){_PACKED}", re.IGNORECASE)


def display_name(path: Path | str) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else os.fsencode(path).decode(errors="replace")


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is compressed."""
    name = display_name(path)
    try:
        if str(path) == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise DataError("Nothing is piped to standard input. Pipe a table in, or give a file.")
            if sys.stdin not in _piped:
                _piped[sys.stdin] = stream_bytes(getattr(sys.stdin, "buffer", sys.stdin))
            data = _piped[sys.stdin]
        elif path.is_file():
            data = path.read_bytes()
        elif path.is_fifo():
            key = (path, path.stat().st_ino)
            if key not in _piped:
                _piped[key] = path.read_bytes()
            data = _piped[key]
        else:
            raise DataError(f"{name} is not a file. Give a CSV, Parquet or Excel file.")
    except OSError as error:
        raise _unreadable(name, error) from error
    return unpacked(data, name)


def stream_bytes(stream: Any) -> bytes:
    content = stream.read()
    return content.encode(errors="replace") if isinstance(content, str) else bytes(content)


def unpacked(data: bytes, name: str) -> bytes:
    """Undo gzip, bzip2, xz, or a zip archive of one table."""
    limit = unpacking_limit(len(data))
    try:
        stream = _open_packed(data, name)
        if stream is None:
            return data
        with stream:
            pieces, size = [], 0
            while size <= limit:
                piece = stream.read(2**22)
                if not piece:
                    break
                pieces.append(piece)
                size += len(piece)
    except DataError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise DataError(f"{name} is damaged or cut short: {e}. Copy or export it again.") from e
    if size > limit:
        raise DataError(
            f"{name} unpacks to more than the limit of {limit / 2**20:,.0f} MB for a file of its size. "
            "Unpack it yourself, or convert it to Parquet."
        )
    return b"".join(pieces)


def _open_packed(data: bytes, name: str) -> Any:
    # The digit in the mark of bzip2 is its block size, which may be any.
    mark = re.sub(rb"^BZh\d", b"BZh9", data[:8])
    for magic, unpacker in _UNPACKERS.items():
        if mark.startswith(magic):
            return unpacker(io.BytesIO(data))
    if not data.startswith(b"PK\x03\x04"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = archive.namelist()
    # A workbook is a zip archive too, and is read as it is.
    if "[Content_Types].xml" in names or "mimetype" in names:
        return None
    members = [member for member in names if not member.endswith("/") and _is_data(Path(member).parts)]
    if len(members) != 1:
        raise DataError(f"{name} is an archive of {len(members)} files. Unpack it, and give the folder.")
    return archive.open(members[0])


def _is_data(names: tuple[str, ...]) -> bool:
    return not any(map(_NOT_DATA.match, names))


def _names_below(folder: Path, path: Path) -> tuple[str, ...]:
    """The parts of `path.relative_to(folder)`, which is slow for thousands of files."""
    return path.parts[len(folder.parts) :]


def _tables_in_folder(folder: Path) -> list[Path]:
    own = _tables_in(folder, "*")
    return own + _tables_in(folder, "?*=*/**/*") if own else _tables_in(folder, "**/*")


def _tables_in(folder: Path, pattern: str) -> list[Path]:
    files = [path for path in folder.glob(pattern) if _is_data(_names_below(folder, path)) and path.is_file()]
    files = _without_underscored(files, folder)
    suffixes = _ending(table_suffixes())
    return (
        [path for path in files if suffixes.search(path.name) or (not path.suffix and is_parquet_part(path))]
        or [path for path in files if _ending(_FALLBACK_SUFFIXES).search(path.name)]
        or list(filter(is_parquet_part, files))
    )


def _matches(pattern: Path) -> list[Path]:
    """The files of a glob. Brackets in the name of a folder that exists are no pattern."""
    root = _deepest_folder(pattern)
    rest = pattern.relative_to(root)
    matches = (root / name for name in glob.glob(str(rest), root_dir=root, recursive=True))  # noqa: PTH207
    files = [match for match in matches if match.is_file() and not _NOT_DATA.match(match.name)]
    asks_for_underscore = any(name.startswith("_") for name in rest.parts)
    return files if asks_for_underscore else _without_underscored(files, root)


def _without_underscored(files: list[Path], root: Path) -> list[Path]:
    """Writers of Parquet mark what is no data, such as _temporary, with an underscore. People may not."""
    kept, doubtful = [], []
    for file in files:
        *folders, name = _names_below(root, file)
        if any(folder.startswith("_") and not is_partition(folder) for folder in folders):
            continue
        if not name.startswith("_"):
            kept.append(file)
        elif _ending(table_suffixes()).search(name) and not is_parquet(file):
            doubtful.append(display_name(file.relative_to(root)))
    if doubtful:
        warn(f"Files whose names start with _ are left out: {listing(doubtful)}. To read them, rename them.")
    return kept


def _refuse_logged_tables(files: list[Path], root: Path) -> None:
    while is_partition(root.name):
        root = root.parent
    parents = {file.absolute().parent for file in files if is_parquet(file)}
    folders = {folder for parent in parents for folder in (parent, *parent.parents)}
    for folder in sorted(folders):
        if not folder.is_relative_to(root) or is_partition(folder.name):
            continue
        for log, (name, reader) in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise DataError(
                    f"{display_name(folder)} is {name}, whose files may hold rows that were since changed or "
                    f"deleted. Read it with {reader}, and give the frame or save that as Parquet."
                )


def _unreadable(name: str, error: OSError) -> DataError:
    return DataError(f"Cannot read {name}: {error.strerror or error}. Check the path and the permissions.")
