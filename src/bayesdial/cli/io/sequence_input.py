"""Open the sequences that a command works on."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import polars as pl

    from bayesdial.sequences.data.container import SequenceData
    from bayesdial.sequences.fitted.ctbn import FittedCTBN


class OpenedSequences(NamedTuple):
    X: "SequenceData"
    y: "pl.DataFrame | None"
    groups: "pl.Series | None"


def open_sequences(
    source: str, keywords: dict[str, Any], groups: str | None = None, client: Any = None
) -> OpenedSequences:
    """Read with the `keywords` of `read_sequences`. Large Parquet parts stay on disk.

    The column named by `groups` is read as one more label, since it too has one value for each sequence.
    """
    from bayesdial.sequences.states.schema import find_column
    from bayesdial.tables.table import match_name

    labels = list(keywords.get("labels") or [])
    groups_only = groups is not None and match_name(labels, groups, "--labels") is None
    if groups_only:
        keywords = keywords | {"labels": [*labels, groups]}
    X, y = _read_or_scan(source, keywords, client)
    if groups is None or y is None:
        return OpenedSequences(X, y, None)
    group_column = find_column(y, groups, "group column")
    if groups_only:
        y = y.drop(group_column.name)
    return OpenedSequences(X, y if labels else None, group_column)


def with_covariates(keywords: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `read_sequences`, with the model's covariates among the features if those are named."""
    from bayesdial.tables.table import match_name

    features = keywords.get("features")
    if not features:
        return keywords
    further = [
        name for name in settings["covariates"] or [] if match_name(features, name, "--features") is None
    ]
    return keywords | {"features": [*features, *further]}


def open_for_model(
    fitted: "FittedCTBN", source: str, keywords: dict[str, Any], groups: str | None = None, client: Any = None
) -> OpenedSequences:
    """`open_sequences`, with the layout and columns that the model remembers."""
    return fitted.read_with(
        lambda **remembered: open_sequences(source, remembered, groups, client), **keywords
    )


def _read_or_scan(
    source: str, keywords: dict[str, Any], client: Any
) -> tuple["SequenceData", "pl.DataFrame | None"]:
    from bayesdial.sequences.reading import read_sequences
    from bayesdial.sequences.reading.on_disk import scan_long_table
    from bayesdial.tables.on_disk.parts import are_parquet, is_too_large_to_read

    stays_on_disk = is_too_large_to_read if client is None else are_parquet
    if stays_on_disk(source, keywords.get("label_table")):
        scanned = scan_long_table(source, keywords, client)
        if scanned is not None:
            return scanned
    return read_sequences(source, **keywords)
