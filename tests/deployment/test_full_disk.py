"""A server whose home and temporary folder share a small disk."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from sweepd.config.home import Home
from sweepd.errors import DiskFull
from sweepd.store import experiments, tables
from sweepd.store.full_disk import spare_room
from tests.support.server import Server, until
from tests.support.simulation import Simulation
from tests.support.watching import diary

GAUSSIANS = {"dataset": "two-gaussians", "source": "source", "target": "target"}


@contextmanager
def small_disk():
    # Ray's sockets need a short path.
    temporary = Path(tempfile.mkdtemp(dir="/tmp"))
    try:
        mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", temporary]
        if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("needs the right to mount a small tmpfs")
        try:
            yield temporary
        finally:
            subprocess.run(["umount", "--lazy", temporary], check=True)
    finally:
        temporary.rmdir()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    with small_disk() as disk:
        (disk / "home").mkdir()
        (home := tmp_path_factory.mktemp("cramped") / "home").symlink_to(disk / "home")
        with Server(home, TMPDIR=str(disk)) as server:
            server.disk = disk
            yield server


@contextmanager
def full(disk):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:

        def fill():
            with suppress(OSError):
                while file.write(bytes(2**16)):
                    pass

        try:
            fill()
            yield fill
        finally:
            filler.unlink()


def test_a_full_disk_pauses_work_with_the_reason_and_loses_nothing(cramped, tmp_path):
    server, path = cramped, tmp_path / "diary"
    real = {"trainer": "mtuda-rls", "data": GAUSSIANS, "selection": "oracle", "keep_models": 100}
    earlier = server.run(**real, budget={"trials": 2})
    best = server.best(earlier)
    params = {"sleep": 0.1, "epochs": 2, "diary": str(path)}
    key = server.submit(params=params, stopping={"rule": "none"}, budget={"trials": 40})
    models = server.submit(**real, search={"parallel": 1}, budget={"trials": 60})
    until(lambda: server.done(key) and server.done(models))
    with full(server.disk) as fill:
        assert "the disk is full" in until(lambda: server.get("/status")["trouble"], 60)
        assert "the disk is full" in server.experiment(key)["reason"]
        assert server.http.get("/health").status_code == 503
        assert server.best(earlier) == best
        rows = tmp_path / "rows.npz"
        np.savez(rows, X=np.random.default_rng(0).random((2000, 20)), y=np.arange(2000) % 2)
        upload = {"data": {"name": "late"}, "files": {"source": ("rows.npz", rows.read_bytes())}}
        fill()
        refused = server.http.post("/datasets", **upload)
        assert refused.status_code == 507 and "disk is full" in refused.json()["detail"]
    assert server.wait(key)["progress"]["trials"] == {"completed": 40}
    assert server.wait(models)["progress"]["trials"] == {"completed": 60}
    assert set(Counter((entry["x"], entry["step"]) for entry in diary(path)).values()) == {1}
    for number in range(40):
        log = server.http.get(f"/experiments/{key}/trials/{number}/log").text
        assert log.count("probing step") == 2
    stored = {file.name for file in (server.home / "experiments" / models).glob("*.model.zip")}
    assert stored == {f"{number}.model.zip" for number in range(60)}
    assert server.http.post("/datasets", **upload).status_code == 201


def test_a_submission_that_cannot_be_stored_is_refused_and_leaves_nothing(cramped):
    server, accepted = cramped, []
    before = server.get("/experiments", limit=0)["total"]
    ended = server.run(trainer="probe", budget={"trials": 1})

    def refused():
        fill()
        spec = {"trainer": "probe", "budget": {"trials": 1}, "resources": {"cpu": 2}}
        reply = server.http.post("/experiments", json=spec)
        accepted.extend([reply.json()["id"]] if reply.is_success else [])
        return reply.is_error and reply

    # SQLite's write-ahead log may have room left inside it, which the first ones use up.
    with full(server.disk) as fill:
        reply = until(refused, 120, "a refusal")
        assert reply.status_code == 507 and "disk is full" in reply.json()["detail"]
        fill()
        assert server.http.delete(f"/experiments/{ended}").status_code == 204
    assert server.get("/experiments", limit=0)["total"] == before + len(accepted)
    assert all(server.wait(key)["state"] == "completed" for key in accepted)


def stored(local):
    with local.database.read() as connection:
        return [experiment.id for experiment in experiments.find(connection)]


def test_experiments_are_cancelled_and_deleted_with_no_byte_free():
    with small_disk() as disk:
        with spare_room(Home(disk)):  # as a server starts
            local = Simulation(disk)
        kept, talkative = (local.run(trainer="probe", budget={"trials": n}) for n in (1, 100))
        waiting = local.submit(trainer="probe")
        with local.database.write() as connection:  # far more than the home keeps in reserve
            connection.execute(tables.trials.update().values(log="x" * 100_000))
        local.database.close()  # which empties the write-ahead log
        assert len(stored(local)) == 3
        with full(disk) as fill:
            with pytest.raises(DiskFull):
                local.lifecycle.pause(waiting, "owner")
            local.lifecycle.cancel(waiting, "owner")
            for key in (talkative, waiting):
                fill()
                local.lifecycle.delete(key)
        assert stored(local) == [kept] and local.best(kept).final
        assert not local.files(talkative).folder.exists()


def test_a_command_deletes_on_a_full_disk_with_no_server():
    with small_disk() as disk:
        with spare_room(Home(disk)):
            local = Simulation(disk)
        key = local.run(trainer="logistic", data=GAUSSIANS, budget={"trials": 1})
        local.database.close()
        with full(disk):
            command = [sys.executable, "-m", "sweepd", "delete", key]
            subprocess.run(command, env=Server(disk).env, check=True)
        assert not stored(local) and not local.files(key).folder.exists()
