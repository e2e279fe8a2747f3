import re
import stat

import httpx

SPEC = {"trainer": "probe", "budget": {"trials": 1}}


def holder(server, name, access):
    secret = server.post("/tokens", {"name": name, "access": access})["token"]
    headers = {"Authorization": f"Bearer {secret}"}
    return httpx.Client(base_url=server.http.base_url, headers=headers), secret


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


def test_only_its_owner_can_read_the_token(server):
    assert stat.S_IMODE((server.home / "token").stat().st_mode) == 0o600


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
