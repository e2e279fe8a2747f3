"""The commands and the Python in the documents work as written."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|bash|shell|python)\n(.*?)^```", re.M | re.S)
NOT_RUN = re.compile(r"\b(pip|make|pytest|git|docker|venv|datasets fetch)\b|\.ci/run")
"""Blocks that install, download or run the tests."""
STOOD_IN = re.compile(r"^sweepd (serve|demo)\b.*$", re.M)
"""The shared server stands in for one, and the other has the test below."""


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize("document", ["README.md", "docs/tutorial.md", "docs/server.md"])
def test_a_documents_blocks_run(document, server, monkeypatch):
    monkeypatch.setenv("SWEEPD_HOME", str(server.home))
    Path("examples").symlink_to(ROOT / "examples")
    blocks, names = BLOCK.findall((ROOT / document).read_text()), {}
    assert blocks, f"{document} has no sh or python block"
    for language, code in blocks:
        if language == "python":
            exec(compile(code, document, "exec"), names)
        elif not NOT_RUN.search(code):
            command = ["bash", "-euo", "pipefail", "-c", STOOD_IN.sub("", code)]
            ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
            assert ran.returncode == 0, f"{code}\n{ran.stderr}"


def test_the_demo_tunes_both_methods_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("SWEEPD_HOME")
    Path("trainers.py").write_text("raise SystemExit('a module of the user was imported')")
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"HOME": str(tmp_path), "TMPDIR": scratch, "SWEEPD_CPUS": "2"}
        ran = subprocess.run(["sweepd", "demo"], env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert not list(Path(scratch).glob("sweepd*"))
    assert not (tmp_path / ".sweepd").exists()
    accuracies = re.findall(r"^test accuracy +([\d.]+)%", ran.stdout, re.M)
    assert len(accuracies) == 2
    assert min(map(float, accuracies)) > 70
