"""A real `sweepd serve` in its own process, and requests to it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil

PLUGIN = Path(__file__).with_name("plugin")
ENDED = ("completed", "cancelled", "failed")


def until(condition, seconds=120, what="a condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, home, **env):
        self.home = Path(home)
        self.output = self.home.with_name(f"{self.home.name}.out")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SWEEPD_", "OMP_"))}
        self.env = inherited | {
            "SWEEPD_HOME": str(home),
            "SWEEPD_CPUS": "2",
            "SWEEPD_GPUS": "0",
            "SWEEPD_DASHBOARD": "false",
            "PYTHONPATH": str(PLUGIN),
            **env,
        }
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        address = self.home / "address"
        address.unlink(missing_ok=True)
        with self.output.open("w") as output:
            command = [sys.executable, "-m", "sweepd", "serve", "--port", "0"]
            self.process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)
        until(lambda: address.exists() or self.process.poll() is not None, what="the server")
        assert self.process.poll() is None, self.output.read_text()
        self.url = address.read_text()
        self.token = self.env.get("SWEEPD_TOKEN") or (self.home / "token").read_text()
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120)
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(60)

    def processes(self, named=""):
        """Those that the server started, whose command line holds `named`."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            try:
                found += [process] if named in " ".join(process.cmdline()) else []
            except psutil.Error:
                continue
        return found

    def cli(self, *arguments, **options):
        """Run the `sweepd` command against this server."""
        command = [sys.executable, "-m", "sweepd", *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    def get(self, path, **params):
        response = self.http.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, body=None):
        response = self.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def upload(self, name, files, **fields):
        """`files` maps each field, such as `source` or `mnist:train`, to a path."""
        parts = [(field, (Path(p).name, Path(p).read_bytes())) for field, p in files.items()]
        response = self.http.post("/datasets", data={"name": name, **fields}, files=parts)
        assert response.status_code == 201, response.text
        return response.json()

    def submit(self, **spec):
        return self.post("/experiments", {"trainer": "probe", **spec})["id"]

    def experiment(self, key):
        return self.get(f"/experiments/{key}")

    def wait(self, key, seconds=240):
        until(lambda: self.experiment(key)["state"] in ENDED, seconds, f"experiment {key}")
        return self.experiment(key)

    def run(self, **spec):
        """The id of an experiment that has completed."""
        ended = self.wait(self.submit(**spec))
        assert ended["state"] == "completed", ended["reason"]
        return ended["id"]

    def trials(self, key, **params):
        return self.get(f"/experiments/{key}/trials", **params)["items"]

    def best(self, key):
        return self.get(f"/experiments/{key}/best")

    def done(self, key):
        return self.experiment(key)["progress"]["done"]
