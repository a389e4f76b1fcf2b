"""Open the sequences and the models that a command works on."""

from typing import TYPE_CHECKING, Any

from bayesdial.errors import DataError

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.data.container import SequenceData
    from bayesdial.sequences.estimators.base import SequenceModel


def open_sequences(
    source: str, keywords: dict[str, Any], groups: str | None = None, client: Any = None
) -> tuple["SequenceData", "pl.DataFrame | None", "pl.Series | None"]:
    """Return the sequences, their labels and their groups. Large Parquet parts stay on disk."""
    from bayesdial.sequences.states.schema import find_column
    from bayesdial.tables.table import match_name

    labels = list(keywords.get("labels") or [])
    extra = groups is not None and match_name(labels, groups, "--labels") is None
    if extra:
        keywords = keywords | {"labels": [*labels, groups]}
    X, y = _read_or_scan(source, keywords, client)
    if groups is None or y is None:
        return X, y, None
    units = find_column(y, groups, "group column")
    return X, (y.drop(units.name) if extra else y) if labels else None, units


def open_for_model(
    model: "SequenceModel", source: str, keywords: dict[str, Any], groups: str | None = None
) -> tuple["SequenceData", "pl.DataFrame | None", "pl.Series | None"]:
    """`open_sequences`, with the layout and columns that the model remembers."""
    return model.read_with(lambda **remembered: open_sequences(source, remembered, groups), **keywords)


def _read_or_scan(
    source: str, keywords: dict[str, Any], client: Any
) -> tuple["SequenceData", "pl.DataFrame | None"]:
    from bayesdial.sequences.reading import read_sequences
    from bayesdial.sequences.reading.on_disk import first_look, scan_sequences
    from bayesdial.tables.formats.parquet_parts import parts_to_leave_on_disk

    files = parts_to_leave_on_disk(source, any_size=client is not None)
    if files and first_look(files, keywords) is not None:
        return scan_sequences(source, client=client, **keywords)
    return read_sequences(source, **keywords)


def open_model(path: str, *kinds: str) -> Any:
    """Load a model of one of the kinds that the command can use."""
    from bayesdial.loading import load

    model = load(path)
    if type(model).__name__ not in kinds:
        raise DataError(f"{path} holds a {type(model).__name__}. This needs a {' or a '.join(kinds)}.")
    return model
