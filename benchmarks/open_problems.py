"""The answers to the paper's five open problems against MB-CTPC: accuracy, tests and CPU time.

Models come from the paper's grid. Each has 2,000 training and 2,000 test sequences.
"""

import argparse
import time

import numpy as np
from auto_simulated import setting

import bayesdial as bd

VARIANTS = {
    "mb-ctpc": {"learner": "mb-ctpc"},
    "mb-ctpc:erlang": {"learner": "mb-ctpc:erlang"},
    "mb-ctpc:children_only": {"learner": "mb-ctpc:children_only"},
    "hiton": {"learner": "hiton"},
    "max_component=2": {"learner": "mb-ctpc", "max_component": 2},
    "mb-ctpc:use_label_graph": {"learner": "mb-ctpc:use_label_graph"},
    "ctpc": {"learner": "ctpc"},
    "hc-shrinkage": {"learner": "hc-shrinkage"},
}


def measure(seed: int) -> list[tuple[float, int, float]]:
    rng = np.random.default_rng([1, seed])
    truth = bd.random_model(**setting("paper's grid", rng)[0], random_state=rng)
    training, test = truth.sample(2000, 20, rng), truth.sample(2000, 20, rng)
    bd.CTBNClassifier("mb-ctpc", n_jobs=1).fit(*training)  # so that no variant pays for fresh memory
    results = []
    for settings in VARIANTS.values():
        start = time.process_time()
        model = bd.CTBNClassifier(n_jobs=1, **settings).fit(*training)
        seconds = time.process_time() - start
        results.append((model.score(*test), model.n_tests_, seconds))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=30)
    results = np.array([measure(seed) for seed in range(parser.parse_args().sets)])
    print(f"{'':26}{'global accuracy':>16}{'better':>8}{'worse':>7}{'tests':>8}{'time ratio':>12}")
    for name, own in zip(VARIANTS, results.transpose(1, 0, 2), strict=True):
        gain, (accuracy, tests, seconds) = own[:, 0] - results[:, 0, 0], own.mean(0)
        ratio = seconds / results[:, 0, 2].mean()
        print(f"{name:26}{accuracy:16.3f}{(gain > 0).sum():8}{(gain < 0).sum():7}{tests:8.0f}{ratio:12.2f}")


if __name__ == "__main__":
    main()
