from . import datasets as datasets
from . import morphology as morphology
from . import report as report
from .directional.estimators.mixture import DirectionalMixture as DirectionalMixture
from .directional.estimators.regime_model import RegimeModel as RegimeModel
from .directional.regimes.movement import steps_and_turns as steps_and_turns
from .errors import DataError as DataError
from .errors import DataWarning as DataWarning
from .evaluation.comparison import evaluate as evaluate
from .loading import load as load
from .sequences.data.container import Sequences as Sequences
from .sequences.estimators.classifier import CTBNClassifier as CTBNClassifier
from .sequences.estimators.ctbn import CTBN as CTBN
from .sequences.estimators.mixture import CTBNMixture as CTBNMixture
from .sequences.estimators.random_models import random_model as random_model
from .sequences.learning.auto import Auto as Auto
from .sequences.learning.constraint_based import CTPC as CTPC
from .sequences.learning.constraint_based import Hiton as Hiton
from .sequences.learning.constraint_based import Hybrid as Hybrid
from .sequences.learning.markov_blanket import MBCTPC as MBCTPC
from .sequences.learning.score_based import HillClimbing as HillClimbing
from .sequences.learning.score_based import TabuSearch as TabuSearch
from .sequences.live.monitor import Monitor as Monitor
from .sequences.reading import read_sequences as read_sequences
from .sequences.reading.on_disk import scan_sequences as scan_sequences
from .tables.public import read_table as read_table

__version__: str
