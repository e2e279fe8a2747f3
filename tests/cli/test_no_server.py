"""Commands on a home where no server runs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from sweepd import Client
from tests.support.server import Server, until


@pytest.fixture
def launch(own_home):
    """Starts `sweepd` as a process of its own."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "sweepd", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, env=Server(own_home).env, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait(60)


def test_stored_things_are_reached_without_ray(alone, own_home):
    assert "trainer" in json.loads(alone.ok("schema"))["properties"]
    assert not own_home.exists()
    Path("a.csv").write_text("x,label\n1.5,a\n2.5,b\n")
    alone.ok("datasets", "add", "mine", "a.csv")
    assert alone.json("datasets", "show", "mine")["rows"] == 2
    assert alone("best", "last").code == 3
    assert not (own_home / "dispatcher.log").exists()


def test_a_stopped_run_leaves_no_process_and_another_takes_over(launch, own_home, alone):
    first = launch("run", "--trainer", "probe", "--param", "sleep=0.1", "--trials", 10_000)
    until(lambda: (own_home / "address").exists() or first.poll() is not None)
    client = Client()
    long = until(client.experiments)[0]
    until(lambda: client.experiment(long).progress.done)
    held = client.pause(client.submit({"trainer": "probe", "params": {"sleep": 0.1}}))
    second = launch("wait", held.id, "--json")
    assert held.id in second.stderr.readline()

    children = psutil.Process(first.pid).children(recursive=True)
    assert children
    os.kill(first.pid, signal.SIGHUP)
    os.kill(first.pid, signal.SIGINT)
    assert first.wait(60) in (129, 130)
    assert f"sweepd resume {long.id} --wait" in first.stderr.read()
    assert not [c for c in psutil.wait_procs(children, 5)[1] if c.status() != "zombie"]

    until(lambda: (own_home / "address").exists() or second.poll() is not None)
    client.resume(held)
    assert json.loads(second.communicate(timeout=120)[0])["experiment"] == held.id
    assert not (own_home / "address").exists()
    assert alone.json("status", long.id)["state"] == "paused"
    assert alone.json("best", held.id)["final"]


def test_a_command_builds_only_the_models_that_it_reads():
    script = """
import contextlib, sys
from sweepd.cli import main
sys.argv = ["sweepd", "--version"]
with contextlib.suppress(SystemExit):
    main()
from sweepd.views import Checkup
assert not Checkup.__pydantic_complete__
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_trials_run_in_the_servers_own_python_under_uv(own_home, tmp_path):
    """Ray knows `uv run` by an ancestor's command line, which here is a shell's."""
    command = f"{sys.executable} -m sweepd run --trainer probe --trials 1 || exit 1\n"
    (tmp_path / "run").write_text(command)
    env = Server(own_home).env
    subprocess.run(["uv", "run"], executable="bash", cwd=tmp_path, env=env, check=True, timeout=120)
