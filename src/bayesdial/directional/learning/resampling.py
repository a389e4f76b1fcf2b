"""Judge clusters by fitting them again to parts of the rows. Related rows stay together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesdial.directional.learning.selection import learn
from bayesdial.directional.learning.shared_nodes import defining_nodes, defining_part
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.errors import DataError
from bayesdial.runtime.threads import map_threads

N_FOLDS = 5
_SUBSAMPLE = 2 / 3  # about the share of distinct rows in a bootstrap sample


@dataclass(frozen=True, eq=False)
class Resampling:
    """Only the columns that define the clusters are refitted and scored."""

    learner: StructuralEM
    rows: RowsInMemory
    units: np.ndarray  # (rows,) numbers from 0, which related rows share
    n_init: int
    n_jobs: int | None

    def held_out(self, sizes: Sequence[int], seed: int) -> dict[int, tuple[float, float]]:
        """For each number of clusters, the mean log density of held-out encoded rows and its standard error.

        A number that some fold has too few rows for is left out.
        """
        n_units = self.units.max() + 1
        folds = np.random.default_rng(seed).permutation(n_units)[self.units] % N_FOLDS

        def score(fold: int) -> dict[int, np.ndarray]:
            networks = self._refitted(folds != fold, sizes, seed)
            return {size: self._posterior(network, folds == fold)[0] for size, network in networks.items()}

        scored = map_threads(score, range(min(N_FOLDS, n_units)), self.n_jobs, "Scoring held-out rows")
        weights, found = self.rows.weights, {}
        for size in sizes:
            if all(size in own for own in scored):
                scores = np.empty(len(folds))
                for fold, own in enumerate(scored):
                    scores[folds == fold] = own[size]
                mean = np.average(scores, weights=weights)
                squares = (np.bincount(self.units, weights * (scores - mean)) ** 2).sum()
                found[size] = float(mean), float(np.sqrt(squares * n_units / (n_units - 1)) / weights.sum())
        return found

    def stability(self, clusters: np.ndarray, size: int, n_refits: int, seed: int) -> np.ndarray:
        """Return (size,): each cluster's mean best Jaccard overlap with those of a refit, over all rows.

        `clusters` (rows,) are the model's own. One that has no rows gets NaN.
        """
        n_units, everyone = self.units.max() + 1, np.ones(len(clusters), dtype=bool)

        def refit(rng: np.random.Generator) -> np.ndarray:
            kept = rng.permutation(n_units)[self.units] < round(_SUBSAMPLE * n_units)
            networks = self._refitted(kept, [size], int(rng.integers(2**63)))
            memberships = self._posterior(networks[max(networks)], everyone)[1]
            return best_jaccard(clusters, memberships.argmax(axis=0), size)

        generators = np.random.default_rng(seed).spawn(n_refits)
        overlaps: np.ndarray = np.mean(map_threads(refit, generators, self.n_jobs, "Refitting"), axis=0)
        return overlaps

    def _refitted(self, kept: np.ndarray, sizes: Sequence[int], seed: int) -> dict[int, MixtureNetwork]:
        source = self.rows.of_rows(kept)
        if source.total_weight < 3:
            raise DataError("There are too few rows to fit a part of them. Give more rows, or more groups.")
        fits = learn(defining_part(replace(self.learner, source=source)), sizes, self.n_init, seed, 1)
        return {size: fit.network for size, fit in fits.items()}

    def _posterior(self, network: MixtureNetwork, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows.of_rows(kept).of_nodes(defining_nodes(self.learner))
        return rows.posterior(network, rows.log_densities(network))


def best_jaccard(clusters: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    """Return (size,): for each of the (rows,) `clusters`, its best Jaccard overlap with one of `others`."""
    both = np.bincount(clusters * size + others, minlength=size * size).reshape(size, size)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.where(both.any(axis=1), (both / np.maximum(either, 1)).max(axis=1), np.nan)
