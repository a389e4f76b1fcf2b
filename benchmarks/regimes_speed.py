"""One EM iteration on JFK's hours with six regimes and one thread, beside hmmlearn's GaussianHMM."""

import logging
import time
import warnings
from collections.abc import Callable

import numpy as np
from hmmlearn.hmm import GaussianHMM
from regimes_accuracy import for_hmmlearn, jfk_hours
from threadpoolctl import threadpool_limits

import bayesdial as bd
from bayesdial.directional.learning.em import maximise
from bayesdial.directional.regimes.source import RowsInTracks

ITERATIONS = 20


def milliseconds(iterate: Callable[[], object]) -> float:
    """The least CPU time of an iteration, in five runs."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        iterate()
        seconds.append(time.process_time() - start)
    return 1000 * min(seconds) / ITERATIONS


def ours(settings: dict[str, str]) -> Callable[[], None]:
    hours = jfk_hours()[0]
    fitted = (
        bd.RegimeModel({"wind_dir": "degrees"}, 6, id="week", time="time_hour", **settings).fit(hours).fitted_
    )
    read, encoding = fitted.read(hours), fitted.mixture.encoding
    source = RowsInTracks(encoding.encode(read.values), encoding.layout, read.tracks.timeline)

    def iterate() -> None:
        network = fitted.mixture.network
        for _ in range(ITERATIONS):
            network = maximise(network, source.expect(network))

    return iterate


def theirs(implementation: str) -> Callable[[], object]:
    hours = jfk_hours()[0]
    values, lengths, _ = for_hmmlearn(hours, hours)
    peer = GaussianHMM(
        6, "full", n_iter=ITERATIONS, tol=-np.inf, random_state=0, implementation=implementation
    )
    # Later fits go on from the first, so that k-means is not timed.
    peer.fit(values, lengths).set_params(init_params="")
    return lambda: peer.fit(values, lengths)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        default, scaling = milliseconds(theirs("log")), milliseconds(theirs("scaling"))
        print(f'hmmlearn: {default:.1f} ms; with implementation="scaling": {scaling:.1f} ms')
        for name, settings in {
            "RegimeModel": {},
            'With family="cylindrical"': {"family": "cylindrical"},
        }.items():
            own = milliseconds(ours(settings))
            print(f"{name}: {own:.1f} ms, {default / own:.1f} and {scaling / own:.1f} times as fast")
