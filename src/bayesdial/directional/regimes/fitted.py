"""A fitted model of regimes: an immutable value that answers every question, with no estimator."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.chains.hidden import HiddenChain, Timeline
from bayesdial.directional.data import inputs
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.model.missing import observed_log_densities
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.nodes.parameters import saved_array
from bayesdial.directional.regimes.summary import RegimeSummary
from bayesdial.directional.regimes.tracks import TrackKeywords, Tracks, read_tracks, with_index_as_columns
from bayesdial.directional.results.fitted import FittedMixture
from bayesdial.errors import DataError, warn
from bayesdial.runtime.threads import map_threads
from bayesdial.tables.columns.durations import SECONDS_IN
from bayesdial.tables.table import listing
from bayesdial.tables.timing.keywords import unit_name

_SCORING_ROWS = 1 << 16
# A regime that the training tracks left fewer times than this has a stay that the data does not settle.
_FEW_EXITS = 3
# New rows that are this many times closer or further apart than the training rows may be in another unit.
_OTHER_SCALE = 20


@dataclass(frozen=True, eq=False)
class ReadTracks:
    """Tracks with what a model reads in them. The arrays have their rows in the order of the timeline."""

    tracks: Tracks
    values: np.ndarray  # (rows, columns) in the user's units
    log_densities: np.ndarray  # (regimes, rows) of the encoded rows


@dataclass(frozen=True, eq=False)
class FittedRegimes:
    """What `RegimeModel.fit` learned. That class describes the methods."""

    mixture: FittedMixture  # the rows' network; its weights are the regimes' shares of the training rows
    chain: HiddenChain
    keywords: TrackKeywords
    n_tracks: int
    duration: float  # of all the training tracks together
    typical_step: float
    first_date: dt.datetime | None = None  # of the training rows, if their times were dates

    @property
    def n_regimes(self) -> int:
        return self.mixture.network.n_clusters

    @property
    def n_parameters(self) -> int:
        return self.mixture.network.n_parameters + self.chain.n_rates

    @property
    def mean_stays(self) -> np.ndarray:
        """(regimes,) infinite for a lone regime."""
        with np.errstate(divide="ignore"):
            return np.asarray(1 / self.chain.rates.sum(axis=1))

    @property
    def is_brief(self) -> np.ndarray:
        """(regimes,) true where the mean stay does not outlast a step."""
        return np.asarray(self.mean_stays < self.typical_step)

    @property
    def brief_remark(self) -> str | None:
        brief = np.flatnonzero(self.is_brief)
        if not len(brief):
            return None
        return (
            f"The mean stay in regime {listing(brief.tolist())} is shorter than the typical step between "
            f"rows ({self.typical_step:.3g}), so the data cannot settle its rates. If no regime lasts, a "
            "mixture (bayesdial cluster) says as much with fewer parameters."
        )

    @property
    def is_seldom_left(self) -> np.ndarray:
        """(regimes,) true where the training tracks had too few exits to settle the rates."""
        exits = self.mixture.network.weights * self.duration / self.mean_stays
        return np.asarray((exits < _FEW_EXITS) & (self.n_regimes > 1))

    @property
    def remarks(self) -> tuple[str, ...]:
        """The warnings that both the summary and the report give."""
        found = [*self.mixture.remarks, *filter(None, [self.brief_remark])]
        if seldom := np.flatnonzero(self.is_seldom_left).tolist():
            found.append(
                f"The tracks leave regime {listing(seldom)} fewer than {_FEW_EXITS} times, so its rates and "
                "stay are rough at best."
            )
        return tuple(found)

    def for_tracks(self, **keywords: Any) -> Self:
        return replace(self, keywords=self.keywords.overruled(**keywords))

    def read(self, data: Any, n_jobs: int | None = 1) -> ReadTracks:
        """Any method that takes data also takes this result, and then does not read it again."""
        if isinstance(data, ReadTracks):
            return data
        encoding = self.mixture.encoding
        inputs.check_width(data, encoding, self.mixture.input_columns, "RegimeModel")
        tracks = read_tracks(new_table(encoding, with_index_as_columns(data, self.keywords)), self.keywords)
        values = tracks.groups.arranged(inputs.read_new_values(encoding, tracks.table))
        self._question_time_unit(tracks)
        return ReadTracks(
            tracks, values, encoded_log_densities(self.mixture.network, encoding, values, n_jobs)
        )

    def _question_time_unit(self, tracks: Tracks) -> None:
        """Plain numbers do not say their unit, so only their steps can show that it is not the model's."""
        timeline, are_numbers = tracks.timeline, tracks.first_date is None
        step = timeline.typical_step if are_numbers and timeline.steps.any() else self.typical_step
        if not 1 / _OTHER_SCALE < step / self.typical_step < _OTHER_SCALE:
            warn(
                f"The rows of {tracks.table.source} are typically {step:,.6g} {self.time_unit_in_words()} "
                f"apart, and the training rows {self.typical_step:,.6g}. If the times are in another unit, "
                "convert them."
            )

    def predict(self, data: Any, n_jobs: int | None = 1) -> np.ndarray:
        read = self.read(data, n_jobs)
        path = self.chain.best_path(read.tracks.timeline, read.log_densities, n_jobs)
        return read.tracks.in_table_order(path)

    def predict_proba(self, data: Any, smooth: bool = True, n_jobs: int | None = 1) -> np.ndarray:
        read = self.read(data, n_jobs)
        arguments = read.tracks.timeline, read.log_densities, n_jobs
        posterior = self.chain.smoothed(*arguments)[0] if smooth else self.chain.filtered(*arguments)
        return read.tracks.in_table_order(np.ascontiguousarray(posterior.probabilities.T))

    def score_samples(self, data: Any, n_jobs: int | None = 1) -> np.ndarray:
        read = self.read(data, n_jobs)
        logs = self.chain.filtered(read.tracks.timeline, read.log_densities, n_jobs).log_likelihoods
        scores: np.ndarray = logs - self.mixture.encoding.log_jacobians(read.values)
        return read.tracks.in_table_order(scores)

    def label(self, data: Any, n_jobs: int | None = 1) -> pl.DataFrame:
        read = self.read(data, n_jobs)
        return with_new_columns(read.tracks.table.frame, pl.Series("regime", self.predict(read, n_jobs)))

    def forecast(self, data: Any, times: np.ndarray, n_jobs: int | None = 1) -> pl.DataFrame:
        read = self.read(data, n_jobs)
        timeline = read.tracks.timeline
        filtered = self.chain.filtered(timeline, read.log_densities, n_jobs).probabilities
        ahead = np.einsum("an,tab->ntb", filtered[:, timeline.offsets[1:] - 1], self.chain.transitions(times))
        track, time, regime = np.indices(ahead.shape).reshape(3, -1)
        return pl.DataFrame(
            {
                "id": read.tracks.groups.ids.gather(track),
                "time": times[time],
                "regime": regime,
                "probability": ahead.ravel(),
            }
        )

    def rates(self) -> pl.DataFrame:
        sources, targets = np.nonzero(~np.eye(self.n_regimes, dtype=bool))
        return pl.DataFrame({"from": sources, "to": targets, "rate": self.chain.rates[sources, targets]})

    def stays(self) -> pl.DataFrame:
        return pl.DataFrame({"regime": np.arange(self.n_regimes), "mean": self.mean_stays})

    def sample(
        self, n_tracks: int, times: np.ndarray, rng: np.random.Generator, rounded: bool, labelled: bool
    ) -> pl.DataFrame:
        """Draw tracks that each have rows at these (times,)."""
        timeline = Timeline(np.repeat(np.arange(n_tracks), len(times)), np.tile(times, n_tracks))
        regimes = self.chain.sample(timeline, rng)
        rows, leading = self.mixture.drawn_from(regimes, rng, rounded), []
        if self.keywords.id is not None or n_tracks > 1:
            leading.append(pl.Series(str(self.keywords.id or "id"), timeline.tracks))
        if self.keywords.time is not None or (np.diff(times) != 1).any():
            leading.append(self._written(timeline.times).alias(str(self.keywords.time or "time")))
        table = with_new_columns(rows, *leading, *([pl.Series("regime", regimes)] if labelled else []))
        names = [column.name for column in leading]
        return table.select(
            *(table[name] for name in (*names, *(n for n in table.columns if n not in names)))
        )

    def _written(self, times: np.ndarray) -> pl.Series:
        """Times in the model's unit, as dates from the first training date if there is one."""
        if self.first_date is None or self.keywords.unit is None:
            return pl.Series(times)
        seconds = times * SECONDS_IN[self.keywords.unit]
        if seconds.max(initial=0) > (dt.datetime.max - self.first_date.replace(tzinfo=None)).total_seconds():
            raise DataError("The tracks would run past the year 9999. Draw shorter ones, and more of them.")
        dates = pl.Series(np.rint(seconds * 1e6).astype("timedelta64[us]")) + self.first_date
        zone = self.keywords.time_zone
        return dates.dt.convert_time_zone(zone) if zone and self.first_date.tzinfo else dates

    def parameters(self) -> pl.DataFrame:
        columns = self.mixture.parameters().rename({"cluster": "regime"})
        rows: list[tuple[object, ...]] = []
        for regime, rates in enumerate(self.chain.rates):
            rows.append((regime, None, "chain", "initial", None, self.chain.initial[regime]))
            others = (other for other in range(self.n_regimes) if other != regime)
            rows += [(regime, None, "chain", "rate", f"to {other}", rates[other]) for other in others]
        return pl.concat([columns, pl.DataFrame(rows, columns.schema, orient="row")])

    def summary(self) -> RegimeSummary:
        own = replace(self.mixture.summary(), remarks=self.remarks)
        shared = {field.name: getattr(own, field.name) for field in fields(own)}
        return RegimeSummary(
            **shared, rates=self.chain.rates, n_tracks=self.n_tracks, time_unit=self.time_unit_in_words()
        )

    def time_unit_in_words(self, plural: bool = True) -> str:
        """What stays and rates are counted in."""
        ending = "s" if plural else ""
        if self.keywords.unit:
            return self.keywords.unit.removesuffix("s") + ending
        return f"row{ending}" if self.keywords.time is None else f"unit{ending} of {self.keywords.time}"

    def to_dict(self) -> dict[str, Any]:
        chain = {"initial": self.chain.initial.tolist(), "rates": self.chain.rates.tolist()}
        tracks = {"count": self.n_tracks, "duration": self.duration, "typical_step": self.typical_step}
        first_date = self.first_date and self.first_date.isoformat()
        return self.mixture.to_dict() | {
            "chain": chain,
            "tracks": tracks | {"first_date": first_date, "reading": asdict(self.keywords)},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild from `to_dict`. Data that no fit could have given raises `ValueError` or the like."""
        mixture = replace(FittedMixture.from_dict(data), noun="regime")
        size, tracks = mixture.network.n_clusters, data["tracks"]
        initial = saved_array(data["chain"]["initial"], (size,), "the initial probabilities")
        rates = saved_array(data["chain"]["rates"], (size, size), "the rates")
        if (initial < 0).any() or not math.isclose(initial.sum(), 1):
            raise ValueError("its initial probabilities are not probabilities")
        if (rates < 0).any() or rates.diagonal().any():
            raise ValueError("its rates are impossible")
        facts = saved_array([tracks["count"], tracks["duration"], tracks["typical_step"]], (3,), "the tracks")
        keywords = TrackKeywords(**tracks["reading"])
        texts = keywords.id, keywords.time, keywords.time_zone, unit_name(keywords.time_unit)
        if (facts <= 0).any() or not all(isinstance(text, str | None) for text in texts):
            raise ValueError("the description of its tracks is impossible")
        count, duration, typical_step = facts.tolist()
        first_date = dt.datetime.fromisoformat(tracks["first_date"]) if tracks.get("first_date") else None
        chain = HiddenChain(initial, rates)
        return cls(mixture, chain, keywords, int(count), duration, typical_step, first_date)


def encoded_log_densities(
    network: MixtureNetwork, encoding: TableEncoding, values: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Return (regimes, rows) for (rows, columns) values in the user's units."""

    def score(start: int) -> np.ndarray:
        return observed_log_densities(network, encoding.encode(values[start : start + _SCORING_ROWS]))

    return np.hstack(map_threads(score, range(0, len(values), _SCORING_ROWS), n_jobs))


def with_new_columns(frame: pl.DataFrame, *columns: pl.Series) -> pl.DataFrame:
    """Add columns under their promised names. A column that is in the way is kept under another."""
    for column in columns:
        if column.name in frame.columns:
            free = f"{column.name}_before"
            while free in frame.columns:
                free += "_"
            warn(f"The table already has a column {column.name!r}, which is kept as {free!r}.")
            frame = frame.rename({column.name: free})
    return frame.with_columns(columns)
