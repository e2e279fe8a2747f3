"""Target accuracy of the defaults, of a label-free search, and of a search on the target's labels.

    python -m benchmarks.label_free [FAMILY ...] [--home DIR] [--trials 60] [--seed 0]

Each pair gets its own searches, by the service's sampler and trial loop, with no server. The data
sets are read from a sweepd home, under the names in `families`.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import fmean

from benchmarks.label_free.families import FAMILIES
from sweepd.config.home import Home
from sweepd.config.settings import Settings
from sweepd.data.splits import splits
from sweepd.data.store import DatasetStore
from sweepd.search.study import Outcome, Study
from sweepd_spaces import Range, catalog
from sweepd_spaces.space_check import build_space
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Context
from sweepd_trainers.trial import TrialRun

CACHE_BYTES = 2**31
GAMMAS = ("gamma_a", "gamma_i", "gamma_d", "gamma_m")
SPACES = {
    "default": None,
    "gammas": {name: Range(low=0.01, high=100, log=True) for name in GAMMAS},
    "wild": {name: Range(low=1e-4, high=1e4, log=True) for name in GAMMAS}
    | {"kernel_width": Range(low=0.05, high=20, log=True), "neighbors": Range(low=1, high=100)},
}


def search(args, dataset, spec, fixed, selection):
    """The defaults' accuracy, the chosen trial's, its number, and the search's CPU seconds."""
    declaration = catalog.find(args.trainer)
    plan = splits.plan(dataset, spec, "adaptation", selection)
    space = build_space(declaration.params, fixed, SPACES[args.space], data=plan.profile)
    defaults = declaration.params.resolve(space.defaults(), plan.profile)
    study = Study(space, "tpe", args.seed, first=[space.defaults()])
    context = Context(cache=Cache(CACHE_BYTES), disk_cache=args.home.cache)
    trials, start = [], time.process_time()
    while len(trials) < args.trials and (config := study.ask()) is not None:
        params = declaration.params.resolve(config, plan.profile)
        trial = TrialRun(
            declaration, params, plan.problem, selection, defaults=defaults, context=context
        )
        score = trial.objective.signed(trial.run())
        study.tell(Outcome(config, [score]))
        trials.append((score, trial.test_predictions(), config))
        if len(trials) == 1:  # frozen features and imports are no part of the search's cost
            start = time.process_time()
    seconds = time.process_time() - start
    best = max(range(len(trials)), key=lambda number: trials[number][0])
    first, chosen = (100 * plan.score(trials[number][1])["accuracy"] for number in (0, best))
    score, _, config = trials[best]
    found = {"accuracy": chosen, "trial": best, "score": score, "params": config}
    return first, found | {"seconds": seconds}


def summary(name, results, selections):
    defaults = fmean(result["defaults"] for result in results)
    line = f"{name}: {len(results)} pairs, defaults {defaults:.1f}"
    for selection in selections:
        found = [result[selection] for result in results]
        gains = [result[selection]["accuracy"] - result["defaults"] for result in results]
        line += (
            f"; {selection} {defaults + fmean(gains):.1f} ({fmean(gains):+.2f}, worst pair "
            f"{min(gains):+.1f}, defaults kept on {sum(f['trial'] == 0 for f in found)}, "
            f"{fmean(f['seconds'] for f in found):.1f} s a search)"
        )
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; left out, all")
    parser.add_argument("--home", type=lambda path: Home(Path(path)), default=Home(Settings().home))
    parser.add_argument("--trainer", default="mtuda-rls")
    parser.add_argument("--space", choices=SPACES, default="default")
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["label-free", "oracle"])
    args = parser.parse_args()
    selections = [args.only] if args.only else ["label-free", "oracle"]
    for name in args.families or FAMILIES:
        family, results = FAMILIES[name], []
        with tempfile.TemporaryDirectory() as scratch:
            for pair, dataset, spec in family.pairs(
                DatasetStore(args.home.datasets), Path(scratch)
            ):
                result = {"family": name, "pair": pair}
                for rule in selections:
                    result["defaults"], result[rule] = search(
                        args, dataset, spec, family.fixed, rule
                    )
                print(json.dumps(result), flush=True)
                results.append(result)
        print(summary(name, results, selections), flush=True)


if __name__ == "__main__":
    main()
