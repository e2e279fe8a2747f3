import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from sweepd.config.home import Home
from sweepd.config.settings import Settings
from sweepd.server.access import owner_token
from tests.support.server import until

SPEC = {"trainer": "probe", "budget": {"trials": 1}}


def holder(server, name, access):
    secret = server.post("/tokens", {"name": name, "access": access})["token"]
    headers = {"Authorization": f"Bearer {secret}"}
    return httpx.Client(base_url=server.http.base_url, headers=headers), secret


def filled(server, path, key):
    return server.url + re.sub(r"{[\w:]+}", "0", path.replace("{id}", key))


def test_every_route_but_health_and_the_schema_needs_a_token(server):
    paths = httpx.get(f"{server.url}/openapi.json").json()["paths"]
    with httpx.Client(base_url=server.url) as stranger:
        statuses = {
            (
                path,
                stranger.request(method, re.sub(r"{\w+}", "1", path), headers=headers).status_code,
            )
            for path, methods in paths.items()
            for method in methods
            for headers in ({}, {"Authorization": "Bearer wrong"})
        }
    assert {entry for entry in statuses if entry[1] != 401} == {
        ("/api/v1/health", 200),
        ("/api/v1/spec-schema", 200),
    }


def open_to_others(folder):
    paths = [folder, *folder.rglob("*")]
    return [p for p in paths if not p.is_symlink() and p.stat().st_mode & 0o077]


def test_all_that_the_server_writes_is_private(server):
    server.run(trainer="mtuda-rls", data={"dataset": "two-gaussians"}, budget={"trials": 1})
    assert open_to_others(server.home) == []


def test_an_open_home_is_closed_but_for_the_operators_own_files(tmp_path):
    home = tmp_path / "home"
    shutil.copytree(Path(__file__).parents[1] / "fixtures/home-format-1", home)
    for path in (home, *home.rglob("*")):
        path.chmod(0o755)
    Home(home).create()
    assert open_to_others(home) == [home / "expected.json"]


@pytest.mark.parametrize("left", [b"", b"s", b"swd_", b"swd_" + b"a" * 20, b"\xff" * 47])
def test_a_damaged_token_is_named_and_replaced_and_never_accepted(tmp_path, caplog, left):
    (tmp_path / "token").write_bytes(left)
    settings = Settings(home=tmp_path, token=None)
    assert len(token := owner_token(settings)) == 47 and token.isascii()
    assert f"{tmp_path / 'token'} was damaged" in caplog.text
    assert owner_token(settings) == token


def test_the_documented_backup_is_private(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    block = re.search(r"## Backup.*?```sh\n(.*?)pg_dump", manual, re.S)[1]
    Home(tmp_path / "home").create()
    env = os.environ | {"SWEEPD_HOME": str(tmp_path / "home")}
    subprocess.run(["bash", "-ec", block], cwd=tmp_path, env=env, umask=0o022, check=True)
    assert (tmp_path / "home.tar.gz").stat().st_mode & 0o777 == 0o600


def test_a_servers_log_gets_no_key(server):
    until(lambda: "Ctrl-C" in server.output.read_text())
    assert "#" not in server.output.read_text()


def test_only_its_submitter_and_the_owner_change_an_experiment(server):
    (ann, _), (bob, _) = holder(server, "first", "write"), holder(server, "second", "write")
    key = ann.post("/experiments", json=SPEC).json()["id"]
    before = server.wait(key)
    paths = httpx.get(f"{server.url}/openapi.json").json()["paths"]
    statuses = {
        path.rpartition("/")[2]: bob.request(method, filled(server, path, key)).status_code
        for path, methods in paths.items()
        for method in methods
        if method != "get" and "/experiments/{id}" in path
    }
    assert (statuses.pop("fork"), statuses.pop("predict")) == (201, 409)
    assert set(statuses.values()) == {403} and len(statuses) >= 5
    assert "only first or the owner" in bob.delete(f"/experiments/{key}").json()["detail"]
    assert server.experiment(key) == before
    assert ann.post(f"/experiments/{key}/extend", json={"trials": 1}).status_code == 200
    server.wait(key)
    assert server.http.delete(f"/experiments/{key}").status_code == 204


def test_no_route_drops_a_query_parameter_or_a_body(server):
    key = server.run(**SPEC)
    for path, methods in httpx.get(f"{server.url}/openapi.json").json()["paths"].items():
        url = filled(server, path, key)
        for method in methods if not path.endswith(("health", "spec-schema")) else ():
            reply = server.http.request(method, url, params={"colour": "red"})
            assert reply.status_code == 422, (method, path)
            assert reply.json()["problems"][0]["field"] == "colour"
    assert "did you mean 'state'" in server.http.get("/experiments?stat=paused").text
    assert "given 2 times" in server.http.get("/experiments?state=paused&state=queued").text
    assert server.http.post(f"/experiments/{key}/resume", json={"trials": 5}).status_code == 422


def test_a_read_only_token_changes_nothing(server):
    reader, _ = holder(server, "reader", "read")
    assert reader.get("/experiments").status_code == 200
    assert reader.post("/experiments/dry-run", json=SPEC).status_code == 200
    assert reader.post("/experiments", json=SPEC).status_code == 403
    assert reader.delete("/datasets/two-gaussians").status_code == 403


def test_a_named_token_signs_its_experiments_until_revoked_and_is_never_stored(server):
    writer, secret = holder(server, "writer", "write")
    assert writer.post("/experiments", json=SPEC).json()["submitted_by"] == "writer"
    assert writer.post("/tokens", json={"name": "more"}).status_code == 403
    assert server.http.delete("/tokens/writer").status_code == 204
    assert writer.get("/experiments").status_code == 401
    files = [server.output, *(path for path in server.home.iterdir() if path.is_file())]
    assert not any(secret.encode() in path.read_bytes() for path in files)
    assert (
        server.token not in server.output.read_text() + (server.home / "dispatcher.log").read_text()
    )


def test_only_its_submitter_and_the_owner_delete_a_data_set(server):
    (ann, _), (bob, _) = holder(server, "uploader", "write"), holder(server, "another", "write")
    table = "x,label\n" + "".join(f"{i / 7},{'ab'[i % 2]}\n" for i in range(30))
    for deleter in (ann, server.http):
        added = ann.post("/datasets", data={"name": "anns"}, files={"lab": ("t.csv", table)})
        assert added.status_code == 201
        refusal = bob.delete("/datasets/anns")
        assert refusal.status_code == 403 and "only uploader or the owner" in refusal.text
        assert deleter.delete("/datasets/anns").status_code == 204
