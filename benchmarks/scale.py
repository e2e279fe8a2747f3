"""Time, memory and accuracy of one mtUDA-RLS fit as the rows grow. Needs no Ray and no download.

    python -m benchmarks.scale                              # the standard sizes
    python -m benchmarks.scale 20000 20000:low-rank --trainer mtuda-svm

Each fit runs in a new process, on one thread, so that its peak memory is its own. A low-rank fit
is timed twice: the second is what a sweep's later trials cost.

The rows are scikit-learn's handwritten digits, redrawn at 16×16 under random distortions; the
target's come from other originals, slanted and noisier.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.ndimage import map_coordinates
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from sweepd_spaces import DataProfile, adaptation_cost, catalog
from sweepd_trainers.contract import Context, Shape, TrainingData, build

SIZES = ["20000", "20000:low-rank", "50000", "100000"]


def redraw(images, labels, count, slant, noise, rng):
    picked = rng.integers(len(images), size=count)
    grid = np.stack(np.meshgrid(*[np.linspace(-4, 4, 16)] * 2, indexing="ij")).reshape(2, -1)
    rows = []
    for part in np.array_split(picked, count // 2000 + 1):
        warps = np.array([[1, 0], [slant, 1]]) + rng.normal(0, 0.1, (len(part), 2, 2))
        places = warps @ grid + 3.5 + rng.normal(0, 0.4, (len(part), 2, 1))
        which = np.broadcast_to(part[:, None], places[:, 0].shape)
        drawn = map_coordinates(images / 16, [which, places[:, 0], places[:, 1]], order=1)
        rows.append((drawn + rng.normal(0, noise, drawn.shape)).astype(np.float32))
    return np.concatenate(rows), labels[picked]


def load(rows):
    digits, rng = load_digits(), np.random.default_rng(0)
    return [
        redraw(digits.images[:900], digits.target[:900], rows // 2, 0.0, 0.05, rng),
        redraw(digits.images[900:], digits.target[900:], rows // 2, 0.3, 0.15, rng),
    ]


def measure(size, trainer_name, device):
    rows, _, solver = size.partition(":")
    if solver == "low-rank":
        adaptation_cost.EXACT_ROWS = 0
    (x, y), (target, truth) = load(int(rows))
    classes, declaration = int(y.max()) + 1, catalog.find(trainer_name)
    profile = DataProfile(
        kind="features", shape=(x[0].size,), classes=classes, rows=len(x), target_rows=len(target)
    )
    params = declaration.params.resolve({"adapt": "always"}, profile)
    trainer = build(declaration, params, Shape(x.shape[1:], classes), Context(device=device))
    trainer.start(TrainingData(x, y, np.zeros_like(y), target))
    clock = time.process_time if device == "cpu" else time.perf_counter
    seconds = []
    with threadpool_limits(1):
        for _ in range(2 if "solver" in trainer.notes() else 1):
            started = clock()
            trainer.step()
            seconds.append(f"{clock() - started:.1f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    accuracy = (trainer.predict_target().argmax(axis=1) == truth).mean()
    return (
        f"| {len(x) + len(target):,} | {'low-rank' if 'solver' in trainer.notes() else 'exact'} "
        f"| {', then '.join(seconds)} | {peak / 1e9:.2f} | {params.memory(profile) / 1e9:.2f} "
        f"| {100 * accuracy:.2f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", default=SIZES, help="ROWS or ROWS:low-rank")
    parser.add_argument("--trainer", default="mtuda-rls")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    print("| Rows | Solver | Seconds | Peak GB | Estimated GB | Accuracy |\n" + "|---" * 6 + "|")
    for size in args.sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            row = pool.submit(measure, size, args.trainer, args.device).result()
        print(row, flush=True)


if __name__ == "__main__":
    main()
