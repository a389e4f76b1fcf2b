"""A fitted mixture of types of sequence."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.results import types
from bayesdial.storage.model_file import finite_array

# The usual gap in BIC for very strong evidence.
_DECISIVE_GAP = 10


@dataclass(frozen=True, eq=False)
class FittedTypes(FittedClassifier):
    """A classifier whose one label is the type. `CTBNMixture` describes the methods.

    Attributes:
        sizes: The numbers of types that were asked for.
        bics: The best BIC that the search found for each number of types.
    """

    sizes: tuple[int, ...] = ()
    bics: Mapping[int, float] = field(default_factory=dict)
    n_iter: int = 0
    converged: bool = True

    @property
    def label(self) -> str:
        """The name of the type's node and column."""
        return self.labels[0]

    @property
    def n_clusters(self) -> int:
        return self.schema.label_sizes[0]

    @property
    def weights(self) -> np.ndarray:
        """Each type's probability [type]."""
        return np.asarray(self.network.tables[-1][0])

    @property
    def training_shares(self) -> np.ndarray:
        """Each type's share of the training sequences [type]: `weights` without their prior."""
        assert self.counts is not None
        members = self.counts.firsts[-1][0]
        return np.asarray(members / members.sum())

    @property
    def driven(self) -> list[str]:
        """The features that have the type as a parent, those that say most about it first."""
        children = [feature for feature in self.features if self.label in self.parents[feature]]
        shares = dict(self.evidence["feature", "share"].rows()) if len(children) > 1 else {}
        return sorted(children, key=lambda feature: -shares.get(feature, 0.0))

    @property
    def close_rival(self) -> int | None:
        """The second best number of types, if BIC prefers the chosen one by little."""
        gaps = {size: bic - self.bics[self.n_clusters] for size, bic in self.bics.items()}
        close = [size for size, gap in gaps.items() if 0 < gap < _DECISIVE_GAP]
        return min(close, key=gaps.__getitem__, default=None)

    @property
    def doubts(self) -> list[str]:
        """Reasons not to take the types at face value."""
        found, count = [], self.n_clusters
        if count not in self.sizes:
            found.append(
                f"The model has fewer types than were asked for, {count}: the others were left with hardly a "
                "sequence. Ask for fewer, or give more sequences."
            )
        if count > 1 and self.bics[1] <= self.bics[count]:
            found.append(
                f"By BIC one type is better than these {count}, which may be chance. Let BIC choose among "
                "several numbers, from 1."
            )
        elif len(self.sizes) > 1 and count == max(self.sizes):
            found.append(
                f"BIC chose the most types that were tried, {count}. There may be more, or the sequences may "
                "differ by degrees and not in kind. Try a wider range with -k (n_clusters=)."
            )
        if (rival := self.close_rival) is not None:
            found.append(
                f"BIC hardly tells {count} from {rival} as the number of types: it is only "
                f"{self.bics[rival] - self.bics[count]:.1f} lower. Look at both, with -k (n_clusters=)."
            )
        if not self.converged:
            found.append("EM stopped before it had converged. Raise max_iter.")
        return found

    def memberships(
        self, X: Any, n_jobs: int | None = 1, *, finished: bool = True, client: Any = None
    ) -> np.ndarray:
        """Probabilities [sequence, type]."""
        return self.predict_proba(X, None, n_jobs, finished=finished, client=client)[0]

    def contrasts(self) -> pl.DataFrame:
        assert self.counts is not None
        return types.contrasts_frame(self.network, self.counts)

    def time_shares(self) -> pl.DataFrame:
        assert self.counts is not None
        return types.time_shares_frame(self.network, self.counts)

    def marks(self) -> list[list[str]]:
        """For each type, a few sentences on what sets it apart."""
        return types.marks(self.time_shares(), self.contrasts(), self.n_clusters)

    def typical(self, X: Any, count: int, n_jobs: int | None = 1) -> pl.DataFrame:
        data = self.prepare(X)
        return types.typical_frame(self.network, data, self.memberships(data, n_jobs), count)

    def label_states(self, y: Any, data: SequenceData) -> np.ndarray:
        if y is None:
            raise DataError(
                "This needs each sequence's type, which a CTBNMixture can only estimate. "
                "To take its estimates as true, give model.predict(X) as y."
            )
        return super().label_states(y, data)

    def to_dict(self) -> dict[str, Any]:
        search = {
            "sizes": self.sizes,
            "bics": list(self.bics.items()),
            "iterations": self.n_iter,
            "converged": self.converged,
        }
        return super().to_dict() | {"search": search}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        search = data["search"]
        fitted = replace(
            super().from_dict(data),
            sizes=tuple(map(int, search["sizes"])),
            bics={int(size): float(bic) for size, bic in finite_array(search["bics"])},
            n_iter=int(search["iterations"]),
            converged=bool(search["converged"]),
        )
        is_whole = len(fitted.labels) == 1 and fitted.counts is not None and fitted.sizes
        if not is_whole or not {1, fitted.n_clusters} <= fitted.bics.keys():
            raise ValueError("its types do not fit its network")
        return fitted
