"""The time of one EM iteration beside scikit-learn's, its growth with rows, and a whole default fit."""

import warnings

import numpy as np
from harness import timed, verdict
from mixture_tables import read, shape_table
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import bayesdial as bd
from bayesdial.directional.learning.em import maximise
from bayesdial.directional.learning.source import RowsInMemory

CLUSTERS, REPEATS = 8, 21


def our_iteration(model, values):
    """An E-step and an M-step, with the graph that the model learned."""
    network, encoding = model.fitted_.network, model.fitted_.encoding
    source = RowsInMemory(encoding.encode(values), encoding.layout)
    return timed(lambda: maximise(network, source.expect(network)).for_kernels, REPEATS)[0]


def their_iteration(values):
    """The difference between a long and a short fit, which leaves the start out."""
    standard = np.ascontiguousarray((values - values.mean(axis=0)) / values.std(axis=0))

    def seconds(iterations):
        model = GaussianMixture(CLUSTERS, covariance_type="full", tol=0, max_iter=iterations, random_state=0)
        return timed(lambda: model.fit(standard))[0]

    return (seconds(25) - seconds(5)) / 20


def compare(name, frame, angles, target):
    model = bd.DirectionalMixture(angles, CLUSTERS, "cylindrical", n_init=1, random_state=0).fit(frame)
    assert model.n_clusters_ == CLUSTERS
    values = frame.to_numpy()
    with threadpool_limits(1):
        ours, theirs = our_iteration(model, values), their_iteration(values)
        growth = our_iteration(model, np.tile(values, (10, 1))) / ours
    print(
        f"{name:9} one iteration {ours * 1e3:.2f} ms, scikit-learn {theirs * 1e3:.2f} ms: "
        f"{theirs / ours:.1f} times faster (target {target}: {verdict(theirs / ours >= target)}); "
        f"10 times the rows take {growth:.1f} times as long (target 11: {verdict(growth <= 11)})"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    proteins, torsions = read("proteins").select("phi", "psi", "tau", "ca_span"), {"phi": 360, "psi": 360}
    print(f"Cylindrical family, {CLUSTERS} clusters, one thread each")
    compare("proteins", proteins, torsions, 1)
    compare("spines", *shape_table("spines"), 3)
    seconds, _ = timed(lambda: bd.DirectionalMixture(torsions, random_state=0).fit(proteins))
    print(f"proteins  a whole fit with defaults, on every core: {seconds:.1f} s")
