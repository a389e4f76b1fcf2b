"""A fitted continuous-time Bayesian network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warnings_held
from bayesdial.graphs import dag
from bayesdial.sequences.anomalies.norms import FEWEST_SEQUENCES, Norms
from bayesdial.sequences.anomalies.ranges import TrainingRanges
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.data.time_units import in_unit
from bayesdial.sequences.data.visits import as_visits
from bayesdial.sequences.drift import detection
from bayesdial.sequences.drift.detection import Batch, Yardstick
from bayesdial.sequences.drift.levels import TrainingLevels
from bayesdial.sequences.drift.recent import StreamMemory
from bayesdial.sequences.fitted.training_record import TrainingRecord
from bayesdial.sequences.inference import by_parts
from bayesdial.sequences.model import sampling
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.noise import NO_NOISE, Noise
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.reading.remembered import keywords_to_try, refuse_wider_panel, warn_of_codes_left_in
from bayesdial.sequences.results import frames
from bayesdial.sequences.results.parameters import parameter_table
from bayesdial.sequences.states.labels import with_labels
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.missing_codes import merged_codes
from bayesdial.tables.table import match_name

Result = TypeVar("Result")

# The length of the sequences in the paper's experiments, for models that saw no data.
_PAPER_DURATION = 20.0


@dataclass(frozen=True, eq=False)
class FittedCTBN:
    """A network with what it was learned from.

    Attributes:
        counts: The statistics behind the parameters; None if the network was made up.
        initial_state: A sequence's first states are part of its likelihood.
        ranges: The lowest and highest training value of each numeric feature.
        norms: What `anomalies` compares sequences with; None if the model has nothing to compare with.
        levels: What `drift` compares numbers with; None if there are none, or too few sequences.
        stream: What `adapt` keeps; None until it is called.
    """

    network: SequenceNetwork
    counts: Counts | None = None
    initial_state: bool = True
    training: TrainingRecord = field(default_factory=TrainingRecord)
    ranges: TrainingRanges = field(default_factory=TrainingRanges, kw_only=True)
    norms: Norms | None = field(default=None, kw_only=True)
    levels: TrainingLevels | None = field(default=None, kw_only=True)
    stream: StreamMemory | None = field(default=None, kw_only=True)

    @property
    def schema(self) -> Schema:
        return self.network.schema

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.schema.features]

    @property
    def labels(self) -> list[str]:
        """The labels' names: none, unless this is a classifier."""
        return [label.name for label in self.schema.labels]

    @property
    def covariates(self) -> list[str]:
        return [covariate.name for covariate in self.schema.covariates]

    @property
    def parents(self) -> dict[str, list[str]]:
        return dag.to_names(self.network.graph, self.schema.names)

    @property
    def states(self) -> dict[str, list[str]]:
        return {variable.name: variable.states for variable in self.schema.variables}

    def feature_node(self, feature: str) -> int:
        return dag.node_index(self.features, feature, "The call")

    def rates(self, feature: str) -> pl.DataFrame:
        return frames.rates_frame(self.network, self.feature_node(feature))

    def initial_table(self, feature: str) -> pl.DataFrame:
        return frames.table_frame(self.network, self.feature_node(feature))

    def parameters(self) -> pl.DataFrame:
        return parameter_table(self.network)

    def read(self, source: Any, **keywords: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Call `read_sequences` with the layout and columns of the training data."""
        return self.read_with(partial(read_sequences, source), **keywords)

    def read_with(self, reader: Callable[..., Result], **keywords: Any) -> Result:
        """Call a reader as for the training data or, failing that, as for this model's own samples.

        The `keywords` overrule what the model remembers, its layout too. Codes in `na` add to its own.
        """
        given, errors = {"features": self.features + self.covariates, **keywords}, []
        if keywords.get("na") is not None:
            given["na"] = merged_codes(self.training.reading.get("na"), keywords["na"])
        for attempt in keywords_to_try(self.training.reading, given, self.training.time_unit):
            try:
                return reader(**attempt)
            except DataError as error:
                errors.append(error)
        raise errors[0]

    def read_changing(self, reader: Callable[..., Result], **keywords: Any) -> Result:
        """`read_with`, for data that may lack some features and have new ones.

        If the user chose the features for training, other columns are read only when named in `keywords`.
        """
        if keywords.get("features") is not None:
            return self.read_with(reader, **keywords)
        with warnings_held():
            everything: Any = self.read_with(reader, **keywords | {"features": None})
        columns = everything[0].features
        present = [name for name in self.features if match_name(columns, name, "the data")]
        known = {*self.schema.names, *filter(None, [self.training.group_column])}
        others = [name for name in columns if not match_name(sorted(known), name, "the model")]
        features = present if self.training.features_named else present + others
        return self.read_with(reader, **keywords | {"features": features if present else self.features})

    def prepare(self, X: Any) -> SequenceData:
        """Sequences in the model's unit of time. A file or a frame is read as the training data was."""
        data = X if isinstance(X, SequenceData) else self.read(X)[0]
        if len(data) == 0:
            raise DataError("There are no sequences in the data. Give at least one.")
        if not (data is X and data.features_named):
            refuse_wider_panel(data, self.training.reading)
        warn_of_codes_left_in(data, self.training.reading)
        return in_unit(data if self.network.visits is None else as_visits(data), self.training.time_unit)

    def labelled(self, X: Any, y: Any) -> tuple[SequenceData, Any]:
        """`prepare`, and the labels: `y` itself or, if it names columns of X, their values."""
        data, labels = with_labels(X, y, self.read, self.labels)
        return self.prepare(data), labels

    def label_states(self, y: Any, data: SequenceData) -> np.ndarray:
        """The states [sequence, label] of the user's labels. A plain network has none, and ignores `y`."""
        return np.zeros((len(data), 0), np.intp)

    def log_likelihoods(
        self, X: Any, y: Any = None, n_jobs: int | None = 1, *, client: Any = None
    ) -> np.ndarray:
        """Each sequence's log-likelihood: jointly with its labels `y`, or else summed over them."""
        data, y = self.labelled(X, y)
        labels = None if y is None else self.label_states(y, data)
        return by_parts.log_likelihoods(self.network, self.initial_state, data, labels, n_jobs, client)

    def anomalies(self, X: Any, reasons: bool = False, n_jobs: int | None = 1) -> pl.DataFrame:
        if self.counts is None:
            raise DataError("This model was not fitted to data, so it cannot say what is usual. Use fit.")
        if self.norms is None and self.training.n_sequences < FEWEST_SEQUENCES:
            raise DataError(
                f"To say what is usual takes {FEWEST_SEQUENCES} training sequences, and this model had "
                f"{self.training.n_sequences}. Fit it to more, or cut long sequences into windows."
            )
        if self.norms is None:
            raise DataError(
                "This model holds no record of what is usual: its file is of format 1, or its first fit had "
                "too few sequences or too long ones. Fit it again, and cut very long sequences into windows."
            )
        return self.norms.anomalies(self.network, self.counts, self.prepare(X), reasons, n_jobs)

    @property
    def yardstick(self) -> Yardstick:
        """What new sequences are tested against for drift."""
        if self.counts is None:
            raise DataError("This model was not fitted to data, so there is nothing to drift from. Use fit.")
        if self.network.by_gaps:
            raise DataError(
                'drift compares counted jumps, so it cannot work with observed="visits" or with covariates. '
                "Fit a model to the new sequences, and compare the intervals of the two models' rates."
            )
        return Yardstick(self.network, self.counts, self.ranges, self.levels)

    def drift(self, batch: Batch, level: float = detection.LEVEL, reasons: bool = False) -> pl.DataFrame:
        if not (isinstance(level, Real) and 0 < level < 1):
            raise DataError(f"level is {level!r}. Give the chance of a false alarm, between 0 and 1.")
        if len(batch.sequences) < detection.FEWEST_SEQUENCES:
            raise DataError(
                f"A test of drift takes {detection.FEWEST_SEQUENCES} sequences, and there are "
                f"{len(batch.sequences)}. Give more, or cut a long one into windows."
            )
        findings = self.yardstick.findings(batch, level)
        marked = detection.drifted(findings, level)
        table = pl.DataFrame(
            [
                (self.schema.names[node], p_value, node in marked, reason if node in marked else None)
                for node, (p_value, reason) in findings.items()
            ],
            {"node": pl.String, "p_value": pl.Float64, "drifted": pl.Boolean, "reason": pl.String},
            orient="row",
        )
        return table if reasons else table.drop("reason")

    @property
    def usual_duration(self) -> float:
        """The mean length in time of the training sequences."""
        if self.counts is None:
            return _PAPER_DURATION
        return float(self.counts.moves[0].time.sum() / self.counts.firsts[0].sum())

    def sample(
        self, count: int, duration: float | None, rng: np.random.Generator, noise: Noise = NO_NOISE
    ) -> tuple[Sequences, pl.DataFrame]:
        """Draw sequences and their labels, by default of the usual duration."""
        if duration is None:
            duration = self.usual_duration
        sequences, labels = sampling.sample(self.network, count, duration, rng, noise)
        return replace(sequences, time_unit=self.training.time_unit), labels

    def to_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.to_dict(),
            "counts": None if self.counts is None else self.counts.to_dict(),
            **self.training.to_dict(),
            "ranges": self.ranges.to_dict(),
            "norms": None if self.norms is None else self.norms.to_dict(),
            "levels": None if self.levels is None else self.levels.to_dict(),
            "stream": None if self.stream is None else self.stream.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild from a model file's entries: those of `to_dict`, and the estimator's settings."""
        network = SequenceNetwork.from_dict(data["network"])
        counts = None if data["counts"] is None else Counts.from_dict(data["counts"], network)
        ranges = TrainingRanges.from_dict(data.get("ranges", {}), network.schema)
        norms = None if data.get("norms") is None else Norms.from_dict(data["norms"], network.schema)
        levels = (
            None if data.get("levels") is None else TrainingLevels.from_dict(data["levels"], network.schema)
        )
        stream = (
            None if data.get("stream") is None else StreamMemory.from_dict(data["stream"], network.schema)
        )
        initial_state, training = data["settings"]["initial_state"], TrainingRecord.from_dict(data)
        return cls(
            network, counts, initial_state, training, ranges=ranges, norms=norms, levels=levels, stream=stream
        )
