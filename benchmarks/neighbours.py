"""What one client's heavy use costs the others.

    python -m benchmarks.neighbours [OTHER_CHECKOUT]

Given a checkout, it measures that one's server too.
"""

import json
import socket
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.common import seconds
from benchmarks.start_up import environment
from tests.support.server import Server, until

GAUSSIANS = {"trainer": "nearest-neighbor", "data": {"dataset": "two-gaussians"}}
DIGITS = GAUSSIANS | {"data": {"dataset": "mini-digits", "source": "plain", "target": "noisy"}}


def asked(server, path):
    """A connection on which a GET has been sent."""
    host, port = server.url.removeprefix("http://").split(":")
    connection = socket.create_connection((host, int(port)))
    headers = f"Host: {host}\r\nAuthorization: Bearer {server.token}"
    connection.sendall(f"GET /api/v1{path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def abandoned_embeddings(server, key):
    pictured = server.run(**DIGITS, budget={"trials": 1})

    def predict():
        return seconds(lambda: server.post(f"/experiments/{key}/predict", {"rows": [[0, 0]]}))

    predict()
    alone = predict()
    connections = [asked(server, f"/experiments/{pictured}/embedding") for _ in range(60)]
    time.sleep(0.5)
    for connection in connections:
        connection.close()
    return f"a prediction after 60 abandoned embeddings: {predict():.3f} s; alone {alone:.3f} s"


def many_rows(server, key):
    body = json.dumps({"rows": [[1, 2]] * 2_000_000}, separators=(",", ":"))
    processes = [psutil.Process(server.process.pid), *server.processes()]

    def memory():
        total = 0
        for process in processes:
            with suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def predict():
        reply = server.http.post(f"/experiments/{key}/predict", content=body, timeout=900)
        reply.raise_for_status()

    before, peak, start = memory(), 0, time.perf_counter()
    (request := threading.Thread(target=predict)).start()
    while request.is_alive():
        peak = max(peak, memory())
        time.sleep(0.05)
    size, grown = len(body) / 2**20, (peak - before) / 2**20
    took = time.perf_counter() - start
    return f"2 million rows in {size:.0f} MiB of JSON: {grown:.0f} MiB more memory, {took:.1f} s"


def idle_streams(server, _):
    key = server.submit(**GAUSSIANS, budget={"trials": 5000})
    server.post(f"/experiments/{key}/pause")
    until(lambda: not server.experiment(key)["progress"]["trials"].get("running"))
    process = psutil.Process(server.process.pid)

    def get():
        return statistics.median(seconds(lambda: server.experiment(key)) for _ in range(5))

    alone = get()
    with ExitStack() as stack:
        streams = [asked(server, f"/experiments/{key}/events") for _ in range(400)]
        for stream in streams:
            stack.enter_context(stream).recv(1)
        time.sleep(2)
        process.cpu_percent()
        time.sleep(3)
        busy = process.cpu_percent()
        return f"400 idle streams: {busy:.0f}% of a core; a GET {get():.3f} s, alone {alone:.3f} s"


if __name__ == "__main__":
    for checkout in (Path(__file__).parents[1], *sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            env = environment(checkout, Path(folder))
            with Server(Path(folder, "home"), **env) as server:
                key = server.run(**GAUSSIANS, budget={"trials": 1})
                for measure in (abandoned_embeddings, many_rows, idle_streams):
                    print(f"{checkout}: {measure(server, key)}", flush=True)
