"""ASHA against a full-length search of the same configurations, on the three digit tasks.

    python -m benchmarks.early_stopping [--trials 24] [--train-size 300] [--epochs 16] [--seed 0]

The random sampler ignores scores, so under one seed both searches get the same configurations.
"""

import argparse

from benchmarks.common import add, fresh_server, timed_run

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"trials": 24, "train-size": 300, "epochs": 16, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    arguments = parser.parse_args()
    with fresh_server() as server:
        add(server, "digits")
        configurations = []
        for rule in ("asha", "none"):
            key, _ = timed_run(
                server,
                trainer="epi-conmtl",
                data={"dataset": "digits", "train_size": arguments.train_size},
                params={"epochs": arguments.epochs},
                search={"sampler": "random", "seed": arguments.seed},
                stopping={"rule": rule},
                confirm={"seeds": 0},
                budget={"trials": arguments.trials},
            )
            trials, best = server.trials(key), server.best(key)
            configurations.append([trial["params"] for trial in trials])
            print(
                f"{rule}: trial {best['trial']}, validation {best['score']:.4f}, "
                f"test {best['test']['accuracy']:.4f}, {sum(t['steps'] for t in trials)} epochs, "
                f"{sum(t['seconds'] for t in trials):.0f} trial-seconds",
                flush=True,
            )
        assert configurations[0] == configurations[1]
