"""Homes that earlier releases stored. Opening a copy is also how a backup is restored."""

import json
import shutil
from pathlib import Path

import pytest

from tests.fixtures.make_home import answers
from tests.support.server import Server

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", ["home-format-1", "home-format-2"])
def test_a_stored_home_opens_whole_and_can_be_extended(name, tmp_path):
    home = shutil.copytree(FIXTURES / name, tmp_path / "home")
    expected = json.loads((home / "expected.json").read_text())
    with Server(home, SWEEPD_CPUS="1") as server:
        listed = server.get("/experiments")["items"]
        assert {experiment["trainer"] for experiment in listed} == {"mtuda-rls", "epi-conmtl"}
        assert {e["id"]: answers(server, e["id"]) for e in listed} == expected
        for key, before in expected.items():
            server.post(f"/experiments/{key}/extend", {"trials": 2})
            assert server.wait(key)["progress"]["trials"] == {"completed": 5}
            after = answers(server, key)
            assert after["trials"][:3] == before["trials"]
            first, _ = server.get(f"/experiments/{key}/results")["items"]
            assert {name: first[name] for name in before["best"]} == before["best"]
            assert first["test"]["per_task"] == before["tests"][0]
