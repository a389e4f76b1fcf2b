"""The flags of every command that reads sequences: one for each keyword of `read_sequences`."""

from typing import Annotated, Any

import typer

from bayesdial.cli.flags.options import SHEET_HELP, flag_group, split_names
from bayesdial.errors import DataError

ENCODING_HELP = "The text's encoding, such as cp1250; by default UTF-8, or in files UTF-16 or Windows-1252."
NA_HELP = "A code for a missing value, such as M, or COLUMN=CODE for one column. Repeatable."
SEPARATOR_HELP = "What stands between cells: a character, tab or space; by default detected."
HEADER_HELP = "The line of the column names, from 1, or none; by default detected."
# The flags that say how to open a file, whatever it holds.
_TRACK_FLAGS = ("id", "time", "time_unit", "time_zone", "day_first", "serial_dates")
_FILE_FLAGS = ("sheet", "encoding", "separator", "header")
_DATA, _LAYOUTS, _TIME = "Reading the data", "Other layouts than a long table", "Reading time"


def _flag(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Text = str | None


def _keywords(
    labels: Annotated[Text, _flag(_DATA, "A,B", "Label columns, separated by commas.")] = None,
    id: Annotated[Text, _flag(_DATA, "COLUMN", "The column that tells sequences apart.")] = None,
    time: Annotated[
        Text, _flag(_DATA, "COLUMN", "The time column, or DATE,TIME, or YEAR,MONTH,DAY...")
    ] = None,
    features: Annotated[Text, _flag(_DATA, "A,B", "Features; by default all other columns.")] = None,
    end: Annotated[Text, _flag(_DATA, "COLUMN", "When each sequence ends or, in spells, each spell.")] = None,
    label_table: Annotated[Text, _flag(_DATA, "FILE", "A second table with the labels, by id.")] = None,
    unlabelled: Annotated[
        Text, _flag(_DATA, "HOW", "For a sequence that lacks a label: error (the default) or keep.")
    ] = None,
    missing: Annotated[
        Text, _flag(_DATA, "HOW", "For empty cells: carry (the default), state or error.")
    ] = None,
    sheet: Annotated[Text, _flag(_DATA, "NAME", SHEET_HELP)] = None,
    encoding: Annotated[Text, _flag(_DATA, "NAME", ENCODING_HELP)] = None,
    na: Annotated[list[str] | None, _flag(_DATA, "CODE", NA_HELP)] = None,
    separator: Annotated[Text, _flag(_DATA, "MARK", SEPARATOR_HELP)] = None,
    header: Annotated[Text, _flag(_DATA, "LINE", HEADER_HELP)] = None,
    layout: Annotated[
        Text, _flag(_LAYOUTS, "NAME", "long, folder, events, spells, wide, stream or panel.")
    ] = None,
    variable: Annotated[Text, _flag(_LAYOUTS, "COLUMN", "Events, spells: names the variable.")] = None,
    value: Annotated[Text, _flag(_LAYOUTS, "COLUMN", "Events: holds the value.")] = None,
    start: Annotated[Text, _flag(_LAYOUTS, "COLUMN", "Spells: when each starts.")] = None,
    state: Annotated[
        Text, _flag(_LAYOUTS, "COLUMN", "Spells: holds the state. Wide: the feature's name.")
    ] = None,
    gap: Annotated[Text, _flag(_LAYOUTS, "STATE", "Spells: the state outside them.")] = None,
    steps: Annotated[
        list[str] | None,
        _flag(
            _LAYOUTS,
            "FIRST:LAST",
            "Wide: the columns of the steps. Repeat as NAME=FIRST:LAST for more features.",
        ),
    ] = None,
    window: Annotated[
        Text, _flag(_LAYOUTS, "LENGTH", "Stream: a window's length, such as 60 or 15min.")
    ] = None,
    stride: Annotated[
        Text, _flag(_LAYOUTS, "LENGTH", "Stream: the step between windows, which may overlap.")
    ] = None,
    channels: Annotated[Text, _flag(_LAYOUTS, "A,B", "Panel (.npy, .ts): the names of the channels.")] = None,
    time_unit: Annotated[Text, _flag(_TIME, "UNIT", "The unit of the rates: seconds, hours, days...")] = None,
    time_zone: Annotated[
        Text, _flag(_TIME, "ZONE", "The zone of local times, such as Europe/Madrid.")
    ] = None,
    day_first: Annotated[
        bool | None,
        _flag(_TIME, None, "How to read 01/02/2024, if no date shows it.", "--day-first/--month-first"),
    ] = None,
    serial_dates: Annotated[
        bool | None,
        _flag(_TIME, None, "Is 45321.5 a spreadsheet's date?", "--serial-dates/--no-serial-dates"),
    ] = None,
    sort: Annotated[bool, _flag(_TIME, None, "Sort each sequence by time.", "--sort")] = False,
) -> dict[str, Any]:
    """Return the keywords of `read_sequences` that the user gave."""
    given = dict(locals())
    for keyword in ("labels", "features", "state", "channels"):
        given[keyword] = split_names(given[keyword])
    given |= {"steps": _steps(steps or []), "sort": sort or None, "na": parse_codes(na)}
    return {keyword: value for keyword, value in given.items() if value is not None}


def _steps(texts: list[str]) -> list[str] | dict[str, list[str] | None] | None:
    """The columns given with --steps, by feature if each is written as NAME=FIRST:LAST."""
    named = [text.partition("=") for text in texts if "=" in text]
    if not named:
        return split_names(",".join(texts)) or None
    if len(named) < len(texts):
        raise DataError("Some --steps name their feature and some do not. Write each as NAME=FIRST:LAST.")
    return {name.strip(): split_names(columns) for name, _, columns in named}


def parse_codes(texts: list[str] | None) -> dict[str, list[str]] | None:
    """The codes given with --na, by column, where "*" is every column."""
    codes: dict[str, list[str]] = {}
    for text in texts or []:
        column, _, code = text.rpartition("=")
        codes.setdefault(column.strip() or "*", []).append(code)
    return codes or None


def tables_read(data: str | None, reading: dict[str, Any]) -> list[str | None]:
    """The tables that a command will read, which its outputs must not overwrite."""
    return [data, reading.get("label_table")]


def file_keywords(reading: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `read_table`, `open_table` and `write_clusters` that say how to open a file."""
    return {keyword: reading[keyword] for keyword in _FILE_FLAGS if reading.get(keyword) is not None}


def only_for_sequences(reading: dict[str, Any]) -> bool:
    """Was a flag given that a mixture's table has no use for?"""
    return bool(reading.keys() - {*_FILE_FLAGS, "na"})


def track_keywords(reading: dict[str, Any]) -> dict[str, Any]:
    """The keywords that say how to find tracks, for a model of regimes."""
    return {keyword: reading[keyword] for keyword in _TRACK_FLAGS if keyword in reading}


def suits_tracks(reading: dict[str, Any]) -> bool:
    """Has a model of regimes a use for every flag that was given?"""
    return reading.keys() <= {*_FILE_FLAGS, *_TRACK_FLAGS, "na"}


def _opening(
    sheet: Annotated[Text, _flag(_DATA, "NAME", SHEET_HELP)] = None,
    encoding: Annotated[Text, _flag(_DATA, "NAME", ENCODING_HELP)] = None,
    separator: Annotated[Text, _flag(_DATA, "MARK", SEPARATOR_HELP)] = None,
    header: Annotated[Text, _flag(_DATA, "LINE", HEADER_HELP)] = None,
) -> dict[str, Any]:
    return file_keywords(locals())


reading_flags = flag_group("reading", _keywords)
file_flags = flag_group("opening", _opening)
