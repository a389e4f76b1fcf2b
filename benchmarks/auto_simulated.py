"""Held-out global accuracy of `auto`, the paper's learners and the true model on simulated data.

Each group draws `--sets` random models. Every learner trains on the same sample and is tested on
2,000 fresh sequences.
"""

import argparse
import warnings

import numpy as np

import bayesdial as bd
from bayesdial.sequences.learning.names import PAPER_LEARNERS

TARGETS = {
    "paper's grid": "within .01 of the true model",
    "many states": "at least .05 above the best of the paper",
    "few sequences": "within .04 of the true model",
}


def setting(group: str, rng: np.random.Generator) -> tuple[dict, int, float]:
    """A random model's shape, the number of training sequences and their duration."""
    if group == "many states":
        return {"features": 10, "states": int(rng.integers(10, 31))}, 4000, float(rng.choice([10, 20]))
    shape = {
        "features": int(rng.choice([5, 10, 20])),
        "states": int(rng.choice([2, 3, 4, 8])),
        "label_states": int(rng.choice([2, 3])),
        "bridge_density": rng.choice([0.05, 0.1, 0.2]),
        "feature_density": rng.choice([0.05, 0.1, 0.2]),
    }
    return shape, 4000 if group == "paper's grid" else 200, 20.0


def accuracies(group: str, seed: list[int], learners: list[str]) -> list[float]:
    rng = np.random.default_rng(seed)
    shape, count, duration = setting(group, rng)
    truth = bd.random_model(**shape, random_state=rng)
    training, test = truth.sample(count, duration, rng), truth.sample(2000, duration, rng)
    return [
        model.score(*test)
        for model in [truth, *(bd.CTBNClassifier(name).fit(*training) for name in learners)]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bd.DataWarning)
    learners = ["auto", *PAPER_LEARNERS]
    print(f"{'':14}" + "".join(f"{name:>10}" for name in ["true", *learners]) + "  target for auto")
    for number, (group, target) in enumerate(TARGETS.items()):
        means = np.mean(
            [accuracies(group, [arguments.seed, number, n], learners) for n in range(arguments.sets)], axis=0
        )
        print(f"{group:14}" + "".join(f"{mean:10.3f}" for mean in means) + f"  {target}", flush=True)
    print("In every group, auto is to be at most .005 below the best learner of the paper.")


if __name__ == "__main__":
    main()
