"""Regimes on the elk, on JFK's weather beside hmmlearn, and on simulated tracks seen at uneven times.

Name parts to run only those: elk, jfk, simulated.
"""

import sys
import warnings

import numpy as np
import polars as pl
from harness import reference_folder
from scipy import linalg, stats
from sklearn.metrics import adjusted_rand_score

import bayesdial as bd

JFK_COLUMNS = ["wind_dir", "wind_speed", "temp", "humid", "pressure"]
JFK_CUT = 115  # degrees; the rarest wind, where a Gaussian is harmed least


def elk() -> None:
    tracks = pl.read_csv(reference_folder() / "data/elk/elk.csv")
    settings = {"columns": ["step"], "kinds": {"step": "positive"}, "max_parents": 0}
    print("Elk, two regimes. Reference: log L -1892.974, mean steps 0.374 and 3.248, rates 0.1044 and 0.2363")
    for seed in range(3):
        model = bd.RegimeModel({"angle": "radians"}, 2, id="ID", time="t", random_state=seed, **settings)
        total = model.fit(tracks).score_samples(tracks).sum()
        steps, rates = model.summary().means["step"].to_numpy(), model.rates()["rate"].to_numpy()
        switches = model.label(tracks).select((pl.col("regime").diff().over("ID") != 0).sum()).item()
        print(f"  log L {total:.3f}, steps {steps.round(3)}, rates {rates.round(4)}, {switches} switches")


def jfk_hours() -> tuple[pl.DataFrame, pl.DataFrame]:
    """The training and the held-out hours. Every fifth week of 168 rows of the file is held out."""
    hours = pl.read_csv(reference_folder() / "data/jfk_weather/jfk_weather.csv", infer_schema_length=None)
    hours = hours.with_columns(week=pl.int_range(pl.len()) // 168).select("time_hour", "week", *JFK_COLUMNS)
    hours = hours.drop_nulls().filter(pl.col("wind_speed") > 0)
    held_out = pl.col("week") % 5 == 4
    return hours.filter(~held_out), hours.filter(held_out)


def for_hmmlearn(hours: pl.DataFrame, training: pl.DataFrame) -> tuple[np.ndarray, list[int], float]:
    """Standardised columns, the weeks' lengths, and what turns a log density to radians and file units."""
    recut = ((pl.col("wind_dir") - JFK_CUT) % 360).radians()
    values, known = (own.select(JFK_COLUMNS).with_columns(recut).to_numpy() for own in (hours, training))
    lengths = hours["week"].rle().struct.field("len").to_list()
    return (values - known.mean(axis=0)) / known.std(axis=0), lengths, float(np.log(known.std(axis=0)).sum())


def jfk() -> None:
    from hmmlearn.hmm import GaussianHMM

    train, test = jfk_hours()
    print(f"JFK, six regimes: log-likelihood of each of {test.height:,} held-out hours")
    known, lengths, log_scale = for_hmmlearn(train, train)
    peers = [
        GaussianHMM(6, "full", n_iter=300, tol=1e-4 * len(known), random_state=seed) for seed in range(5)
    ]
    best = max((peer.fit(known, lengths) for peer in peers), key=lambda peer: peer.score(known, lengths))
    score = best.score(*for_hmmlearn(test, train)[:2]) / test.height - log_scale
    print(f"  hmmlearn, best of 5 starts: {score:.3f}")
    for name, settings in {"default": {}, 'kinds="gaussian"': {"kinds": "gaussian"}}.items():
        model = bd.RegimeModel({"wind_dir": "degrees"}, 6, id="week", time="time_hour", **settings).fit(train)
        stays = model.stays()["mean"].to_numpy()
        print(f"  RegimeModel, {name}: {model.score(test):.3f}; stays of {stays.round().tolist()} hours")


def simulated_tracks(seed: int) -> tuple[pl.DataFrame, int, np.ndarray, np.ndarray]:
    """Five tracks of 400 rows, the number of regimes, the true ones, and the true model's best path."""
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    rates = rng.uniform(0.5, 1.5, (size, size)) * (1 - np.eye(size)) / (10 * (size - 1))
    generator, order = rates - np.diag(rates.sum(axis=1)), np.arange(size)
    directions, sizes = 2 * np.pi * order / size, 1.6 ** rng.permutation(size)
    levels, slopes = 0.8 * rng.permutation(size), rng.uniform(-0.8, 0.8, size)
    tracks, truth, paths = [], [], []
    for track in range(5):
        steps = rng.lognormal(-0.5, 1, 400)
        moves = linalg.expm(generator * steps[:, None, None])
        regimes = [rng.integers(size)]
        for move in moves[1:]:
            regimes.append(rng.choice(size, p=move[regimes[-1]] / move[regimes[-1]].sum()))
        angle, amount = rng.vonmises(directions[regimes], 1.5), rng.gamma(3, sizes[regimes] / 3)
        level = levels[regimes] + slopes[regimes] * np.cos(angle) + rng.normal(size=400)
        densities = (
            stats.vonmises.logpdf(angle[:, None], 1.5, directions)
            + stats.gamma.logpdf(amount[:, None], 3, scale=sizes / 3)
            + stats.norm.logpdf(level[:, None], levels + slopes * np.cos(angle)[:, None])
        )
        columns = {"id": track, "t": steps.cumsum(), "angle": angle, "amount": amount, "level": level}
        tracks.append(pl.DataFrame(columns))
        truth += regimes
        paths += viterbi(np.log(moves), densities)
    return pl.concat(tracks), size, np.array(truth), np.array(paths)


def viterbi(log_moves: np.ndarray, log_densities: np.ndarray) -> list[int]:
    scores, sources = log_densities[0], []
    for move, own in zip(log_moves[1:], log_densities[1:], strict=True):
        sources.append((scores[:, None] + move).argmax(axis=0))
        scores = (scores[:, None] + move).max(axis=0) + own
    path = [int(scores.argmax())]
    for source in reversed(sources):
        path.append(int(source[path[-1]]))
    return path[::-1]


def simulated() -> None:
    print("Simulated: true number, number found, adjusted Rand index of the true model and of the fit")
    right, losses = 0, []
    for seed in range(10):
        tracks, size, truth, best_possible = simulated_tracks(seed)
        model = bd.RegimeModel({"angle": "radians"}, id="id", time="t").fit(tracks)
        ideal, found = (adjusted_rand_score(truth, path) for path in (best_possible, model.labels_))
        print(f"  {size} {model.n_regimes_} {ideal:.3f} {found:.3f}", flush=True)
        right += model.n_regimes_ == size
        losses.append(ideal - found)
    print(
        f"  True number in {right} of 10. Loss of index: mean {np.mean(losses):.3f}, worst {max(losses):.3f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.DataWarning)
    for part in (elk, jfk, simulated):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
