"""A whole default mixture: on JFK beside scikit-learn's sweep, and on the spines beside the last release.

Name the parts to run, from: jfk, spines. The spines take many minutes, and need a git checkout.
"""

import json
import sys
import time
import warnings

import polars as pl
from harness import CURRENT_SOURCE, measure_version, released_source, verdict
from mixture_tables import WEATHER_NUMBERS, read, shape_table
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import bayesdial as bd

WARMING_ROWS = 300


def default_fit(frame, angles, **settings):
    """The CPU and wall seconds of a fit, after a small one has compiled the kernels."""
    bd.DirectionalMixture(angles, 1, max_parents=1, **settings).fit(frame.sample(WARMING_ROWS, seed=0))
    model = bd.DirectionalMixture(angles, random_state=0, **settings)
    return seconds_of(lambda: model.fit(frame)) | {"clusters": model.n_clusters_, "bic": model.bic(frame)}


def seconds_of(work):
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return {"cpu": time.process_time() - cpu, "wall": time.perf_counter() - wall}


def gaussian_sweep(frame):
    values = frame.select((pl.all() - pl.all().mean()) / pl.all().std()).to_numpy()
    # On so few columns more threads only spin, which would flatter us.
    with threadpool_limits(1):
        for size in range(1, 11):
            GaussianMixture(size, n_init=2, tol=1e-4, max_iter=300, random_state=0).fit(values)


def compare(name, ours, rival, theirs, target):
    ratio = theirs["cpu"] / ours["cpu"]
    print(
        f"{name:7} {ours['cpu']:.1f} CPU s ({ours['wall']:.1f} s), {rival} {theirs['cpu']:.1f} CPU s "
        f"({theirs['wall']:.1f} s): {ratio:.2f} times as fast (target {target}: {verdict(ratio >= target)})",
        flush=True,
    )


def jfk():
    frame = read("jfk_weather").select("wind_dir", *WEATHER_NUMBERS)
    ours = default_fit(frame, {"wind_dir": "degrees"}, calm={"wind_dir": "wind_speed"})
    complete = frame.drop_nulls().filter(pl.col("wind_speed") > 0)
    compare("JFK", ours, "scikit-learn", seconds_of(lambda: gaussian_sweep(complete)), 1)


def spines():
    with released_source() as release:
        released = measure_version(release, __file__, "--fit-spines")
    ours = measure_version(CURRENT_SOURCE, __file__, "--fit-spines")
    compare("spines", ours, "released", released, 3)
    for name, fit in (("now", ours), ("released", released)):
        print(f"        {name}: {fit['clusters']} clusters, BIC {fit['bic']:,.0f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["--fit-spines"]:
        print(json.dumps(default_fit(*shape_table("spines"))))
    else:
        parts = {part.__name__: part for part in (jfk, spines)}
        for name in sys.argv[1:] or parts:
            parts[name]()
