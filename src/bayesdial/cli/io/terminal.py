"""Results on standard output; notes, warnings and progress on standard error."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from bayesdial.runtime import progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def show(text: str = "") -> None:
    """Print a result. The text is never read as markup."""
    print(printable(text))


def note(text: str) -> None:
    """Print a remark that is not part of the result."""
    print(printable(text), file=sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns: the first to the left, the others to the right."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [line[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], line[1:], strict=True))]
        show("  ".join(cells).rstrip())


def compiling_noted() -> AbstractContextManager[None]:
    """Within the block, say once why a first run stands still, on a terminal only."""

    @cache
    def tell() -> None:
        note("Compiling the numerical code for this machine. That takes some seconds, and is done only once.")

    return progress.on_compiling(tell if sys.stderr is not None and sys.stderr.isatty() else None)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw the library's progress within the block, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    running: dict[str, TaskID] = {}
    lock = threading.Lock()

    def draw(task: str, done: int, total: int) -> None:
        with lock:
            if task not in running:
                running[task] = bars.add_task(printable(task))
            bars.update(running[task], completed=done, total=total)
            if done >= total:
                bars.remove_task(running.pop(task))

    with bars, progress.listening(draw):
        yield
