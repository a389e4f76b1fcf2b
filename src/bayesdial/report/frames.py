"""Take back a model's own results, whichever kind of frame `set_output` made them."""

import sys
from typing import Any

from bayesdial.tables.frames import to_frame


def pandas_as_polars(value: Any) -> Any:
    """Convert a pandas frame, and leave anything else."""
    pandas = sys.modules.get("pandas")
    return to_frame(value) if pandas and isinstance(value, pandas.DataFrame) else value
