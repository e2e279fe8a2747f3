"""Install what is committed, as users would, and run it.

    python -m benchmarks.release_check [STEP...] [--base-image NAME] [-- BUILDAH_FLAGS]

wheel, git  Each goes into a new environment outside the checkout, of about 6 GB, and runs
            `sweepd demo` from a folder that has its own `trainers` package.
lowest      Runs the tests with every dependency at its declared lower bound.
image       Builds the Dockerfile with buildah, which needs no engine, and runs the Compose file's
            services from the image. They share the machine's network, and stay on loopback.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
STEPS = ("wheel", "git", "lowest", "image")
THEIRS = ("trainers", "service", "search_spaces")
"""Packages in the user's folder, named like the checkout's. Importing one is an error."""


def run(*command: object, cwd: Path, **env: str) -> str:
    ours = ("SWEEPD_", "PYTHONPATH", "VIRTUAL_ENV")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=clean | env, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-6000:]}\n{done.stderr[-3000:]}")
    return done.stdout


def install(folder: Path, *requirements: object) -> Path:
    """The programs of a new environment."""
    programs = folder / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(programs / "pip", "install", "--no-compile", *requirements, cwd=folder)
    run(programs / "pip", "check", cwd=folder)
    return programs


def demo(folder: Path, requirement: object) -> str:
    programs, work = install(folder, requirement), folder / "project"
    for package in THEIRS:
        (work / package).mkdir(parents=True)
        (work / package / "__init__.py").write_text("raise SystemExit('not for sweepd')")
    # With the folder on the import path, as `python -m` and many editors put it.
    env = {"SWEEPD_HOME": str(folder / "home"), "PYTHONPATH": str(work)}
    shown = run(programs / "sweepd", "demo", cwd=work, **env)
    if not all(trainer in shown for trainer in ("mtuda-rls", "epi-conmtl")):
        sys.exit(f"the demo did not report both methods:\n{shown}")
    return "installed, and the demo ran"


def wheel(folder: Path, clone: Path, _: argparse.Namespace) -> str:
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", clone, cwd=folder)
    (built,) = folder.glob("*.whl")
    return f"{built.stat().st_size // 1024} KiB, {demo(folder, built)}"


def git(folder: Path, clone: Path, _: argparse.Namespace) -> str:
    return demo(folder, f"git+{clone.as_uri()}")


def lowest_pins(checkout: Path) -> list[str]:
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    declared = [*project["dependencies"], *project["optional-dependencies"]["postgres"]]
    return [requirement.split(",<")[0].replace(">=", "==") for requirement in declared]


def lowest(folder: Path, clone: Path, options: argparse.Namespace) -> str:
    ours = ("--editable", f"{clone}[dev]", "--editable", clone / "examples" / "plugin")
    programs = install(folder, *ours, *lowest_pins(clone))
    data = {name: os.environ[name] for name in ["SWEEPD_TEST_DATA"] if name in os.environ}
    shown = run(programs / "pytest", "-q", *shlex.split(options.pytest), cwd=clone, **data)
    return shown.strip().splitlines()[-1]


def image(folder: Path, clone: Path, options: argparse.Namespace) -> str:
    from benchmarks.image_check import run_services

    name = f"sweepd-check:{options.target}"
    flags = ["--file", "docker/Dockerfile", "--ignorefile", "docker/Dockerfile.dockerignore"]
    flags += ["--target", options.target, "--tag", name, "--isolation", "chroot"]
    flags += ["--build-arg", f"BASE_IMAGE={options.base_image}"] if options.base_image else []
    run("buildah", "bud", *flags, *options.buildah, ".", cwd=clone)
    try:
        return f"{options.target} built; {run_services(name, folder)}"
    finally:
        run("buildah", "rmi", name, cwd=folder)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("steps", nargs="*", default=STEPS, metavar="STEP")
    parser.add_argument("--base-image", help="in place of the Dockerfile's")
    parser.add_argument("--target", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--pytest", default="-n 2 --dist loadfile", help="arguments, for `lowest`")
    cut = [*sys.argv, "--"].index("--")
    options = parser.parse_args(sys.argv[1:cut], argparse.Namespace(buildah=sys.argv[cut + 1 :]))
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step {unknown.pop()}")
    for step in options.steps:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            run("git", "clone", CHECKOUT, "clone", cwd=folder)
            print(f"{step}: {globals()[step](folder, folder / 'clone', options)}", flush=True)


if __name__ == "__main__":
    main()
