"""From prepared rows to a fitted mixture: search, choose the number of clusters, and describe the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdial.directional.learning import criteria, shared_nodes
from bayesdial.directional.learning.em import EMResult
from bayesdial.directional.learning.resampling import Resampling
from bayesdial.directional.learning.selection import learn
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.learning.training_data import TrainingData
from bayesdial.directional.learning.unfloored import unfloored_precisions
from bayesdial.directional.results.fitted import FittedMixture, MixtureTraining
from bayesdial.directional.results.profiles import means_and_spreads
from bayesdial.em.sizes import with_best_finished
from bayesdial.errors import DataError


@dataclass(frozen=True, eq=False)
class MixtureSearch:
    learner: StructuralEM
    sizes: Sequence[int]  # the numbers of clusters that were asked for
    criterion: str
    to_the_limit: bool  # whether EM goes on past its first small rise
    n_init: int
    seed: int
    n_jobs: int | None

    def best_model(self, data: TrainingData, units: np.ndarray | None) -> FittedMixture:
        """`units` (rows,) numbers the sets of related rows. It is None for a table on disk."""
        fits = self._fits()
        scores = self._scores(fits, units)
        size = self._chosen(fits, scores)
        if self.to_the_limit and self.criterion != "bic":
            fits |= with_best_finished(
                self.learner, {size: fits[size]}, self.n_jobs, self.learner.source.map_fits
            )
        fitted = self._described(fits, size, scores, data)
        has_related_rows = units is not None and np.bincount(units).max() > 1
        if has_related_rows and size > min(fits) and self.criterion != "held-out":
            return replace(fitted, notes=(*fitted.notes, _GROUPS_UNUSED))
        return fitted

    def _fits(self) -> dict[int, EMResult]:
        """The best fit of each size. Other sizes count only if no run kept one that was asked for."""
        whole, part = self.learner, shared_nodes.defining_part(self.learner)
        fits = learn(part, self.sizes, self.n_init, self.seed, self.n_jobs)
        fits = {size: fit for size, fit in fits.items() if size in self.sizes} or fits
        if self.to_the_limit:
            fits = with_best_finished(part, fits, self.n_jobs, part.source.map_fits)
        if part is whole:
            return fits
        rest = learn(shared_nodes.shared_part(whole), [1], 1, self.seed, self.n_jobs)[1].network
        joined = whole.source.map_fits(
            lambda fit: shared_nodes.joined(whole, rest, fit),
            fits.values(),
            self.n_jobs,
            "Adding the other columns",
        )
        return {fit.network.n_clusters: fit for fit in reversed(joined)}

    def _scores(self, fits: dict[int, EMResult], units: np.ndarray | None) -> dict[int, tuple[float, float]]:
        """For each size, what the criterion goes by beside BIC, with a standard error."""
        source = self.learner.source
        if self.criterion == "icl":
            return {size: (criteria.entropy_charge(source, fit), 0.0) for size, fit in fits.items()}
        if self.criterion == "bic" or len(fits) == 1:
            return {}
        assert isinstance(source, RowsInMemory) and units is not None
        resampling = Resampling(self.learner, source, units, self.n_init, self.n_jobs)
        scores = resampling.held_out(sorted(fits), self.seed)
        if not scores:
            raise DataError("There are too few rows to hold some out. Ask for fewer clusters, or use BIC.")
        return scores

    def _chosen(self, fits: dict[int, EMResult], scores: dict[int, tuple[float, float]]) -> int:
        if self.criterion == "held-out" and scores:
            return criteria.smallest_within_one_error(scores)
        return min(sorted(fits), key=lambda size: fits[size].bic + (scores[size][0] if scores else 0))

    def _described(
        self, fits: dict[int, EMResult], size: int, scores: dict[int, tuple[float, float]], data: TrainingData
    ) -> FittedMixture:
        best, encoding = fits[size], data.encoding
        order = np.argsort(-best.network.weights.round(9), kind="stable")
        network = best.network.select(order)
        totals = data.score_totals(network)
        training = MixtureTraining(
            n_rows=_row_count(totals.n_rows),
            n_incomplete=_row_count(totals.n_incomplete),
            log_likelihood=totals.log_likelihood,
            clear_share=totals.n_clear / totals.n_rows,
            n_iter=best.n_iter,
            converged=best.converged,
        )
        # The search scored encoded rows, with coarser sums over gaps. One shift keeps its order of the sizes.
        shift = 2 * (best.expectation.log_likelihood - totals.log_likelihood)
        bics = {own: fits[own].bic + shift for own in sorted(fits)}
        # ICL is stated whole, and a held-out score as what it gains over the fewest clusters.
        offsets = (
            bics
            if self.criterion == "icl"
            else dict.fromkeys(scores, -scores[min(scores)][0] if scores else 0)
        )
        drawing = network.with_precisions(unfloored_precisions(best)[order])
        means, spreads = means_and_spreads(drawing, encoding, best.expectation.mean_moments[order])
        fitted = FittedMixture(
            encoding,
            network,
            training,
            tuple(self.sizes),
            tuple(bics.items()),
            means,
            spreads,
            data.input_columns,
            draw_precisions=drawing.precisions if (drawing.precisions != network.precisions).any() else None,
        )
        stated = tuple((own, scores[own][0] + offsets[own], scores[own][1]) for own in sorted(scores))
        notes = (_SHRUNK,) if best.expectation.borrowed_rows else ()
        return replace(fitted, criterion=self.criterion if scores else "bic", scores=stated, notes=notes)


_GROUPS_UNUSED = (
    "BIC and ICL take related rows as independent, and may ask for too many clusters. "
    "Only the held-out criterion keeps groups together."
)
_SHRUNK = (
    "There are few rows for so many columns, so each cluster was shrunk towards the whole table. "
    "Check the clusters' stability, or cluster on fewer columns."
)


def _row_count(total_weight: float) -> float:
    """A sum of weights without its round-off, and as an int if it is whole."""
    count = round(total_weight, 6)
    return int(count) if count.is_integer() else count
