"""What a kind of node must be able to do. The rest of the package reaches the kinds through this.

Shapes use these words: `slots` are a node's own slots in an encoded row, and `design` those that it is
regressed on (see `layout`). A kind never asks what a cluster is, or where the rows' weights come from.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesdial.directional.nodes.kernels import NOT_COMPILED
from bayesdial.directional.nodes.layout import Column, MixtureNode, NodeBatch
from bayesdial.directional.nodes.parameters import LocalParameters, NetworkParameters, saved_array
from bayesdial.directional.nodes.scorer import ParentScorer, SearchData

ParameterRow = tuple[str, str | None, float]  # parameter, term, value


class DesignTerm(NamedTuple):
    """How the parameter table names a slot, which holds (term - centre) / scale."""

    name: str
    centre: float = 0.0
    scale: float = 1.0
    is_mark: bool = False  # it is 1 where the column's first term is left out, and 0 elsewhere


@dataclass(frozen=True)
class NodeKind(ABC):
    """A family of distributions for one column, given its parents and the cluster. It holds no state."""

    name: ClassVar[str]
    circular: ClassVar[bool]  # it is for angles
    takes_parents: ClassVar[bool] = True
    wider_kind: ClassVar[str | None] = None  # a kind with the same slots, which the search may switch to
    iterative: ClassVar[bool] = False  # `estimate` is only a first guess, and EM then calls `improve`
    scored_quickly: ClassVar[bool] = (
        False  # though iterative, its scorer is cheap and its `estimate` is close
    )
    transformed: ClassVar[bool] = False  # the mean of its slots does not decode to the mean of its values
    near_gaussian: ClassVar[bool] = False  # its first slot is about its linear predictor plus normal noise
    jointly_gaussian: ClassVar[bool] = False  # its one slot is its linear predictor plus normal noise
    kernel_code: ClassVar[int] = NOT_COMPILED  # set only if the compiled kernels know its density

    # Its part of an encoded row, and so of its children's designs.

    def in_range(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Return (rows,): false for each of the user's values that this kind cannot be fitted to."""
        return np.ones(len(values), dtype=bool)

    def settled(self, column: Column, values: np.ndarray) -> Column:
        """Add what the (rows,) training values decide about the column's slots, such as its masses."""
        return column

    def suits(self, column: Column) -> bool:
        """Whether a fit could have given the column these bounds, masses and levels."""
        return column.bounds is None and not column.masses and not column.levels

    def accepts_parent(self, kind: "NodeKind") -> bool:
        """Whether a parent may be of this kind."""
        return True

    def transform(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Return the user's values on the scale on which they are standardised; NaN where there is none."""
        return values

    @abstractmethod
    def scaled(self, column: Column, mean: float, deviation: float) -> Column:
        """Set a column's centre and scale, given the mean and standard deviation of `transform`."""

    @abstractmethod
    def terms(self, column: Column) -> list[DesignTerm]:
        """Describe each of the column's slots."""

    def n_slots(self, column: Column) -> int:
        return len(self.terms(column))

    def encoded_step(self, column: Column) -> float:
        """The rounding step in the units of the slots."""
        return column.step / column.scale

    @abstractmethod
    def encode(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Return the (rows, slots) of the user's (rows,) values. NaN or an impossible value gives NaN."""

    @abstractmethod
    def decode(self, column: Column, slots: np.ndarray) -> np.ndarray:
        """Undo `encode`. The mean of several rows' slots must give a typical value."""

    @abstractmethod
    def log_jacobian(self, column: Column, values: np.ndarray) -> np.ndarray | float:
        """What to take from `log_density` at the user's (rows,) values, to have it in the reported unit."""

    @abstractmethod
    def spread(self, column: Column, means: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Return (clusters,) standard deviations, from the (clusters, slots) means and mean squares.

        Those of a `transformed` kind are replaced by integrals over its distribution.
        """

    def rounded(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Move (rows,) values to the nearest on the column's grid, if it has one."""
        return column.on_grid(values)

    # Its distribution in one cluster.

    @abstractmethod
    def log_density(self, local: LocalParameters, design: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Return (...) log densities of (..., slots) values given (..., design) ones, which broadcast."""

    @abstractmethod
    def sample(self, local: LocalParameters, design: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw (rows, slots), given (rows, design)."""

    @abstractmethod
    def fill_gaps(
        self, local: LocalParameters, design: np.ndarray, normals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Turn (rows, slots) standard normals into draws for missing values, given (rows, design).

        The draws may follow any distribution that is close to the node's own. Return them as
        (rows, slots), with their (rows,) log densities under that distribution.
        """

    def noise_moments(self, local: LocalParameters) -> tuple[float, float]:
        """For a `near_gaussian` kind: the mean and variance of its first slot less its linear predictor."""
        return 0.0, 1 / local.precision

    def fill_marks(self, local: LocalParameters, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a `near_gaussian` kind: as `fill_gaps`, but for the slots after the first, which are marks."""
        return np.empty((len(normals), 0)), np.zeros(len(normals))

    # Fitting.

    @abstractmethod
    def n_parameters(self, batch: NodeBatch) -> np.ndarray:
        """Return (batch,): the free parameters of each node in one cluster."""

    def n_extras(self, node: MixtureNode) -> int:
        """How many numbers the node keeps in each cluster, beside its coefficients and its precision."""
        return 0

    def statistic_shapes(self, batch: NodeBatch) -> tuple[tuple[int, ...], ...]:
        """The largest shape of each array that `statistics` returns."""
        return ()

    def statistics(
        self, local: LocalParameters, design: np.ndarray, own: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return the sums that `improve` needs, over (rows, design) and (rows, slots) with (rows,) weights.

        The moments of the encoded rows are always summed, and many kinds need nothing else.
        """
        return ()

    @abstractmethod
    def estimate(self, batch: NodeBatch, moments: np.ndarray, out: NetworkParameters) -> None:
        """Write parameters to `out`, from the (clusters, width, width) mean of F Fᵀ over encoded rows F."""

    def improve(
        self,
        batch: NodeBatch,
        moment_sums: np.ndarray,
        statistics: tuple[np.ndarray, ...],
        step_share: float,
        out: NetworkParameters,
    ) -> None:
        """Move the parameters in `out` by a share of one step towards their best. For an iterative kind.

        `moment_sums` is (clusters, width, width) Σ w F Fᵀ. Each of the `statistics` is
        (clusters, batch, *shape), padded with zeros, and was summed at the parameters in `out`.
        """
        raise NotImplementedError(f"The kind {self.name!r} is iterative, so it must define improve.")

    @abstractmethod
    def scorer(self, data: SearchData) -> ParentScorer:
        """Return what scores sets of parents during one structure step."""

    # What the user sees, and the saved form.

    def label(self, node: MixtureNode) -> str:
        """The node's kind in `node_kinds_`, in the parameter table and in the model file."""
        return self.name

    @abstractmethod
    def parameter_rows(self, local: LocalParameters) -> Iterator[ParameterRow]:
        """Yield the node's rows of the parameter table, in the user's units."""

    def is_possible(self, local: LocalParameters) -> bool:
        """Whether a fit could have given these parameters. A model file with others is refused."""
        return bool(local.precision > 0)

    def to_dict(self, node: MixtureNode, parameters: NetworkParameters) -> dict[str, Any]:
        saved = {
            "kind": self.label(node),
            "coefficients": parameters.coefficients[:, node.slots][:, :, node.design].tolist(),
            "precisions": parameters.precisions[:, node.index].tolist(),
        }
        if n_extras := self.n_extras(node):
            saved["extras"] = parameters.extras[:, node.index, :n_extras].tolist()
        return saved

    def read_dict(self, node: MixtureNode, saved: Mapping[str, Any], out: NetworkParameters) -> None:
        """Undo `to_dict`. Raise `ValueError` if the data is damaged."""
        name, n_clusters = node.column.name, len(out.precisions)

        def read(key: str, *shape: int) -> np.ndarray:
            return saved_array(saved[key], (n_clusters, *shape), f"the {key} of {name!r}")

        n_slots = self.n_slots(node.column)
        out.coefficients[:, node.slots, node.design] = read("coefficients", n_slots, len(node.design))
        out.precisions[:, node.index] = read("precisions")
        if n_extras := self.n_extras(node):
            out.extras[:, node.index, :n_extras] = read("extras", n_extras)
        if not all(self.is_possible(out.local(node, cluster)) for cluster in range(n_clusters)):
            raise ValueError(f"the parameters of {name!r} are impossible")


class QuadraticKind(NodeKind):
    """A kind whose log density is `log_peak` - precision × |slots - linear predictor|² / 2.

    Divergences between clusters have closed forms when every node is of such a kind.
    """

    @abstractmethod
    def log_peak(self, precisions: np.ndarray) -> np.ndarray:
        """The log density at the mode, for precisions of any shape."""

    @abstractmethod
    def root_moments(self, local: LocalParameters) -> tuple[np.ndarray, np.ndarray]:
        """Return the (slots,) mean and (slots, slots) covariance where all the parents' slots are 0."""

    def root_bhattacharyya(self, first: LocalParameters, second: LocalParameters) -> float:
        """The Bhattacharyya distance between two clusters' distributions of a node with no parents.

        A jointly Gaussian kind needs none, because its nodes are taken together.
        """
        raise NotImplementedError(f"The kind {self.name!r} must define root_bhattacharyya.")

    def log_density(self, local: LocalParameters, design: np.ndarray, own: np.ndarray) -> np.ndarray:
        squares = ((own - local.mean(design)) ** 2).sum(axis=-1)
        densities: np.ndarray = self.log_peak(np.asarray(local.precision)) - local.precision * squares / 2
        return densities


def regression_rows(parameter: str, node: MixtureNode, coefficients: np.ndarray) -> Iterator[ParameterRow]:
    """Restate (design,) coefficients on standardised parents as a regression on the parents' own values."""
    layout = node.layout
    terms = [term for j in sorted(node.parents) for term in layout.kinds[j].terms(layout.columns[j])]
    intercept, slopes, shift = coefficients[0], [], 0.0
    for term, slope in zip(terms, coefficients[1:], strict=True):
        if term.is_mark:
            # The term before it counts as 0 at a mass, so the mark gives back what that term's centre took.
            slopes.append(slope + shift)
        else:
            shift = slope * term.centre / term.scale
            intercept -= shift
            slopes.append(slope / term.scale)
    yield parameter, "intercept", intercept
    for term, slope in zip(terms, slopes, strict=True):
        yield parameter, term.name, slope
