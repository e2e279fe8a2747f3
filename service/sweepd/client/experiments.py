"""Submitting experiments, steering them and following them."""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sweepd import limits
from sweepd.client.connection import Connection, M, route
from sweepd.client.uploads import as_json
from sweepd.errors import TooLarge, Unavailable
from sweepd.records import ENDED, ExperimentState
from sweepd.spec import Spec, parsing
from sweepd.views import DryRun, Experiment, Page

T = TypeVar("T")
SpecLike = Spec | Mapping[str, Any] | str | os.PathLike[str] | bytes
"""A spec, its mapping, the path of its file, or its YAML or JSON as bytes."""
Key = str | Experiment
"""An experiment, or its id."""


class Event(NamedTuple):
    id: int
    kind: str
    """`experiment`, `trial` or `step`."""
    data: dict[str, Any]


def spec_bytes(spec: SpecLike) -> bytes:
    """A file's bytes go to the server as they are, so that there is one reader of specs."""
    if isinstance(spec, str | os.PathLike):
        with Path(spec).expanduser().open("rb") as file:
            content = file.read(limits.BODY_BYTES + 1)
        if len(content) > limits.BODY_BYTES:
            raise TooLarge(f"{spec} is larger than a spec may be ({limits.BODY_BYTES:,} bytes)")
        return content
    if isinstance(spec, bytes):
        return spec
    return as_json(spec.written() if isinstance(spec, Spec) else spec)


def read_spec(spec: SpecLike) -> Spec:
    """Checked for its form alone, with no server."""
    return parsing.validate(Spec, parsing.parse(spec_bytes(spec)))


def of(experiment: Key, *rest: object) -> str:
    return route("experiments", getattr(experiment, "id", experiment), *rest)


class Experiments(Connection):
    def dry_run(self, spec: SpecLike) -> DryRun:
        """Check a spec, and see its resolved space and sample configurations."""
        return self._read(DryRun, "/experiments/dry-run", "POST", content=spec_bytes(spec))

    def submit(self, spec: SpecLike, idempotency_key: str | None = None) -> Experiment:
        """Queue a spec. However often the request has to be sent, it makes one experiment."""
        headers = {"Idempotency-Key": (idempotency_key or secrets.token_hex(16)).encode()}
        content = spec_bytes(spec)
        return self._read(Experiment, "/experiments", "POST", content=content, headers=headers)

    def experiments(
        self,
        state: ExperimentState | None = None,
        dataset: str | None = None,
        trainer: str | None = None,
        limit: int | None = None,
        *,
        tag: str | Sequence[str] | None = None,
        name: str | None = None,
        submitted_by: str | None = None,
    ) -> list[Experiment]:
        """The newest first. Each has every `tag`, and `name` as a part of its name."""
        filters = {"state": state, "dataset": dataset, "trainer": trainer, "tag": tag}
        filters |= {"name": name, "submitted_by": submitted_by}
        found = self._pages(Experiment, "/experiments", limit, 0, filters)
        return list({experiment.id: experiment for experiment in found}.values())

    def experiment(self, experiment: Key) -> Experiment:
        return self._read(Experiment, of(experiment))

    def wait(
        self,
        experiment: Key,
        timeout: float | None = None,
        progress: Callable[[Experiment], object] | None = None,
    ) -> Experiment:
        """The experiment once it has completed, failed or been cancelled, or `TimeoutError`."""
        began = time.monotonic()
        deadline = began + (float("inf") if timeout is None else timeout)
        while True:
            found = self.patiently(lambda: self.experiment(experiment), deadline)
            if progress:
                progress(found)
            if found.state in ENDED:
                return found
            if (now := time.monotonic()) >= deadline:
                raise TimeoutError(f"experiment {found.id} is still {found.state}")
            time.sleep(min(0.05 + (now - began) / 50, 0.5, deadline - now))

    def events(self, experiment: Key, after: int = 0) -> Iterator[Event]:
        """Each event once, from the start or after the id `after`, until the experiment ends."""
        ended = False
        while True:
            try:
                for event in self._stream(experiment, after):
                    after = event.id
                    yield event
                if ended:
                    return
            except Unavailable:
                time.sleep(0.2)
            # A server that shuts down also closes its streams.
            ended = self.patiently(lambda: self.experiment(experiment)).state in ENDED

    def pause(self, experiment: Key) -> Experiment:
        return self._read(Experiment, of(experiment, "pause"), "POST")

    def resume(self, experiment: Key) -> Experiment:
        return self._read(Experiment, of(experiment, "resume"), "POST")

    def cancel(self, experiment: Key) -> Experiment:
        return self._read(Experiment, of(experiment, "cancel"), "POST")

    def extend(self, experiment: Key, trials: int = 0, seconds: float = 0) -> Experiment:
        """Add to the budget. However often the request has to be sent, it adds once."""
        more = as_json({"trials": trials, "seconds": seconds})
        headers = {"Idempotency-Key": secrets.token_hex(16)}
        return self._read(
            Experiment, of(experiment, "extend"), "POST", content=more, headers=headers
        )

    def fork(self, experiment: Key, changes: SpecLike = b"{}") -> Experiment:
        """A new experiment, warm-started from this one. Each key given replaces its spec's."""
        return self._read(Experiment, of(experiment, "fork"), "POST", content=spec_bytes(changes))

    def delete(self, experiment: Key) -> None:
        self._request("DELETE", of(experiment))

    def patiently(self, ask: Callable[[], T], deadline: float = float("inf")) -> T:
        """`ask()`, again and again while a server that has answered before is away."""
        deadline = min(deadline, time.monotonic() + self.patience * self._answered)
        while True:
            try:
                return ask()
            except Unavailable:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)

    def _stream(self, experiment: Key, after: int) -> Iterator[Event]:
        fields, pending = {}, b""
        for chunk in self._download(of(experiment, "events"), params={"after": after}):
            # Not `splitlines`, which also breaks at separators that JSON may hold.
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                name, _, value = line.decode().partition(": ")
                fields[name] = value
                if not line and (data := fields.pop("data", None)):
                    yield Event(int(fields["id"]), fields["event"], json.loads(data))

    def _pages(
        self, model: type[M], path: str, limit: int | None, offset: int, filters: dict[str, Any]
    ) -> list[M]:
        items: list[M] = []
        while True:
            size = limits.PAGE if limit is None else min(limits.PAGE, limit - len(items))
            params = filters | {"limit": size, "offset": offset + len(items)}
            page = self._read(Page[model], path, params=params)  # type: ignore[valid-type]
            items += page.items
            if len(page.items) < limits.PAGE or len(items) == limit:
                return items
