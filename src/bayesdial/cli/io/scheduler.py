"""Connect to a Dask cluster when a command is given one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from bayesdial.errors import DataError, import_extra

_CONNECT_SECONDS = 10

Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers then do the work.")
]


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Yield a Dask client, or None with no address."""
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from error
    # Dask logs a traceback for each failure, which we report in a sentence.
    logging.disable(logging.ERROR)
    try:
        with client:
            yield client
    finally:
        logging.disable(logging.NOTSET)
