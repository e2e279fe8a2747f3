"""One trial of a script, from a fresh folder to its last report."""

import os
import shlex
import signal
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from sweepd import limits
from sweepd.worker.messages import CHECKPOINT_BYTES_A_SECOND, Report, ScriptJob
from sweepd.worker.scripts.folder import STATE, TrialFolder
from sweepd.worker.scripts.guard import trial_folder
from sweepd.worker.scripts.process import ScriptProcess, environment
from sweepd.worker.scripts.rows import rows_folder
from sweepd.worker.scripts.steps import Steps
from sweepd_trainers import Context

REPORT_SECONDS = 1.0
"""Between steps, output reaches the trial's log this often."""


def run_script(job: ScriptJob, context: Context) -> Iterator[Report]:
    python = job.code.python()
    variables = environment(job.threads, context.device != "cpu")
    variables["PATH"] = os.pathsep.join([str(Path(python).parent), variables.get("PATH", "")])
    if job.problem and context.disk_cache:
        problem = job.problem.fetch(context.cache)
        variables["SWEEPD_DATA"] = str(rows_folder(problem, context.disk_cache))
    program, *arguments = job.command
    print(f"{job.label} on {context.device}: {shlex.join(job.command)}")
    with trial_folder() as path:
        folder = TrialFolder(path, job.code.fetch())
        if job.timed:
            yield Report()
        steps = Steps(job.objectives)
        if job.checkpoint is not None:
            try:
                steps.restore(folder.restore(job.checkpoint))
                print(f"resumed after step {steps.count}")
            except Exception as error:
                print(f"starting again, since the checkpoint is damaged: {error}")
        command = [python if program in ("python", "python3") else program, *arguments]
        variables |= {"SWEEPD_OUTPUT": str(folder.path), "SWEEPD_SEED": str(job.seed)}
        with closing(ScriptProcess(command, folder.path, variables)) as process:
            last_words = yield from _follow(process, steps, folder)
        if code := process.exit_code:
            how = (
                f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
            )
            full = context.device != "cpu" and "out of memory" in last_words.lower()
            reason = f"the script {how}{': ' * bool(last_words)}{last_words}"
            yield Report(ending="failed", reason=reason, out_of_gpu_memory=full)
            return
        report = Report(best=steps.final(), ending="completed")
        if -job.objectives[0].signed(report.best) <= job.model_up_to:
            described = {"command": job.command, "seed": job.seed, "metrics": report.best}
            if (files := folder.pack("sweepd-trial.json", described)) is None:
                report.notes["files"] = f"not kept: over {limits.SCRIPT_OUTPUT_BYTES // 2**20} MiB"
            report.model = files
    yield report


def _follow(
    process: ScriptProcess, steps: Steps, folder: TrialFolder
) -> Generator[Report, None, str]:
    """Returns the last line of its standard error."""
    last_words, peak = "", 0
    started = reported = measured = time.monotonic()
    next_checkpoint = started + 1
    for item in process.lines(0.1):
        report, now = Report(), time.monotonic()
        if item is not None:
            is_output, line = item
            print(line, file=sys.stdout if is_output else sys.stderr)
            if not is_output and line.strip():
                last_words = line.strip()
            if is_output and (metrics := steps.read(line)):
                report = Report(metrics, steps.best)
        if not report.metrics and now - reported < REPORT_SECONDS:
            continue
        if report.metrics and steps.checkpointed and now >= next_checkpoint:
            with process.held() as whole:
                report.checkpoint = folder.pack(STATE, steps.state()) if whole else None
            if report.checkpoint:
                next_checkpoint = now + max(1, len(report.checkpoint) / CHECKPOINT_BYTES_A_SECOND)
        if now - measured >= REPORT_SECONDS and (usage := process.usage())[1]:
            measured, peak = now, max(peak, usage[1])
            report.usage = {"cpu_percent": round(100 * usage[0] / (now - started))}
            report.usage["peak_memory_mb"] = round(peak / 2**20)
        reported = now
        yield report
    return last_words
