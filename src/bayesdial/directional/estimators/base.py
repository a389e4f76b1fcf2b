"""What the estimators of tables share: the settings of the network, and the search for it."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np
from sklearn.base import DensityMixin
from threadpoolctl import ThreadpoolController

from bayesdial.directional.data.columns import ColumnKey, ColumnOptions, KindSetting
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.estimators import settings
from bayesdial.directional.estimators.fitting import MixtureSearch
from bayesdial.directional.learning.source import RowSource, shrunk_if_few
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.learning.structure_step import SearchSpace
from bayesdial.directional.learning.training_data import TrainingData
from bayesdial.directional.model.structure import FAMILIES
from bayesdial.directional.results.fitted import FittedMixture
from bayesdial.em.settings import amount, whole_number
from bayesdial.errors import warn
from bayesdial.graphs.constraints import Arcs
from bayesdial.notebook import DisplayedEstimator
from bayesdial.runtime.seeds import RandomState, generator_of
from bayesdial.storage.model_file import write_model
from bayesdial.tables.columns.angles import AngleUnit


class TableModel(DensityMixin, DisplayedEstimator):
    """A network over a table's columns, with a hidden cluster. `DirectionalMixture` has the settings."""

    kind: ClassVar[str]
    _has_independent_rows: ClassVar[bool] = False

    angles: Mapping[ColumnKey, AngleUnit] | None
    family: str
    n_init: int
    n_jobs: int | None
    random_state: RandomState
    columns: Sequence[ColumnKey] | None
    structure: Mapping[str, Iterable[str]] | None
    required_arcs: Arcs | None
    forbidden_arcs: Arcs | None
    max_parents: int | None
    rounding: Mapping[ColumnKey, float] | None
    calm: Mapping[ColumnKey, ColumnKey] | None
    kinds: KindSetting
    na: Any
    cluster_on: Sequence[str] | str | None
    criterion: str
    rows_per_coefficient: float
    tol: float
    max_iter: int

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the fitted model and its settings as plain data."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `bayesdial.load`."""
        write_model(path, self.kind, self.to_dict())

    def _seed(self) -> int:
        return int(generator_of(0 if self.random_state is None else self.random_state).integers(2**63))

    def _column_options(self) -> ColumnOptions:
        return ColumnOptions(
            self.columns, self.angles, self.rounding, self.calm, self.kinds, self.na, self.family == "auto"
        )

    def _best_model(
        self, data: TrainingData, sizes: Sequence[int], units: np.ndarray | None, seed: int
    ) -> FittedMixture:
        """`units` (rows,) numbers the sets of related rows."""
        n_init, criterion = whole_number(self.n_init, "n_init", 1), settings.criterion(self.criterion)
        learner = self._learner(data.encoding, data.source)
        search = MixtureSearch(learner, sizes, criterion, self.family == "auto", n_init, seed, self.n_jobs)
        with one_blas_thread():
            return search.best_model(data, units)

    def _learner(self, encoding: TableEncoding, source: RowSource) -> StructuralEM:
        family = settings.widest_family(self.family)
        shared, may_share = settings.shared_nodes(encoding, self.cluster_on)
        constraints = settings.arc_constraints(
            encoding,
            family,
            self.structure,
            self.required_arcs,
            self.forbidden_arcs,
            self.max_parents,
            shared,
        )
        may_widen = family == FAMILIES[-1]
        space = SearchSpace(
            constraints,
            may_widen,
            amount(self.rows_per_coefficient, "rows_per_coefficient"),
            shared,
            may_share,
        )
        tol, max_iter = amount(self.tol, "tol"), whole_number(self.max_iter, "max_iter", 1)
        if self.family == "auto":
            source = shrunk_if_few(source, encoding.layout.n_nodes - len(shared))
        # A shortcut starts each size from the last one's graph, whose shared nodes would hide clusters.
        may_take_shortcuts = self.family == "auto" and self._has_independent_rows and not may_share
        return StructuralEM(source, encoding.layout, space, tol, max_iter, may_take_shortcuts)

    def _warn_of(self, fitted: FittedMixture) -> None:
        if fitted.network.n_clusters not in fitted.sizes_tried:
            warn(
                f"The model has {fitted.network.n_clusters} {fitted.noun}s, fewer than were asked for, "
                "because the others were left with too few rows to fit."
            )
        if remark := fitted.edge_remark:
            warn(remark)
        if not fitted.training.converged:
            warn(f"EM was still improving after {self.max_iter} iterations. Raise max_iter or tol.")

    def _copy_facts(self, fitted: FittedMixture) -> None:
        network, columns, names = fitted.network, fitted.encoding.columns, fitted.encoding.names
        self.weights_ = network.weights.copy()
        self.parents_ = fitted.parents
        self.cluster_on_ = fitted.cluster_on
        self.node_kinds_ = dict(zip(names, network.structure.labels, strict=True))
        self.family_ = network.structure.family
        self.bic_by_k_ = dict(fitted.bics)
        self.periods_ = fitted.encoding.periods
        self.rounding_ = {column.name: column.step for column in columns}
        self.n_parameters_ = network.n_parameters
        self.n_iter_ = fitted.training.n_iter
        self.converged_ = fitted.training.converged
        self.n_features_in_ = len(names)
        self.feature_names_in_ = np.array(names, dtype=object)


def one_blas_thread() -> Any:
    """Threads inside BLAS would fight the restarts for cores, and could change the last digits."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
