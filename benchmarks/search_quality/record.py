"""Train random configurations of each problem to their end, and keep their learning curves.

    python -m benchmarks.search_quality.record FOLDER [PROBLEM ...] [--configurations 150]

It goes on from what the folder holds. A file's first line is the experiment, and each other line
a configuration with its score and CPU seconds at each step and the test accuracy of its best.
"""

import argparse
import json
import random
import time
from itertools import chain, islice
from pathlib import Path

from benchmarks.search_quality.problems import PROBLEMS, store
from sweepd.data.store import DatasetStore
from sweepd.experiments.resolve import resolve
from sweepd.records import Cluster, TrialResources
from sweepd.spec import Spec
from sweepd_spaces import catalog
from sweepd_trainers import Context
from sweepd_trainers.cache import Cache
from sweepd_trainers.evaluation import evaluate
from sweepd_trainers.trial import Diverged, TrialRun


def train(trainer, config, resolved, splits, context):
    declaration, scores, seconds = catalog.find(trainer), [], []
    params, start = declaration.params.model_validate(config), time.process_time()
    run = TrialRun(declaration, params, splits.problem, resolved.selection, context=context)
    try:
        while not run.done:
            scores.append(resolved.values(run.step())[0])
            seconds.append(round(time.process_time() - start, 5))
    except Diverged:
        return {"params": config, "scores": [], "seconds": [time.process_time() - start]}
    test = evaluate(run.outputs(), splits.truth(), intervals=False)["accuracy"]
    return {"params": config, "scores": scores, "seconds": seconds, "test": test}


def record(folder, name, count):
    datasets, spec = DatasetStore(folder / "datasets"), Spec.model_validate(PROBLEMS[name])
    store(datasets, spec.data.dataset)
    resolved, _, splits = resolve(spec, datasets, Cluster(nodes=[TrialResources(1, 0, 16)]))
    candidate, path = resolved.candidates[0], folder / f"{name}.jsonl"
    if not path.exists():
        path.write_text(resolved.model_dump_json() + "\n")
    drawn = resolved.build_space(candidate, spec).sample(random.Random(0), 10 * count)
    done = len(path.read_text().splitlines()) - 1
    context = Context(cache=Cache(2**28))
    train(spec.trainer, candidate.defaults, resolved, splits, context)  # imports and caches
    for config in islice(chain(candidate.first, drawn), done, count):
        run = train(spec.trainer, config, resolved, splits, context)
        with path.open("a") as file:
            file.write(json.dumps(run) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--configurations", type=int, default=150)
    arguments = parser.parse_intermixed_args()
    for problem in arguments.problems or PROBLEMS:
        record(arguments.folder, problem, arguments.configurations)
        print(problem, flush=True)
