"""Transfers say how far they are, on a terminal and in a log."""

import io
from types import SimpleNamespace

import pytest
from rich.console import Console

from sweepd.cli import output, progress
from tests.support.server import until


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    return clock


def test_a_log_gets_a_line_now_and_then_with_each_files_own_time_left(clock, capsys):
    with progress.transfer("benchmark") as show:
        for clock.now in range(41):
            show(clock.now * 10**6, 40 * 10**6, "a.zip")
        for clock.now in range(41, 70):
            show((clock.now - 41) * 10**5, None, "b.zip")
    assert capsys.readouterr().err == "a.zip: 30.0 of 40.0 MB, about 10 s left\nb.zip: 1.9 MB\n"


def test_a_terminal_shows_an_upload_and_then_the_wait_for_the_server(clock, monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, width=100)
    monkeypatch.setattr(output, "terminal", lambda stderr: screen)
    with progress.upload("Reading") as sent:
        for clock.now, done in [(0, 1), (100, 5 * 10**8)]:
            sent(done, 2 * 10**9)
        until(lambda: "500.0 of 2,000.0 MB, about 5 min left" in screen.file.getvalue())
        sent(2 * 10**9, 2 * 10**9)
        clock.now += 12
        until(lambda: "for 12 s" in screen.file.getvalue().partition("Reading")[2])
