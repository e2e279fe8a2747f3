"""A private PostgreSQL server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __enter__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := found[-1] if found else shutil.which("initdb")):
            pytest.skip("needs PostgreSQL's initdb")
        self.programs, self.port = Path(initdb).parent, free_port()
        self.password = secrets.token_hex(8)
        # PostgreSQL refuses to run as root, and only root can enter root's pytest folders.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.password)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--no-locale", "--no-sync"]
        self.run("initdb", "data", "--username=sweepd", "--encoding=UTF8", *options)
        self.start()
        return self

    def __exit__(self, *_):
        self.run("pg_ctl", "--pgdata=data", "--mode=immediate", "stop", check=False)
        shutil.rmtree(self.folder)

    def run(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, user=self.user, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self.run("pg_ctl", "--pgdata=data", "--log=log", f"--options={options}", "start")

    def stop(self, mode="fast"):
        self.run("pg_ctl", "--pgdata=data", f"--mode={mode}", "stop")

    def url(self, database):
        return f"postgresql://sweepd:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Its URL."""
        name = f"test_{secrets.token_hex(4)}"
        self.run("createdb", f"--maintenance-db={self.url('postgres')}", name)
        return self.url(name)
