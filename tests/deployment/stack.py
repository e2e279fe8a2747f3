"""The Compose file's services as plain processes on loopback, started by its own commands."""

import ast
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from sweepd.scheduler.processes import socket_folder
from tests.support.postgres import free_port
from tests.support.server import PLUGIN, Server, until

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = YAML(typ="safe").load(DOCKER / "compose.yaml")["services"]
HOOKS = Path(__file__).with_name("hooks")


def localized(command, replacements):
    programs = {"sweepd": [sys.executable, "-m", "sweepd"], "python": [sys.executable]}
    words = command[1:]
    for old, new in replacements.items():
        words = [word.replace(old, str(new)) for word in words]
    return [*programs.get(command[0], command[:1]), *words]


def healthy(service, replacements):
    command = localized(SERVICES[service]["healthcheck"]["test"][1:], replacements)
    return subprocess.run(command, capture_output=True).returncode == 0


class Node:
    def __init__(self, stack, name, service, *flags, **env):
        self.service, self.folder = service, socket_folder()
        self.output = stack.folder / f"{name}.out"
        self.replacements = {
            "head:6379": stack.address,
            "/tmp/node": self.folder,
            "/home/sweepd/.cache": stack.folder,
            "${WORKER_CPUS:-4}": 2,
        }
        command = " ".join(SERVICES[service]["command"]).replace("--host head", "--host 127.0.0.1")
        self.command = [*localized(command.split(), self.replacements), *flags]
        self.env = os.environ | stack.env | {"PROBE_NODE": name, "PROBE_FOLDER": str(stack.folder)}
        self.env["PYTHONPATH"] = os.pathsep.join([str(PLUGIN), str(HOOKS)])
        self.env |= env
        self.start()

    def start(self):
        with self.output.open("a") as output:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdout=output, stderr=output
            )

    def wait(self):
        def up():
            assert self.process.poll() is None, self.output.read_text()
            return (self.folder / "ready").exists()

        until(up, what=f"the {self.service}")
        assert healthy(self.service, self.replacements)
        return self

    def processes(self):
        if self.process.poll() is not None:
            return []
        own = psutil.Process(self.process.pid)
        return [own, *own.children(recursive=True)]

    def crash(self):
        for process in self.processes():
            if process.is_running():
                process.send_signal(signal.SIGKILL)
        self.process.wait()
        (self.folder / "ready").unlink()

    def stop(self):
        self.process.terminate()
        self.process.wait(60)
        shutil.rmtree(self.folder)


class Stack:
    """Starts with a head and no workers."""

    def __init__(self, folder, database_url, env):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex(32)
        self.address = f"127.0.0.1:{self.port}"
        self.env = env | {
            "RAY_AUTH_TOKEN": self.token,
            "RAY_health_check_period_ms": "500",
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
            "RAY_enable_worker_prestart": "0",
        }
        self.nodes = {}
        settings = {
            "RAY_AUTH_TOKEN": self.token,
            "SWEEPD_HOST": "127.0.0.1",
            "SWEEPD_RAY_ADDRESS": self.address,
            "SWEEPD_TOKEN": secrets.token_hex(32),
            "SWEEPD_DATABASE_URL": database_url,
        }
        api = SERVICES["api"]
        assert api["command"] == ["sweepd", "serve"] and set(api["environment"]) == set(settings)
        self.server = Server(folder / "home", **self.env | settings, SWEEPD_AUTOSCALING="true")

    def start(self):
        flags = ["--port", str(self.port), "--dashboard-port", "0"]
        self.nodes["head"] = Node(self, "head", "head", *flags)
        self.nodes["head"].wait()
        self.server.start()

    def add(self, name, service, *flags, gpus="work"):
        """A worker on a machine with two GPUs, which are only declared."""
        env = {"CUDA_VISIBLE_DEVICES": "0,1", "PROBE_GPUS": gpus}
        self.nodes[name] = Node(self, name, service, *flags, **env)
        self.nodes[name].wait()

    def wait_for_workers(self, count):
        until(lambda: len(self.server.get("/status")["cluster"]["nodes"]) == count, what="nodes")

    def demand(self):
        """What the autoscaler says that it has been asked for."""
        command = [Path(sys.executable).with_name("ray"), "status", "--address", self.address]
        env = os.environ | self.env | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        shown = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
        print(shown)
        asked = re.findall(r"({.*}): (\d+) from request_resources", shown)
        return [ast.literal_eval(bundle) for bundle, count in asked for _ in range(int(count))]

    def stop(self):
        self.server.stop()
        for node in reversed(self.nodes.values()):
            node.stop()
