"""The methods with which both sequence estimators give intervals and look ahead."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from bayesdial.output import OutputChoice, table_output
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.fitted.ctbn import FittedCTBN


class ForecastMethods(OutputChoice):
    """Intervals and questions about the future. Every interval takes the graph as given."""

    @property
    @abstractmethod
    def fitted_(self) -> FittedCTBN: ...

    @property
    @abstractmethod
    def _seed(self) -> int: ...

    @table_output
    def rates(self, feature: str, *, level: float | None = None) -> pl.DataFrame:
        """A feature's jumps per unit of time: a column for each parent, then from, to and rate.

        A `level` such as 0.95 adds the jumps and time behind each rate, its interval (lower, upper), and
        prior_only, which marks a rate that the data does not settle.
        """
        return self.fitted_.rates(feature) if level is None else questions.rates(self.fitted_, feature, level)

    @table_output
    def stays(self, feature: str, *, level: float = 0.95) -> pl.DataFrame:
        """The mean stay in each state while the parents keep theirs; infinite in an absorbing state.

        Returns a column for each parent, then state, mean, lower, upper and prior_only.
        """
        return questions.stays(self.fitted_, feature, level)

    @table_output
    def forecast(
        self,
        start: Any,
        times: float | Sequence[float],
        *,
        features: str | Sequence[str] | None = None,
        level: float | None = None,
    ) -> pl.DataFrame:
        """The probability of each state at `times` after the start: id, time, feature, state, probability.

        Args:
            start: Values by name, as in `{"state": "well"}`, or a list of such. What is left out follows the
                model's first states and labels. Or sequences, each going on from its end.
            features: The features to forecast; by default all.
            level: Adds a band (lower, upper) for the uncertainty of the rates.

        An answer that is too large to be exact is sampled, and has a column standard_error.
        """
        return questions.forecast(self.fitted_, start, times, features, level, self._seed)

    @table_output
    def time_until(self, start: Any, target: Mapping[str, Any], within: float | None = None) -> pl.DataFrame:
        """Whether and when a target is first reached: id, probability, mean and median.

        `start` is as in `forecast`. `target` gives a state, or a list of states, for one or more features,
        which must all hold at once. The probability is that of ever arriving, or of arriving `within` so
        long. The mean is infinite unless arrival is certain, and the median unless more than half arrive.
        """
        return questions.time_until(self.fitted_, start, target, within, self._seed)

    @table_output
    def next_jump(self, start: Any) -> pl.DataFrame:
        """What happens next, likeliest first: id, feature, to, probability, and the mean wait for any jump.

        `start` is as in `forecast`. If nothing can move, its one row has no feature and an infinite wait.
        """
        return questions.next_jump(self.fitted_, start, self._seed)
