"""A fitted mixture: an immutable value that answers every question, with no estimator."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.directional.data import inputs, levels
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.model import missing, sampling
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.nodes.layout import Column, read_only
from bayesdial.directional.nodes.parameters import saved_array
from bayesdial.directional.results import divergences, saved_form, scoring
from bayesdial.directional.results.conditional import ConditionalQuery
from bayesdial.directional.results.departures import departures
from bayesdial.directional.results.parameters import parameter_table
from bayesdial.directional.results.summary import MixtureSummary
from bayesdial.errors import DataError
from bayesdial.graphs.dag import node_index, to_names
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS

_DIVERGENCES = {"kl": divergences.kullback_leibler, "bhattacharyya": divergences.bhattacharyya}
_OVERLAP_DRAWS = 10_000


@dataclass(frozen=True, slots=True)
class MixtureTraining:
    """What the fit saw and did. Rows are counted by their weights, and a whole count is an int."""

    n_rows: float
    n_incomplete: float
    log_likelihood: float
    clear_share: float  # of the rows, with a membership probability of at least CLEAR_MEMBERSHIP
    n_iter: int
    converged: bool


@dataclass(frozen=True, eq=False)
class FittedMixture:
    """What `DirectionalMixture.fit` learned. Its methods take any table that the estimator takes."""

    encoding: TableEncoding
    network: MixtureNetwork
    training: MixtureTraining
    sizes_tried: tuple[int, ...]  # the numbers of clusters that were asked for
    bics: tuple[tuple[int, float], ...]  # each number of clusters, with its best BIC
    means: np.ndarray  # (clusters, columns) in the user's units; for a category, its commonest level
    spreads: np.ndarray  # (clusters, columns) standard deviations; for a category, the share of other levels
    input_columns: tuple[str, ...] = ()  # of the training table, those left out too; () if not known
    draw_precisions: np.ndarray | None = None  # (clusters, columns) with no rounding floor, if any is reached
    criterion: str = "bic"  # what chose the number of clusters
    scores: tuple[
        tuple[int, float, float], ...
    ] = ()  # unless that is BIC: each number, its score and its error
    notes: tuple[str, ...] = ()  # warnings that the other fields do not imply
    noun: str = "cluster"  # what summaries and reports call one

    def __post_init__(self) -> None:
        object.__setattr__(self, "means", read_only(self.means))
        object.__setattr__(self, "spreads", read_only(self.spreads))
        if self.draw_precisions is not None:
            object.__setattr__(self, "draw_precisions", read_only(self.draw_precisions))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A copy is built afresh, so that its arrays are read-only too."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def drawing_network(self) -> MixtureNetwork:
        """The network that new rows come from. It differs if a cluster is narrower than a rounding step."""
        precisions = self.draw_precisions
        return self.network if precisions is None else self.network.with_precisions(precisions)

    @property
    def parents(self) -> dict[str, list[str]]:
        return to_names(self.network.structure.graph, self.encoding.names)

    @property
    def masses(self) -> dict[str, dict[float, np.ndarray]]:
        """For each column with masses, each one's (clusters,) probabilities."""
        return {
            column.name: {
                mass: self.network.coefficients[:, mark, 0]
                for mass, mark in zip(column.masses, slots[1:], strict=True)
            }
            for column, slots in zip(self.encoding.columns, self.network.layout.slots_of, strict=True)
            if column.masses
        }

    @property
    def cluster_on(self) -> list[str]:
        """The columns that have the cluster as a parent."""
        return [
            name for node, name in enumerate(self.encoding.names) if node not in self.network.structure.shared
        ]

    @property
    def departures(self) -> np.ndarray:
        """(clusters, columns) each mean's distance from the overall one, in overall standard deviations."""
        return departures(self.network, self.encoding, self.means, self.spreads)

    @property
    def ranked_columns(self) -> list[str]:
        """The columns that define the clusters and then the others; those that differ most come first."""
        differences, shared = self.network.weights @ self.departures**2, self.network.structure.shared
        order = sorted(range(len(differences)), key=lambda node: (node in shared, -differences[node]))
        return [self.encoding.names[node] for node in order]

    @property
    def remarks(self) -> tuple[str, ...]:
        """The warnings that both the summary and the report give."""
        found = [self.edge_remark] if self.edge_remark else []
        if len(self.sizes_tried) == 1:
            found.append(f"The number of {self.noun}s was given, not chosen from the data.")
        if not self.training.converged:
            found.append("EM stopped at its limit of iterations, while the fit was still improving.")
        return (*found, *self.notes)

    @property
    def edge_remark(self) -> str | None:
        """Say so if the chosen number of clusters is at an end of those tried."""
        size, tried = self.network.n_clusters, self.sizes_tried
        if len(tried) == 1 or size == 1 or size not in (tried[0], tried[-1]):
            return None
        end, others = ("largest", "More") if size == tried[-1] else ("smallest", "Fewer")
        return (
            f"The best number of {self.noun}s, {size}, is the {end} tried. "
            f"{others} may fit better: widen the range."
        )

    def predict(self, data: Any) -> np.ndarray:
        """Return each row's most probable cluster."""
        return np.concatenate([block.memberships.argmax(axis=1) for block in self._scored(data)])

    def predict_proba(self, data: Any) -> np.ndarray:
        """Return (rows, clusters) probabilities of membership."""
        return np.concatenate([block.memberships for block in self._scored(data)])

    def score_samples(self, data: Any) -> np.ndarray:
        """Return each row's log density: per radian for angles, per unit for the rest."""
        return np.concatenate([block.log_densities for block in self._scored(data)])

    def score(self, data: Any) -> float:
        """Return the mean log density of the rows."""
        total, n_rows = self._log_likelihood(data)
        return total / n_rows

    def bic(self, data: Any) -> float:
        total, n_rows = self._log_likelihood(data)
        return self.network.n_parameters * math.log(n_rows) - 2 * total

    def aic(self, data: Any) -> float:
        return 2 * self.network.n_parameters - 2 * self._log_likelihood(data)[0]

    def impute(self, data: Any) -> pl.DataFrame | np.ndarray:
        """Return the data with each gap in the model's columns filled. An array gives an array."""
        inputs.check_width(data, self.encoding, self.input_columns)
        encoding, table = self.encoding, new_table(self.encoding, data)
        values = inputs.read_new_values(encoding, table)
        expected = encoding.decode(missing.imputed(self.network, encoding.encode(values)))
        filled = np.where(np.isnan(values), expected, values)
        names = inputs.matching_columns(encoding, table)
        changed = np.flatnonzero(np.isnan(values).any(axis=0))
        frame = table.frame.with_columns(
            _filled(table.frame[names[node]], encoding.columns[node], values[:, node], filled[:, node])
            for node in changed
        )
        return frame.cast(pl.Float64, strict=False).to_numpy() if inputs.is_array(data) else frame

    def sample(
        self, n_rows: int, rng: np.random.Generator, cluster: int | None = None, *, rounded: bool = False
    ) -> pl.DataFrame:
        """Draw rows from the mixture, or from one cluster. A calm has no direction."""
        network = self.network
        self.check_sample_size(n_rows)
        if cluster is None:
            clusters = rng.choice(network.n_clusters, n_rows, p=network.weights)
        elif cluster in range(network.n_clusters):
            clusters = np.full(n_rows, cluster)
        else:
            raise DataError(f"There is no cluster {cluster!r}. Use 0 to {network.n_clusters - 1}.")
        return self.drawn_from(clusters, rng, rounded)

    def check_sample_size(self, n_rows: int) -> None:
        most = MOST_FILLED_IN_CELLS // len(self.encoding.columns)
        if n_rows > most:
            raise DataError(f"Cannot sample {n_rows:,} rows at once. The limit for this model is {most:,}.")

    def drawn_from(self, clusters: np.ndarray, rng: np.random.Generator, rounded: bool) -> pl.DataFrame:
        """Draw a row from each of the (rows,) `clusters`."""
        values = self.encoding.decode(sampling.draw(self.drawing_network, clusters, rng))
        if rounded:
            values = self.encoding.rounded(values)
        self.encoding.mark_calms(values)
        return self.encoding.frame(values)

    def conditional(
        self, column: str, given: Any, quantiles: Iterable[float], rounded: bool = True
    ) -> pl.DataFrame:
        """Describe one column for each row of given values. See `DirectionalMixture.conditional`."""
        target = node_index(self.encoding.names, column, "conditional")
        query = ConditionalQuery(self.encoding, self.network, self.drawing_network, target, rounded)
        return query.table(given, quantiles)

    def divergences(self, kind: str, n_draws: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return (clusters, clusters) divergences, "kl" or "bhattacharyya", and their standard errors."""
        if kind not in _DIVERGENCES:
            raise DataError(f"The divergence {kind!r} is unknown. Use: {', '.join(_DIVERGENCES)}.")
        return _DIVERGENCES[kind](self.network, n_draws, rng)

    def parameters(self) -> pl.DataFrame:
        return parameter_table(self.network)

    def summary(self) -> MixtureSummary:
        distances, _ = divergences.bhattacharyya(self.network, _OVERLAP_DRAWS, np.random.default_rng(0))
        return MixtureSummary(
            n_rows=self.training.n_rows,
            n_incomplete=self.training.n_incomplete,
            family=self.network.structure.family,
            weights=self.network.weights.copy(),
            means=self.encoding.frame(self.means),
            spreads=pl.DataFrame(self.spreads, list(self.encoding.names), orient="row"),
            periods=self.encoding.periods,
            parents=self.parents,
            clear_share=self.training.clear_share,
            overlap=np.exp(-distances),
            bic_by_k=dict(self.bics),
            remarks=self.remarks,
            cluster_on=self.cluster_on,
            ranked_columns=self.ranked_columns,
            criterion=self.criterion,
            scores=self.scores,
            columns=self.encoding.columns,
            masses=self.masses,
            noun=self.noun,
        )

    def to_dict(self) -> dict[str, Any]:
        unfloored = {} if self.draw_precisions is None else {"draw_precisions": self.draw_precisions.tolist()}
        return saved_form.network_to_dict(self.network) | {
            **unfloored,
            **(
                {"criterion": self.criterion, "scores": [list(row) for row in self.scores]}
                if self.scores
                else {}
            ),
            **({"reading": dict(self.encoding.reading)} if self.encoding.reading else {}),
            **({"notes": list(self.notes)} if self.notes else {}),
            "training": asdict(self.training),
            "sizes_tried": list(self.sizes_tried),
            "bics": [list(pair) for pair in self.bics],
            "means": self.means.tolist(),
            "spreads": self.spreads.tolist(),
            "input_columns": list(self.input_columns),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild from `to_dict`. Data that no fit could have given raises `ValueError` or the like."""
        encoding = saved_form.read_encoding(data)
        network = saved_form.read_network(data, encoding)
        training = MixtureTraining(**data["training"])
        saved_array(astuple(training), (len(fields(training)),), "the training record")
        bics = {int(size): float(bic) for size, bic in data["bics"]}
        if network.n_clusters not in bics:
            raise ValueError("the BIC of the chosen number of clusters is missing")
        input_columns = data.get("input_columns", [])
        if not isinstance(input_columns, list) or not all(isinstance(name, str) for name in input_columns):
            raise ValueError("the input columns are not a list of names")
        shape = (network.n_clusters, len(encoding.columns))
        draw_precisions = None
        if "draw_precisions" in data:
            draw_precisions = saved_array(data["draw_precisions"], shape, "the precisions for drawing")
            if (draw_precisions < network.precisions).any():
                raise ValueError("the precisions for drawing are below the model's own")
        criterion, scores, notes = data.get("criterion", "bic"), data.get("scores", []), data.get("notes", [])
        if criterion not in (("icl", "held-out") if scores else ("bic",)):
            raise ValueError("its criterion does not match its scores")
        if scores:
            saved_array(scores, (len(scores), 3), "the criterion's scores")
        if not isinstance(notes, list) or not all(isinstance(note, str) for note in notes):
            raise ValueError("its notes are not a list of texts")
        return cls(
            encoding,
            network,
            training,
            sizes_tried=tuple(int(size) for size in data["sizes_tried"]),
            bics=tuple(bics.items()),
            means=saved_array(data["means"], shape, "the means"),
            spreads=saved_array(data["spreads"], shape, "the spreads"),
            input_columns=tuple(input_columns),
            criterion=criterion,
            scores=tuple((int(size), float(score), float(error)) for size, score, error in scores),
            notes=tuple(notes),
            draw_precisions=draw_precisions,
        )

    def _scored(self, data: Any) -> Iterator[scoring.ScoredRows]:
        inputs.check_width(data, self.encoding, self.input_columns)
        return scoring.score_table(self.network, self.encoding, data)

    def _log_likelihood(self, data: Any) -> tuple[float, int]:
        """Return the sum over the rows, and their number."""
        return scoring.total_log_density(block.log_densities for block in self._scored(data))


def _filled(given: pl.Series, column: Column, values: np.ndarray, filled: np.ndarray) -> pl.Series:
    """A column of the user's, with (rows,) `filled` values where its own (rows,) `values` are NaN."""
    if not column.levels:
        return pl.Series(given.name, filled)
    guesses = levels.as_series(column, filled).alias(given.name)
    if given.null_count() == len(given):
        return guesses
    cells = guesses.zip_with(
        pl.Series(np.isnan(values)),
        given.cast(guesses.dtype) if column.has_text_levels else pl.Series(values),
    )
    # The column keeps its type if that can hold the levels.
    restored = cells.cast(given.dtype, strict=False)
    return restored if not restored.null_count() and (restored.cast(cells.dtype) == cells).all() else cells
