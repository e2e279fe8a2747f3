"""Accuracy and speed of the neural trainers, with no Ray.

    python -m benchmarks.neural accuracy examples/epi-conmtl/digits-3k/pooled.yaml --seeds 3
    python -m benchmarks.neural epoch          # a second-order epoch, against the plain form
    python -m benchmarks.neural time-to 0.86   # the defaults, against the plain paper recipe
    python -m benchmarks.neural --device cuda many   # 16 LeNet trials, against one at a time

The data sets must have been added to `SWEEPD_HOME`. Each result is a line of JSON. Seconds are the
process's CPU time on a CPU, and wall time on a GPU and in `many`.
"""

import argparse
import json
import math
import multiprocessing
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median
from typing import Any

import torch

from benchmarks.plain_epi import PlainEpi
from sweepd.config.settings import Settings
from sweepd.data.splits.splits import Splits, make_splits
from sweepd.data.store import DatasetStore
from sweepd.spec import Spec, parsing
from sweepd_spaces import catalog
from sweepd_trainers import Context
from sweepd_trainers.evaluation import evaluate
from sweepd_trainers.trial import TrialRun

EXAMPLES = Path(__file__).parents[1] / "examples" / "epi-conmtl"
PAPER = EXAMPLES / "digits-3k" / "epi-conmtl.yaml"
TUNED = EXAMPLES / "digits-3k-tuned" / "epi-conmtl.yaml"
SIDES = ["sweepd", "plain"]


class Bench:
    def __init__(self, library: DatasetStore, context: Context) -> None:
        self.datasets, self.context = library, context

    def clock(self) -> float:
        if self.context.device == "cpu":
            return time.process_time()
        torch.cuda.synchronize()
        return time.perf_counter()

    def seconds(self, work: Callable[[], object]) -> float:
        start = self.clock()
        work()
        return self.clock() - start

    def trial(self, file: Path, seed: int = 0) -> tuple[TrialRun, Splits]:
        spec = parsing.validate(Spec, parsing.parse(file.read_bytes()))
        declaration = catalog.find(spec.trainer)
        assert spec.data is not None
        division = make_splits(self.datasets.open(spec.data.dataset), spec.data, declaration.family)
        params = declaration.params.resolve(spec.params, division.profile)
        context = replace(self.context, seed=spec.search.seed + seed)
        trial = TrialRun(declaration, params, division.problem, division.selection, context=context)
        return trial, division

    def plain(self, division: Splits, seed: int = 0) -> PlainEpi:
        inputs, train = division.problem.inputs, division.problem.parts[0].train
        assert train.y is not None
        return PlainEpi(inputs[train.index], train.y, seed=seed, device=self.context.device)

    def accuracy(self, file: Path, seed: int) -> dict[str, Any]:
        """Test accuracy at the epoch chosen on validation. The time includes all scoring."""
        start = self.clock()
        trial, division = self.trial(file, seed)
        curve = [round(trial.step()["val_accuracy"], 4) for _ in range(trial.params.steps())]
        scores = evaluate(trial.outputs(), division.truth(), intervals=False)
        test = {name: scores[name] for name in ("accuracy", "per_task")}
        result = {"spec": str(file), "seed": seed, "test": test, "epoch": trial.best["step"]}
        return result | {"seconds": round(self.clock() - start, 1), "validation": curve}

    def epoch(self, repeats: int) -> dict[str, Any]:
        """Training alone, turn and turn about."""
        trial, division = self.trial(PAPER)
        epochs = self.plain(division).epoch, trial.trainers[0].step
        times = [[self.seconds(epoch) for epoch in epochs] for _ in range(repeats)]
        plain, ours = (median(column) for column in zip(*times, strict=True))
        return {"plain": plain, "sweepd": ours, "ratio": plain / ours, "each": times}

    def time_to(self, target: float, side: str, patience: float) -> dict[str, Any]:
        """Until the mean validation accuracy, taken after each epoch, first reaches `target`."""
        start, curve = self.clock(), []
        for accuracy in self.plain_curve() if side == "plain" else self.curve(TUNED):
            curve.append((round(self.clock() - start, 1), round(accuracy, 4)))
            if accuracy >= target:
                return {"side": side, "seconds": curve[-1][0], "curve": curve}
            if curve[-1][0] > patience:
                break
        return {"side": side, "seconds": None, "curve": curve}

    def curve(self, file: Path, seed: int = 0) -> Iterator[float]:
        trial, _ = self.trial(file, seed)
        while not trial.done:
            yield trial.step()["val_accuracy"]

    def plain_curve(self, seed: int = 0) -> Iterator[float]:
        trial, division = self.trial(PAPER, seed)
        plain, part = self.plain(division, seed), division.problem.parts[0]
        assert part.scored is not None
        images = division.problem.inputs[part.scored.index]
        for _ in range(trial.params.steps()):
            plain.epoch()
            right = plain.predict(images) == part.scored.y
            yield fmean(right[part.scored.task == i].mean() for i in range(len(part.tasks)))


@cache
def bench_on(device: str, threads: int) -> Bench:
    torch.set_num_threads(threads)
    settings = Settings()
    home = settings.paths
    context = Context(device=device, disk_cache=home.cache, weights_folder=settings.weights)
    return Bench(DatasetStore(home.datasets), context)


def short_trial(device: str, side: str, epochs: int, seed: int) -> float:
    bench = bench_on(device, 1)
    curve = bench.plain_curve(seed) if side == "plain" else bench.curve(PAPER, seed)
    return max(islice(curve, epochs))


def many(device: str, trials: int, epochs: int) -> dict[str, Any]:
    """As many workers as the service puts on one GPU, against one plain trial at a time."""
    result: dict[str, Any] = {}
    for side, workers in ("plain", 1), ("sweepd", round(1 / catalog.find("epi-conmtl").gpu_share)):
        with multiprocessing.get_context("spawn").Pool(workers) as pool:
            pool.map(partial(short_trial, device, side, 1), range(workers), 1)  # to load and warm
            start = time.perf_counter()
            scores = pool.map(partial(short_trial, device, side, epochs), range(trials), 1)
            result[side] = {"seconds": time.perf_counter() - start, "accuracy": fmean(scores)}
    return result | {"ratio": result["plain"]["seconds"] / result["sweepd"]["seconds"]}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    commands = parser.add_subparsers(dest="command", required=True)
    accuracy = commands.add_parser("accuracy")
    accuracy.add_argument("specs", type=Path, nargs="+")
    accuracy.add_argument("--seeds", type=int, default=1)
    commands.add_parser("epoch").add_argument("--repeats", type=int, default=3)
    time_to = commands.add_parser("time-to")
    time_to.add_argument("target", type=float)
    time_to.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    time_to.add_argument("--patience", type=float, default=math.inf, help="seconds for each side")
    shared = commands.add_parser("many")
    shared.add_argument("--trials", type=int, default=16)
    shared.add_argument("--epochs", type=int, default=5)
    given = parser.parse_args()

    bench = bench_on(given.device, given.threads)
    if given.command == "accuracy":
        results = (bench.accuracy(f, seed) for f in given.specs for seed in range(given.seeds))
    elif given.command == "epoch":
        results = [bench.epoch(given.repeats)]
    elif given.command == "many":
        results = [many(given.device, given.trials, given.epochs)]
    else:
        results = (bench.time_to(given.target, side, given.patience) for side in given.sides)
    for result in results:
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
