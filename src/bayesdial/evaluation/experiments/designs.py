"""What each experiment simulates, and its division into jobs of one data set each."""

import hashlib
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from bayesdial.errors import DataError
from bayesdial.evaluation.experiments.published import FIGURE_2_GRAPH
from bayesdial.sequences.learning.names import PAPER_LEARNERS

Setting = dict[str, Any]
Row = dict[str, Any]

DEFAULT = "auto"
TRUE_MODEL = "true model"
CLASS_DENSITY = 0.3
RECIPE = "paper"
_DENSITIES = (0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Design:
    """An experiment: the settings that data sets are simulated under, and the learners that are compared."""

    name: str
    title: str
    description: str
    settings: list[Setting]
    learners: tuple[str, ...]
    datasets: int = 5  # for each setting
    size: int = 5000  # the sequences or rows of a data set
    folds: int = 5
    graph: dict[str, list[str]] | None = None  # of all data sets; without it, each draws its own
    quick: bool = False

    def jobs(self, seed: int, datasets: int) -> list["Job"]:
        """Return every setting's first data set, then every second one, and so on.

        Each round is shuffled, so that an unfinished one is a fair sample of the settings.
        """
        jobs = [Job(self, setting, number, seed) for number in range(datasets) for setting in self.settings]
        return sorted(jobs, key=lambda job: (job.dataset, job.seed_for("order")))


@dataclass(frozen=True)
class Job:
    """One data set of one setting: the unit of work that is stored as it finishes."""

    design: Design
    setting: Setting
    dataset: int
    seed: int

    @property
    def key(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.columns.items())

    @property
    def columns(self) -> Row:
        return self.setting | {"dataset": self.dataset}

    def seed_for(self, purpose: str, ignoring: tuple[str, ...] = ()) -> int:
        """A seed that depends on this job alone. Jobs that differ only in `ignoring` share it."""
        own = [f"{name}={value}" for name, value in self.columns.items() if name not in ignoring]
        text = ",".join([self.design.name, str(self.seed), purpose, *own])
        first_32_bits = int.from_bytes(hashlib.sha256(text.encode()).digest()[:4])
        return first_32_bits // 2


def _crossed(**values: Any) -> list[Setting]:
    """Return a setting for every combination of the values."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def _sequence_settings(**values: Any) -> list[Setting]:
    usual = {
        "features": [10],
        "states": [4],
        "labels": [4],
        "label_states": [3],
        "bridge_density": [0.1],
        "feature_density": [0.1],
        "duration": [20],
    }
    return _crossed(**usual | values)


def _hybrid_settings(states: tuple[int, ...], many: range) -> list[Setting]:
    """Binary labels get as many data sets as all the larger numbers of label states together."""
    binary = _sequence_settings(states=states, label_states=[2], copy=range(len(many)))
    return binary + _sequence_settings(states=states, label_states=many, copy=[0])


_DESIGNS = [
    Design(
        "grid",
        "Seven learners on a grid of settings",
        "Tables 1 and 2 and Figure 3 of the sequence paper.",
        _sequence_settings(
            features=[5, 10, 20],
            states=[2, 3, 4, 8],
            label_states=[2, 3],
            bridge_density=_DENSITIES,
            feature_density=_DENSITIES,
        ),
        PAPER_LEARNERS,
    ),
    Design(
        "cardinality",
        "Features with 2 to 30 states",
        "Figure 2 of the sequence paper. Its curves are not at hand, so the comparison is with its prose. "
        "The graph and the labels' three states are those of the authors' Java tool.",
        _sequence_settings(states=range(2, 31), duration=[10, 20]),
        ("hc-bic", "hc-bde", "ctpc", "mb-ctpc", "hybrid-0"),
        graph=FIGURE_2_GRAPH,
    ),
    Design(
        "wide",
        "30 features and 5 labels",
        "Table 3 of the sequence paper.",
        _sequence_settings(features=[30], states=[6], labels=[5]),
        ("ctpc", "mb-ctpc"),
    ),
    Design(
        "hybrid",
        "The hybrid learner and labels with many states",
        "Table 4 of the sequence paper. The bridge and feature densities of 10% are our choice.",
        _hybrid_settings((2, 4, 6), range(4, 11)),
        ("hc-bic", "ctpc", "hybrid-0"),
    ),
    Design(
        "directional",
        "Clusters of angles and numbers",
        "The poster's claims on simulated data. It gives no design and no figures: this design is ours.",
        [{"clusters": 3}],
        (DEFAULT, "independent"),
        datasets=10,
        size=1500,
    ),
]
_QUICK_SETTINGS = {
    "grid": _sequence_settings(
        features=[4, 6], states=[2, 8], label_states=[2], feature_density=[0.05, 0.2], duration=[5]
    ),
    "cardinality": _sequence_settings(features=[4], states=[2, 6, 16], duration=[5, 10]),
    "wide": _sequence_settings(features=[12], states=[6], labels=[5], duration=[5]),
    "hybrid": [setting | {"features": 4, "duration": 5} for setting in _hybrid_settings((2, 6), range(4, 5))],
}


def design_of(name: str, quick: bool = False) -> Design:
    designs = {design.name: design for design in _DESIGNS}
    if name not in designs:
        raise DataError(f"There is no experiment {name!r}. Use one of: {', '.join(designs)}.")
    design = designs[name]
    if not quick:
        return design
    settings = _QUICK_SETTINGS.get(name, design.settings)
    datasets = 2 if len(settings) == 1 else 1
    return replace(design, settings=settings, datasets=datasets, size=300, folds=2, quick=True)
