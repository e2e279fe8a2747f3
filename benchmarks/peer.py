"""The peer: a hand-written Ray Tune script with `OptunaSearch`, reused actors and every core.

`benchmarks.speed` runs it in a process of its own, with a job file in and a result file out.
"""

import json
import os
import sys
import tempfile
import time
from functools import lru_cache
from pathlib import Path

from sweepd.config.settings import Settings
from sweepd.ray_backend.start import start_ray


@lru_cache(maxsize=8)
def prepared(path, preprocess, kernel_width, neighbors):
    import numpy as np

    from benchmarks import plain_mtuda

    data = np.load(path)
    rows = data["source"], data["labels"], data["target"]
    return plain_mtuda.prepare(*rows, preprocess, "gaussian", kernel_width, neighbors), data[
        "truth"
    ]


def mtuda(config, path, solver):
    from benchmarks import peer, plain_mtuda

    started = time.time()
    shared = [config[name] for name in ("preprocess", "kernel_width", "neighbors")]
    data, truth = peer.prepared(path, *shared)
    solving = time.time()
    weights = {k: v for k, v in config.items() if k.startswith("gamma") or k == "box"}
    accuracy = (getattr(plain_mtuda, solver)(data, **weights) == truth).mean()
    return {"score": accuracy, "started": started, "solve_seconds": time.time() - solving}


def empty(config):
    return {"score": 1 - (config["x"] - 0.7) ** 2, "started": time.time(), "solve_seconds": 0}


def sweep(job, folder):
    from ray import tune
    from ray.tune.search.optuna import OptunaSearch

    def domain(span):
        if "choices" in span:
            return tune.choice(span["choices"])
        return (tune.loguniform if span.get("log") else tune.uniform)(span["low"], span["high"])

    path, solver = job.get("path"), job.get("solver")
    tuner = tune.Tuner(
        (lambda config: mtuda(config, path, solver)) if path else empty,
        param_space=job["fixed"] | {name: domain(span) for name, span in job["space"].items()},
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            search_alg=OptunaSearch(points_to_evaluate=job["points"] or None, seed=0),
            num_samples=job["trials"],
            max_concurrent_trials=os.cpu_count(),
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(storage_path=str(folder / "results"), verbose=0),
    )
    start = time.time()
    results = [result.metrics for result in tuner.fit()]
    return {
        "seconds": time.time() - start,
        "startup": min(result["started"] for result in results) - start,
        "solve_seconds": [result["solve_seconds"] for result in results],
        "scores": [result["score"] for result in results],
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        # Stock Tune needs Ray's runtime environments, and none of sweepd's modules.
        os.environ["RAY_preload_python_modules"] = "ray"  # noqa: SIM112
        start_ray(Settings(home=Path(name), dashboard=False, allow_code=True), Path(name))
        outcome = sweep(json.loads(Path(sys.argv[1]).read_text()), Path(name))
        Path(sys.argv[2]).write_text(json.dumps(outcome))
