"""`sweepd node`: the Ray nodes of a cluster, started so that they call nobody else."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from sweepd.cli.options import refuse_beside
from sweepd.errors import Invalid, Unavailable

app = Typer(help="Start the Ray nodes of a cluster.", no_args_is_help=True)

Cpus = Annotated[int | None, Option(min=0, help="Cores for trials; all.")]
Gpus = Annotated[int | None, Option(min=0, help="GPUs for trials; all.")]
Folder = Annotated[
    Path | None,
    Option(help="A short path for Ray's logs and sockets, and a file `ready`; a temporary one."),
]


@app.command()
def head(
    host: Annotated[str, Option(help="This machine, as other nodes reach it.")] = "127.0.0.1",
    port: Annotated[int, Option(help="The port that nodes and the server join.")] = 6379,
    cpus: Cpus = None,
    gpus: Gpus = None,
    dashboard: Annotated[bool, Option(help="Whether to serve Ray's dashboard.")] = True,
    dashboard_port: Annotated[int | None, Option(help="Its port; 8265.")] = None,
    folder: Folder = None,
) -> None:
    """Run the head of a new cluster, until Ctrl-C."""
    from sweepd.ray_backend.nodes import locate

    if (ip := locate(f"{host}:{port}")[0]) == "0.0.0.0":
        raise Invalid("--host takes this machine's name or address, as other nodes reach it")
    options = {"num_cpus": cpus, "num_gpus": gpus, "include_dashboard": dashboard}
    if not dashboard:
        refuse_beside("with --no-dashboard", dashboard_port=dashboard_port)
    options["dashboard_port"] = (8265 if dashboard_port is None else dashboard_port) * dashboard
    with _workplace(folder) as place:
        raise Unavailable(_serve(ip, place, gcs_server_port=port, dashboard_host=ip, **options))


@app.command()
def join(
    address: Annotated[str, Argument(help="HOST:PORT of the head.")],
    cpus: Cpus = None,
    gpus: Gpus = None,
    one_gpu: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Take one GPU that no other node with this folder has."),
    ] = None,
    folder: Folder = None,
) -> None:
    """Run a worker node, until Ctrl-C. It waits for the head, and joins again if that restarts."""
    if one_gpu:
        refuse_beside("with --one-gpu", gpus=gpus)
    environment = dict(os.environ)
    with _claim_gpu(one_gpu) if one_gpu else nullcontext(), _workplace(folder) as place:
        options = {"num_cpus": cpus, "num_gpus": 1 if one_gpu else gpus}
        cause = _serve(_wait_for(address), place, head=address, **options)
    print(f"{cause}; joining again", flush=True)
    # Ray remembers its cluster for the life of a process.
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


@app.command()
def wrap(command: Annotated[list[str], Argument(help="Write it after `--`.")]) -> None:
    """Run another tool's `ray start`, such as KubeRay's, so that it too calls nobody else."""
    from sweepd.ray_backend.nodes import raise_open_file_limit, token_environment
    from sweepd.ray_backend.start import quiet_environment
    from sweepd.scheduler.processes import socket_folder

    quiet = token_environment() | quiet_environment(socket_folder(), loopback=False)
    raise_open_file_limit()
    os.execvpe(command[0], command, os.environ | quiet)


def _claim_gpu(locks: Path) -> AbstractContextManager[object]:
    """Compose gives every replica of a service the same devices, so they share them out."""
    from filelock import FileLock, Timeout

    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = os.environ.get("CUDA_VISIBLE_DEVICES") or subprocess.check_output(query, text=True)
    for gpu in (gpus := listed.replace(",", " ").split()):
        with suppress(Timeout):
            lock = FileLock(locks / f"{gpu}.lock", timeout=0).acquire()
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu
            return lock
    raise Unavailable(f"other nodes have all {len(gpus)} GPUs of this machine; run fewer workers")


def _wait_for(address: str) -> str:
    from sweepd.ray_backend.nodes import route_to

    told = ""
    while True:
        try:
            return route_to(address)
        except Unavailable as error:
            if told != (told := str(error)):
                print(f"{told}; waiting", flush=True)
            time.sleep(1)


def _serve(ip: str, folder: Path, **options: Any) -> str:
    """Returns why the node ended."""
    from sweepd.ray_backend import nodes
    from sweepd.ray_backend.start import start_quiet_node

    node = start_quiet_node(ip, folder, folder, **options)
    try:
        (folder / "ready").touch()
        print(f"This node is in the Ray cluster at {node.gcs_address}.", flush=True)
        return nodes.wait_until_lost(node)
    finally:
        (folder / "ready").unlink(missing_ok=True)
        nodes.leave(node)


@contextmanager
def _workplace(given: Path | None) -> Iterator[Path]:
    """Leaving it ends the processes that were started inside."""
    import psutil

    from sweepd.scheduler.processes import socket_folder

    folder = given.absolute() if given else socket_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "ready").unlink(missing_ok=True)
    try:
        yield folder
    finally:
        children = psutil.Process().children(recursive=True)
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        psutil.wait_procs(children, 3)
        if not given:
            shutil.rmtree(folder, ignore_errors=True)
