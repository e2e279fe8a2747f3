import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

from sweepd.server import sessions
from sweepd.server.sessions import Credential, Sessions
from tests.web.browser import printed_address

SPEC = {"trainer": "probe", "budget": {"trials": 1}}


def signed_in(server, secret, **headers):
    """A client with the session's cookie, the header with its proof, and the reply."""
    client = httpx.Client(base_url=server.url, headers=headers, timeout=120)
    reply = client.post("/session", headers={"Authorization": f"Bearer {secret}"})
    assert reply.status_code == 200, reply.text
    return client, {"X-Sweepd-Proof": reply.json()["proof"]}, reply


def new_token(server, access):
    return server.post("/tokens", {"name": f"web-{secrets.token_hex(4)}", "access": access})


def test_neither_the_address_nor_the_cookie_is_a_token(server):
    address = printed_address(server)
    key = address.partition("#")[2]
    client, proof, reply = signed_in(server, key)
    (cookie,) = client.cookies.values()
    assert client.get("/api/v1/status", headers=proof).json()["user"] == "owner"
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert "SameSite=lax" in reply.headers["set-cookie"]
    assert server.token not in address + cookie
    stored = (server.home / "sessions.json").read_text()
    for secret in (key, cookie, *proof.values()):
        assert secret not in stored
        as_token = {"Authorization": f"Bearer {secret}"}
        assert server.http.get("/status", headers=as_token).status_code == 401


def test_a_key_works_once_with_the_access_of_whoever_asked_for_it(server):
    token = new_token(server, "read")
    reader = {"Authorization": f"Bearer {token['token']}"}
    key = server.http.post("/sign-in-keys", headers=reader).json()["key"]
    client, proof, _ = signed_in(server, key)
    assert client.get("/api/v1/status", headers=proof).json()["user"] == token["name"]
    assert client.post("/session", headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_a_ticket_opens_one_address_once_for_its_own_session(server):
    client, proof, _ = signed_in(server, server.token)
    another, _, _ = signed_in(server, server.token)

    def ticket(path="/api/v1/status"):
        return client.post("/session/tickets", params={"path": path}, headers=proof).json()

    once = ticket()
    assert [client.get("/api/v1/status", params=once).status_code for _ in "12"] == [200, 401]
    assert client.get("/api/v1/tokens", params=ticket()).status_code == 401
    assert another.get("/api/v1/status", params=ticket()).status_code == 401
    assert client.post("/api/v1/tokens", params=ticket("/api/v1/tokens")).status_code == 401
    assert client.post("/session/tickets", params={"path": "/"}).status_code == 401


def test_a_wrong_token_starts_no_session(server):
    reply = httpx.post(f"{server.url}/session", headers={"Authorization": "Bearer swd_wrong"})
    assert reply.status_code == 401
    assert not reply.cookies


def test_a_cookie_changes_nothing_without_its_own_proof(server):
    client, proof, _ = signed_in(server, server.token)
    _, anothers, _ = signed_in(server, server.token)
    for headers in ({}, anothers, {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}):
        assert client.post("/api/v1/experiments", json=SPEC, headers=headers).status_code == 401
    assert client.post("/api/v1/experiments", json=SPEC, headers=proof).status_code == 201


def test_a_session_has_its_tokens_access_and_ends_with_it(server):
    token = new_token(server, "read")
    client, proof, _ = signed_in(server, token["token"])
    assert client.post("/api/v1/experiments/dry-run", json=SPEC, headers=proof).status_code == 200
    assert client.post("/api/v1/experiments", json=SPEC, headers=proof).status_code == 403
    client.headers.update(proof)
    assert "(read-only)" in client.get("/").text
    assert "<button data-" not in client.get(f"/experiments/{server.run(**SPEC)}").text
    server.http.delete(f"/tokens/{token['name']}")
    assert client.get("/api/v1/experiments").status_code == 401


def test_signing_out_ends_a_copy_of_the_cookie_too(server):
    client, proof, _ = signed_in(server, server.token)
    copy = httpx.Client(base_url=server.url, cookies=dict(client.cookies), headers=proof)
    assert client.delete("/session").status_code == 401
    assert copy.get("/").status_code == 200
    assert client.delete("/session", headers=proof).status_code == 204
    assert copy.get("/").status_code == 401


def test_each_port_has_its_own_cookie_and_tls_makes_it_secure(server):
    _, _, plain = signed_in(server, server.token, Host="localhost:8470")
    _, _, other = signed_in(server, server.token, Host="localhost:8471", Origin="https://localhost")
    assert plain.cookies.keys() != other.cookies.keys()
    assert "Secure" not in plain.headers["set-cookie"]
    assert "Secure" in other.headers["set-cookie"]


@pytest.mark.parametrize("path", ["/", "/new", "/datasets", "/compare", "/experiments/a/charts/b"])
def test_pages_need_a_session_and_say_what_browsers_may_load(server, path):
    reply = httpx.get(server.url + path, headers={"Accept": "text/html"})
    assert reply.status_code == 303
    assert reply.headers["location"] == f"/sign-in?next={quote(path, safe='')}"
    assert "script-src 'self';" in reply.headers["content-security-policy"]
    assert reply.headers["x-content-type-options"] == "nosniff"
    assert reply.headers["referrer-policy"] == "no-referrer"


def test_sessions_outlive_a_restart_but_the_printed_key_does_not(tmp_path):
    before = Sessions(tmp_path / "sessions.json")
    cookie, proof = before.begin("a token's digest")
    key = before.grant("sign-in", Credential("a token's digest"))
    after = Sessions(tmp_path / "sessions.json")
    assert after.find(cookie).proved_by(proof)
    assert not after.redeem("sign-in", key)
    assert before.redeem("sign-in", key)


@pytest.mark.parametrize("left", [b"", b'{"ab', b"\xff\x00"])
def test_a_damaged_file_of_sessions_is_named_and_replaced(tmp_path, caplog, left):
    (file := tmp_path / "sessions.json").write_bytes(left)
    cookie, _ = Sessions(file).begin("a token's digest")
    assert f"{file} is damaged" in caplog.text
    assert Sessions(file).find(cookie)


def test_keys_and_sessions_expire(tmp_path, monkeypatch):
    kept = Sessions(tmp_path / "sessions.json")
    cookie, _ = kept.begin("a token's digest")
    key = kept.grant("sign-in", Credential("a token's digest"))
    now = sessions.time.time()
    monkeypatch.setattr(sessions.time, "time", lambda: now + sessions.GRANT_SECONDS["sign-in"] + 1)
    assert not kept.redeem("sign-in", key)
    assert kept.find(cookie)
    monkeypatch.setattr(sessions.time, "time", lambda: now + sessions.SESSION_SECONDS + 1)
    assert not kept.find(cookie)


def test_a_pasted_token_leads_to_the_page_that_was_asked_for(visitor, server):
    token = new_token(server, "write")
    visitor.refusals.add(401)
    visitor.goto("/datasets")
    visitor.get_by_label("Token").fill("swd_wrong")
    visitor.get_by_role("button", name="Sign in").click()
    expect(visitor.locator("#error")).to_contain_text("not valid")
    visitor.get_by_label("Token").fill(f" {token['token']} ")
    visitor.get_by_role("button", name="Sign in").click()
    visitor.wait_for_url("**/datasets")
    expect(visitor.locator(".who")).to_contain_text(token["name"])
    visitor.get_by_role("button", name="Sign out").click()
    visitor.wait_for_url("**/sign-in")
    assert not visitor.context.cookies()


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def other_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as neighbour:
        threading.Thread(target=neighbour.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{neighbour.server_port}"
        neighbour.shutdown()


def test_a_page_on_another_port_cannot_use_the_session(page, server, other_port):
    key = server.run(**SPEC)
    other = page.context.new_page()
    other.goto(other_port)
    url = f"{server.url}/api/v1/experiments/{key}"
    read = "url => fetch(url, {credentials: 'include'}).then(r => r.text(), () => 'refused')"
    assert other.evaluate(read, url) == "refused"
    other.set_content(
        f'<form method="post" enctype="text/plain" action="{url}/extend">'
        '<input name="trials: 1 #"><button>Go</button></form>'
    )
    with other.expect_response(f"{url}/extend") as response:
        other.get_by_role("button").click()
    assert "sweepd-" in response.value.request.all_headers()["cookie"]
    assert response.value.status == 401
    assert server.experiment(key)["budget"]["trials"] == 1


def test_the_cookie_that_another_port_receives_opens_nothing(page, server, other_port):
    key = server.run(**SPEC, name="kept-from-neighbours")
    page.goto(f"/experiments/{key}")
    expect(page.locator("h1")).to_contain_text("kept-from-neighbours")
    received = {"Cookie": page.context.new_page().goto(other_port).request.all_headers()["cookie"]}
    for path in ("/", f"/experiments/{key}", "/api/v1/experiments", "/api/v1/tokens"):
        assert httpx.get(server.url + path, headers=received).status_code == 401
        as_page = httpx.get(server.url + path, headers=received | {"Accept": "text/html"})
        assert as_page.text.endswith('/open.js"></script>') and len(as_page.text) < 200
    page.goto("/datasets")
    page.go_back()
    expect(page.locator("h1")).to_contain_text("kept-from-neighbours")
    page.refusals.add(404)  # the browser asks for an icon to show beside JSON
    page.goto(f"/api/v1/experiments/{key}")
    expect(page.locator("body")).to_contain_text('"name":"kept-from-neighbours"')


def test_a_used_address_signs_nobody_in_but_leads_its_own_browser_on(visitor, server):
    visitor.refusals.add(401)
    address = printed_address(server)
    for _ in range(2):
        visitor.goto(address)
        visitor.wait_for_url(f"{server.url}/")
    visitor.evaluate("localStorage.clear()")
    visitor.goto("/datasets")
    visitor.wait_for_url("**/sign-in?next=%2Fdatasets")
    visitor.goto(address)
    expect(visitor.locator("#error")).to_contain_text("sweepd sign-in")


def test_signing_in_never_leads_to_another_origin(visitor, server, other_port):
    address, _, key = printed_address(server).partition("#")
    visitor.goto(f"{address}?next={other_port.removeprefix('http:')}#{key}")
    visitor.wait_for_url(f"{server.url}/")
    expect(visitor.locator("h1")).to_have_text("Experiments")
