"""Lengths of time written as text: 1:30:00, 2 days 04:00:00, 90 min, 1h 30m, PT1H30M."""

import polars as pl

SECONDS_IN = {
    "microseconds": 1e-6,
    "milliseconds": 1e-3,
    "seconds": 1.0,
    "minutes": 60.0,
    "hours": 3600.0,
    "days": 86_400.0,
    "weeks": 604_800.0,
    "years": 31_557_600.0,
}
SPELLINGS = {
    "years": "y|yrs?|years?",
    "weeks": "w|wks?|weeks?",
    "days": "d|days?",
    "hours": "h|hrs?|hours?",
    "minutes": "m|mins?|minutes?",
    "seconds": "s|secs?|seconds?",
    "milliseconds": "ms|milliseconds?",
    "microseconds": "us|µs|microseconds?",
}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_DURATION = (
    "^(?P<sign>-)?"
    + "".join(rf"(?:(?P<{unit}>{_AMOUNT}) ?(?:{words}),? ?)?" for unit, words in SPELLINGS.items())
    + r"(?:(?P<h>[0-9]+):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?)?$"
)


def duration_seconds(text: pl.Series) -> pl.Series:
    """Return each cell in seconds, or null if it is no length of time. 1:30 is an hour and a half."""
    spelled = (
        text.str.to_lowercase()
        .str.replace(r"([0-9]),([0-9])", "${1}.${2}")
        .str.replace(r"^(-?)p((?:[0-9.]+[wd])*)(?:t|$)", "${1}${2}")
        .str.replace(r"^([0-9]{2}:[0-9]{2}\.[0-9]+)$", "0:${1}")
        .str.replace(r"^(1[0-2]|0?[1-9]) ?([ap]m)$", "${1}:00${2}")
        .str.replace(r"^12(:[0-9:.]+) ?([ap]m)$", "0${1}${2}")
        .str.replace(r"^((?:1[01]|0?[0-9]):[0-9:.]+) ?pm$", "12h ${1}")
        .str.replace(r"^((?:1[01]|0?[0-9]):[0-9:.]+) ?am$", "${1}")
    )
    fields = spelled.str.extract_groups(_DURATION).struct.unnest()
    scales = SECONDS_IN | {"h": 3600.0, "m": 60.0, "s": 1.0}
    amounts = [pl.col(name).cast(pl.Float64) * scale for name, scale in scales.items()]
    total = pl.sum_horizontal(amounts) * pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    any_amount = pl.any_horizontal(amount.is_not_null() for amount in amounts)
    return fields.select(pl.when(any_amount).then(total)).to_series().alias(text.name)
