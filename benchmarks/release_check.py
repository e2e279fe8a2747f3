"""Install what is committed, as a user would, and run `sweepd demo` with it.

    python -m benchmarks.release_check

A wheel and a git URL each go into a new environment outside the checkout, of about 6 GB. The demo
runs from a folder that has its own `trainers` package.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
THEIRS = ("trainers", "service", "search_spaces")
"""Packages in the user's folder, named like the checkout's. Importing one is an error."""


def run(*command: object, cwd: Path, **env: str) -> str:
    ours = ("SWEEPD_", "PYTHONPATH", "VIRTUAL_ENV")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean | env, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return done.stdout


def check(name: str, requirement: object) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        programs = folder / "venv" / "bin"
        run(sys.executable, "-m", "venv", "venv", cwd=folder)
        run(programs / "pip", "install", "--no-compile", requirement, cwd=folder)
        run(programs / "pip", "check", cwd=folder)
        work = folder / "project"
        for package in THEIRS:
            (work / package).mkdir(parents=True)
            (work / package / "__init__.py").write_text("raise SystemExit('not for sweepd')")
        # With the folder on the import path, as `python -m` and many editors put it.
        env = {"SWEEPD_HOME": str(folder / "home"), "PYTHONPATH": str(work)}
        shown = run(programs / "sweepd", "demo", cwd=work, **env)
        if not all(trainer in shown for trainer in ("mtuda-rls", "epi-conmtl")):
            sys.exit(f"the demo did not report both methods:\n{shown}")
        print(f"{name}: installed, and the demo ran", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run("git", "clone", CHECKOUT, "clone", cwd=folder)
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone", cwd=folder)
        (wheel,) = folder.glob("*.whl")
        check(f"{wheel.name} ({wheel.stat().st_size // 1024} KiB)", wheel)
        check("git URL", f"git+{(folder / 'clone').as_uri()}")


if __name__ == "__main__":
    main()
