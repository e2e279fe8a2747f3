"""Target accuracy with no target label, beside what a user would do instead.

    python -m benchmarks.label_free [FAMILY ...] [--methods auto,mtuda-rls] [--keep DIR]

Each pair is uploaded as a file and searched by the service's own scheduler, with no Ray. With
`--keep`, each result is stored there and is not computed again.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean

from benchmarks.label_free.families import DESIGN, FAMILIES, HELD_OUT, TABLES
from benchmarks.label_free.methods import METHODS

GROUPS = {"design": DESIGN, "held-out": HELD_OUT, "tables": TABLES}
REFERENCE = "logistic"


def measure(family, methods, keep, every):
    """For each method, each pair's accuracy in percent and CPU seconds."""
    found = {method: {} for method in methods}
    files = {method: keep and keep / f"{family}.{method}.json" for method in methods}
    for method, file in files.items():
        if file and file.exists():
            found[method] = json.loads(file.read_text())
    pairs = list(FAMILIES[family]())
    # An odd step, since pairs come two by two, one each way.
    pairs = pairs[:: every | 1] if len(pairs) > 20 else pairs
    for method, results in found.items():
        for pair in pairs:
            if pair.name not in results:
                start = time.process_time()
                results[pair.name] = 100 * METHODS[method](pair), time.process_time() - start
        if files[method]:
            files[method].write_text(json.dumps(results, indent=1))
    return {method: [found[method][pair.name] for pair in pairs] for method in methods}


def cell(results, reference):
    """The mean, and the worst pair's difference from the reference."""
    worst = min(ours - theirs for (ours, _), (theirs, _) in zip(results, reference, strict=True))
    mean = f"{fmean(accuracy for accuracy, _ in results):.1f}"
    return mean if results is reference else f"{mean} ({worst:+.0f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join([*GROUPS, *FAMILIES])}")
    parser.add_argument("--methods", default=",".join(METHODS), help="of %(default)s")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--every", type=int, default=1, help="thins families of over 20 pairs")
    args = parser.parse_args()
    methods = list(dict.fromkeys([REFERENCE, *args.methods.split(",")]))
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    print("| Family | Pairs |", " | ".join(methods), f"| CPU s a pair, {methods[-1]} |")
    print("|---" * (len(methods) + 3) + "|")
    for name in args.families or FAMILIES:
        for family in GROUPS.get(name, [name]):
            found = measure(family, methods, args.keep, args.every)
            cells = " | ".join(cell(results, found[REFERENCE]) for results in found.values())
            seconds = fmean(seconds for _, seconds in found[methods[-1]])
            print(f"| {family} | {len(found[REFERENCE])} | {cells} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
