"""Commands whose reader has gone, as in `sweepd run | head`."""

import os
import subprocess
import sys

import pytest

from sweepd_trainers import Model


@pytest.mark.parametrize("closed", [["stdout"], ["stdout", "stderr"]])
def test_the_model_is_written_though_nobody_reads_the_answer(sweepd, closed):
    run = "run --trainer logistic --dataset two-gaussians --trials 1 --model m.zip"
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-m", "sweepd", *run.split()]
        subprocess.run(command, timeout=120, **dict.fromkeys(closed, pipe))
    assert len(Model.load("m.zip").predict([[0, 0]])) == 1


def test_the_answer_is_shown_though_the_model_cannot_be_written(sweepd):
    ran = sweepd("run", "--trainer", "probe", "--trials", 1, "--model", "m" * 250)
    assert ran.code and "Best of" in ran.out and "error:" in ran.err
