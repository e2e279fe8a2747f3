"""Schemathesis against the OpenAPI schema of a server of its own, on loopback.

    python -m benchmarks.fuzz [--requests 10000] [--seed 0] [--postgres]

Fails on any reply with a status of 500 or more, or none at all.
"""

import argparse
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack

import hypothesis
import requests
import schemathesis
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from benchmarks.common import fresh_server
from tests.support.postgres import Postgres
from tests.support.server import ENDED, Server

GAUSSIANS = {"dataset": "two-gaussians", "source": "source", "target": "target"}
CHEAP = {"trainer": "mtuda-rls", "data": GAUSSIANS, "budget": {"trials": 2}}
schemathesis.serializer.alias("application/zip", "application/octet-stream")


class Fuzzer:
    """Made-up ids and names nearly all end at a 404 or 422, so most are swapped for real ones."""

    def __init__(self, server: Server, seed: int) -> None:
        self.server, self.rng = server, random.Random(seed)
        self.statuses: Counter[int] = Counter()
        self.errors: list[str] = []
        self.session = requests.Session()
        self.kept = server.run(**CHEAP)
        self.trainers = [trainer["name"] for trainer in server.get("/trainers")["items"]]
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        self.operations = [result.ok() for result in schema.get_all_operations()]

    def round(self, examples: int) -> None:
        """Up to that many valid requests to each operation, and as many invalid ones."""
        for operation in self.operations:
            for mode in GenerationMode:
                self._try(operation, mode, examples)

    def _try(self, operation, mode: GenerationMode, examples: int) -> None:
        cases = []

        @hypothesis.seed(self.rng.getrandbits(32))
        @hypothesis.settings(
            max_examples=examples,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def draw(case) -> None:
            cases.append(case)

        inputs = (operation.path_parameters, operation.query, operation.headers, operation.body)
        if mode.is_positive or any(len(given) for given in inputs):
            try:
                draw()
            except Unsatisfiable:
                return
        spare = None
        if cases and operation.method != "get" and "{id}" in operation.path:
            spare = self.kept if "predict" in operation.path else self.server.run(**CHEAP)
        for case in cases:
            self._ground(case, spare or self.kept)
            self._send(case)

    def _ground(self, case, experiment: str) -> None:
        path, rng = case.operation.path, self.rng
        real = {"id": experiment, "number": rng.randrange(3)}
        if path.endswith(("/datasets/{name}", "/trainers/{name}")) and rng.random() < 0.3:
            real["name"] = rng.choice(["two-gaussians", *self.trainers[:1]])
        for name in (case.path_parameters or {}).keys() & real.keys():
            if rng.random() < 0.8:
                case.path_parameters[name] = real[name]
        if path.endswith(("/experiments", "/dry-run")) and isinstance(case.body, dict):
            # One bad key hides the rest, so keep only a few. Only a cheap trainer may really run.
            keys = rng.sample(sorted(case.body), min(len(case.body), rng.randrange(1, 4)))
            trainer = rng.choice(self.trainers) if "dry-run" in path else CHEAP["trainer"]
            if rng.random() < 0.8:
                case.body = CHEAP | {key: case.body[key] for key in keys} | {"trainer": trainer}

    def _send(self, case) -> None:
        headers = {"Authorization": f"Bearer {self.server.token}"}
        try:
            reply = case.call(session=self.session, headers=headers, timeout=120)
        except (requests.ConnectionError, requests.Timeout) as error:
            self.statuses[0] += 1
            self.errors.append(f"{error!r}: {case.as_curl_command()[:2000]}")
            return
        self.statuses[reply.status_code] += 1
        if reply.status_code >= 500:
            self.errors.append(f"{reply.text[:300]}: {case.as_curl_command()[:2000]}")
        elif reply.status_code < 300 and case.method == "POST":
            made = reply.json()
            if made.get("state", ENDED[0]) not in ENDED:
                self.server.http.post(f"/experiments/{made['id']}/cancel")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true", help="on a private PostgreSQL")
    args = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if args.postgres else ""
        server = stack.enter_context(fresh_server(SWEEPD_DATABASE_URL=url))
        fuzzer, began = Fuzzer(server, args.seed), time.monotonic()
        while fuzzer.statuses.total() < args.requests:
            known = len(fuzzer.errors)
            fuzzer.round(examples=50)
            print(*fuzzer.errors[known:], sep="\n")
            print(f"{fuzzer.statuses.total()} in {time.monotonic() - began:.0f} s", flush=True)
        if fuzzer.errors:
            print(server.output.read_text())
    print(f"{len(fuzzer.operations)} operations; replies: {dict(sorted(fuzzer.statuses.items()))}")
    print(f"{len(fuzzer.errors)} server errors")
    return bool(fuzzer.errors)


if __name__ == "__main__":
    sys.exit(main())
