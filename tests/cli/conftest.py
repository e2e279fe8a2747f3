import json
import os
import signal
import sys
from typing import NamedTuple

import pytest

from sweepd import Client
from sweepd.cli import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    """`sweepd` in this process, which spares each call its imports."""

    def __init__(self, monkeypatch, capfd):
        self._monkeypatch, self._capfd = monkeypatch, capfd

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["sweepd", *map(str, arguments)])
        handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        self._capfd.readouterr()
        try:
            with pytest.raises(SystemExit) as ending:
                main()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return Ran(ending.value.code, *self._capfd.readouterr())

    def ok(self, *arguments):
        ran = self(*arguments)
        assert ran.code == 0, ran.err
        return ran.out

    def json(self, *arguments):
        return json.loads(self.ok(*arguments, "--json"))


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    """No test sees the user's settings, home or folder."""
    for name in [name for name in os.environ if name.startswith("SWEEPD_")]:
        if name != "SWEEPD_TEST_DATA":
            monkeypatch.delenv(name)
    monkeypatch.setenv("SWEEPD_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def alone(monkeypatch, capfd):
    """The command, on a home with no server."""
    return Command(monkeypatch, capfd)


@pytest.fixture
def sweepd(alone, server, monkeypatch):
    monkeypatch.setenv("SWEEPD_HOME", str(server.home))
    return alone


@pytest.fixture
def client(server):
    with Client(home=server.home) as connected:
        yield connected


@pytest.fixture(scope="session")
def tuned(server):
    """The id of a completed search on the two Gaussians."""
    return server.run(trainer="mtuda-rls", data={"dataset": "two-gaussians"}, budget={"trials": 4})
