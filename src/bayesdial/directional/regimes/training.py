"""Prepare tracks for the mixture's search."""

from functools import partial
from typing import Any

import numpy as np

from bayesdial.chains.hidden import Timeline
from bayesdial.directional.data import checks
from bayesdial.directional.data.columns import ColumnOptions
from bayesdial.directional.learning.source import SAMPLE_ROWS
from bayesdial.directional.learning.training_data import TrainingData, encoding_and_values
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.regimes.fitted import encoded_log_densities
from bayesdial.directional.regimes.on_workers import TracksOnWorkers
from bayesdial.directional.regimes.source import RowsInTracks
from bayesdial.directional.regimes.tracks import Tracks
from bayesdial.directional.results.scoring import ScoredRows, ScoreTotals
from bayesdial.errors import DataError

_HELD_OUT_UNITS = 20


def training_tracks(
    tracks: Tracks, options: ColumnOptions, seed: int, n_jobs: int | None, client: Any = None
) -> TrainingData:
    table, timeline = tracks.table, tracks.timeline
    checks.check_enough_rows(table.source, table.frame.height, None)
    if not timeline.steps.any():
        raise DataError(
            f"No track of {table.source} has rows at two times, so nothing shows how long a regime lasts. "
            "Check the id and the time, or cluster the rows with DirectionalMixture (bayesdial cluster)."
        )
    weights = np.ones(table.frame.height)
    encoding, values = encoding_and_values(table, options._replace(set_aside=tracks.own_columns), weights)
    values = tracks.groups.arranged(values)
    # An E-step on a small table takes less time than a trip to the workers.
    is_sent = client is not None and len(values) > SAMPLE_ROWS
    holder = partial(TracksOnWorkers, client) if is_sent else RowsInTracks
    source = holder(encoding.encode(values), encoding.layout, timeline, seed=seed, n_jobs=n_jobs)

    def score_totals(network: MixtureNetwork) -> ScoreTotals:
        logs, memberships = source.posterior(
            network, encoded_log_densities(network, encoding, values, n_jobs)
        )
        scored = ScoredRows(logs - encoding.log_jacobians(values), memberships.T)
        return ScoreTotals.of_scored(scored, values, weights)

    return TrainingData(encoding, source, score_totals, tuple(table.frame.columns))


def held_out_units(timeline: Timeline) -> np.ndarray:
    """Return (rows,) numbers of the rows to hold out together: tracks if there are many, else stretches."""
    if timeline.n_tracks >= _HELD_OUT_UNITS:
        return timeline.tracks
    n_rows = len(timeline.tracks)
    return np.arange(n_rows) * min(_HELD_OUT_UNITS, n_rows) // n_rows
