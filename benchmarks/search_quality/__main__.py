"""sweepd's search beside stock Optuna and random search, on recorded learning curves.

    python -m benchmarks.search_quality FOLDER [PROBLEM ...] [--seeds 20] [--slots 1 8 32]
        [--spec 'search: {sampler: tpe}']

`benchmarks.search_quality.record` fills the folder. benchmarks/search_quality.md gives the method.
"""

import argparse
from pathlib import Path

import numpy as np
import optuna

from benchmarks.search_quality.problems import HELD_OUT, PROBLEMS
from benchmarks.search_quality.replay import Recording, StockOptuna, Sweepd, replay
from sweepd.spec.parsing import parse

TRIALS, MORE_TRIALS = 30, 90
"""Optuna's budget, and one with which early stopping can use up the same compute."""
SHARES = np.arange(1, 21) / 20
RANDOM = {"search": {"sampler": "random"}, "stopping": {"rule": "none"}}


def compare(recording, slots, seed, changes):
    """In points over Optuna's final score, or as shares of what it took."""
    stock = replay(recording, StockOptuna(recording, TRIALS, seed), slots)

    def run(trials, changes, most=np.inf):
        return replay(recording, Sweepd(recording, trials, seed, changes), slots, most)

    def gain(run, spent=np.inf):
        return 100 * np.subtract(run.at(spent), stock.at(np.inf))

    default = equal = run(TRIALS, changes)
    limit = np.inf
    if recording.candidate.steps > 1:
        limit = stock.compute
        equal = run(MORE_TRIALS, changes, limit)
    return {
        "score": gain(equal, limit)[0],
        "test": gain(equal, limit)[1],
        "random": gain(run(TRIALS, RANDOM, limit), limit)[0],
        "by share": [gain(equal, share * stock.compute)[0] for share in SHARES],
        "30 score": gain(default)[0],
        "30 compute": default.compute / stock.compute,
        "30 time": default.seconds / stock.seconds,
    }


def row(name, slots, results):
    """The mean over problems, with its standard error over seeds."""
    by_seed = {
        key: np.mean([[each[key] for each in seeds] for seeds in results], axis=0)
        for key in results[0][0]
    }

    def points(key):
        values = by_seed[key]
        return f"{values.mean():+.2f} ± {values.std(ddof=1) / len(values) ** 0.5:.2f}"

    reached = SHARES[by_seed["by share"].mean(axis=0) >= -1e-9]
    cells = [name, slots, points("score"), points("test"), points("random")]
    cells += [f"{reached[0]:.2f}" if len(reached) else "over 1", points("30 score")]
    cells += [f"{by_seed[key].mean():.2f}" for key in ("30 compute", "30 time")]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--spec", type=parse, default={}, help="changes to sweepd's defaults")
    arguments = parser.parse_intermixed_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    groups = {}
    print("| Problem | Slots | Score | Test | Random's score | Compute to match | ", end="")
    print("30 trials: score | compute | time |\n" + "|---" * 9 + "|")
    for name in arguments.problems or PROBLEMS:
        recording = Recording(arguments.folder / f"{name}.jsonl")
        kind = "epochs" if recording.candidate.steps > 1 else "one step"
        for slots in arguments.slots:
            result = [compare(recording, slots, s, arguments.spec) for s in range(arguments.seeds)]
            row(name, slots, [result])
            group = f"{kind}, {'held out' if name in HELD_OUT else 'design'}"
            groups.setdefault((group, slots), []).append(result)
    for (group, slots), results in sorted(groups.items()):
        row(f"**{group} ({len(results)})**", slots, results)


if __name__ == "__main__":
    main()
