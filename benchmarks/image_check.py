"""The Compose file's services, each in its own container of a built image, on loopback."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil

from sweepd import Client
from tests.deployment.stack import SERVICES
from tests.support.network import beyond_loopback
from tests.support.postgres import Postgres, free_port
from tests.support.server import until

DIGITS = {"dataset": "mini-digits", "source": "plain", "target": "noisy", "train_size": 100}
SPECS = (
    {"trainer": "mtuda-rls", "data": DIGITS},
    {"trainer": "boosting", "data": {"dataset": "two-gaussians"}},
    {"trainer": "epi-conmtl", "data": {"dataset": "mini-digits"}, "params": {"epochs": 1}},
)


@contextmanager
def service(image, name, replacements, env, folder):
    """A function that gives its processes, and fails if it has ended."""
    command, output = " ".join(SERVICES[name]["command"]), folder / f"{name}.out"
    for old, new in replacements.items():
        command = command.replace(old, new)
    container = subprocess.check_output(["buildah", "from", "--pull-never", image], text=True)
    variables = [f"--env={k}={env[k]}" for k in (*SERVICES[name]["environment"], "SWEEPD_PORT")]
    start = ["buildah", "run", "--isolation", "chroot", *variables, container.strip(), "--"]
    with output.open("w") as log:
        process = psutil.Popen([*start, *command.split()], stdout=log, stderr=log)

    def processes():
        assert process.poll() is None, output.read_text()
        return process.children(recursive=True)

    try:
        yield processes
    finally:
        started = process.children(recursive=True) if process.poll() is None else []
        for child in reversed(started):
            with suppress(psutil.Error):
                child.kill()
        process.wait(60)
        subprocess.run(["buildah", "rm", container.strip()], check=True, capture_output=True)


def run_services(image, folder):
    head, port = free_port(), free_port()
    replacements = {
        "--host head": f"--host 127.0.0.1 --port {head} --dashboard-port 0",
        "head:6379": f"127.0.0.1:{head}",
        "${WORKER_CPUS:-4}": "2",
    }
    with Postgres() as postgres, ExitStack() as stack:
        env = {name: secrets.token_hex(32) for name in ("RAY_AUTH_TOKEN", "SWEEPD_TOKEN")}
        env |= {"SWEEPD_HOST": "127.0.0.1", "SWEEPD_PORT": port}
        env |= {"SWEEPD_RAY_ADDRESS": f"127.0.0.1:{head}"}
        env |= {"SWEEPD_DATABASE_URL": postgres.new_database()}

        def start(name):
            return stack.enter_context(service(image, name, replacements, env, folder))

        running = [start("head"), start("cpu-worker")]
        until(lambda: all(p() is not None for p in running) and joined(folder), 600, "the nodes")
        running.append(start("api"))
        url = f"http://127.0.0.1:{port}"
        until(lambda: running[-1]() and healthy(url), 600, "the API")
        client = Client(url, env["SWEEPD_TOKEN"])
        for spec in SPECS:
            budget = {"budget": {"trials": 1}, "confirm": {"seeds": 0}}
            ended = client.wait(client.submit(spec | budget), 900)
            assert ended.state == "completed", ended.reason
            assert client.best(ended).test.accuracy > 0.2
        headers = {"Authorization": f"Bearer {env['SWEEPD_TOKEN']}"}
        httpx.get(f"{url}/ray/api/v0/nodes", headers=headers, timeout=60).raise_for_status()
        every = [process for processes in running for process in processes()]
        assert beyond_loopback(every) == []
        assert {p.uids().real for p in every if p.name() == "raylet"} == {10001}
    return f"the head, a worker and the API ran {len(SPECS)} experiments as user 10001"


def joined(folder):
    return "is in the Ray cluster" in (folder / "cpu-worker.out").read_text()


def healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/api/v1/health").is_success
