"""How a command ends: its exit code, its one line of error, and signals."""

import signal
from types import FrameType

from typer import TyperException

from sweepd import errors

FAILED, USAGE, TIMED_OUT = 1, 2, 7
CODES: dict[type[Exception], int] = {
    errors.Invalid: USAGE,
    errors.TooLarge: USAGE,
    errors.NotFound: 3,
    errors.Conflict: 4,
    errors.Unauthorized: 5,
    errors.Forbidden: 5,
    errors.Unavailable: 6,
    errors.Busy: 6,
    errors.DiskFull: 6,
    TimeoutError: TIMED_OUT,
    FileNotFoundError: USAGE,
    IsADirectoryError: USAGE,
}
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(BaseException):
    """Ctrl-C, SIGTERM or SIGHUP. It unwinds the stack, so that what was started is ended."""

    def __init__(self, number: int) -> None:
        self.code = 128 + number


def catch_signals() -> None:
    for number in _SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, _stop)


def ignore_signals() -> None:
    """While cleaning up, which a second Ctrl-C must not cut short."""
    for number in _SIGNALS:
        # Not SIG_IGN, which a process started meanwhile would inherit.
        signal.signal(number, lambda *_: None)


def _stop(number: int, _: FrameType | None) -> None:
    ignore_signals()
    raise Stopped(number)


def explain(error: Exception) -> tuple[int, str]:
    from pydantic import ValidationError

    if isinstance(error, TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "sweepd")
        return error.exit_code, f"{' '.join(error.format_message().split())} (see {command} --help)"
    code = CODES.get(type(error), FAILED)
    if isinstance(error, ValidationError) and error.title == "Settings":
        first = error.errors()[0]
        name = str(first["loc"][0])
        return USAGE, f"{name} (SWEEPD_{name.upper()}): {first['msg']}"
    if isinstance(error, OSError) and error.filename:
        return code, f"{error.filename2 or error.filename}: {error.strerror}"
    if isinstance(error, errors.SweepdError) and "`" in str(error):
        from sweepd.data.parts import ReadOptions, as_flags

        if any(problem["field"] in ReadOptions.model_fields for problem in error.problems):
            return code, as_flags(_one_line(error))
    if isinstance(error, errors.SweepdError | OSError):
        return code, _one_line(error)
    return code, f"{type(error).__name__}: {_one_line(error)} (SWEEPD_DEBUG=1 shows the traceback)"


def _one_line(error: Exception) -> str:
    """Ray's errors hold whole logs, with the cause at the end."""
    first, *rest = str(error).strip().split("\n")
    return " ... ".join([first.strip(), *rest[-1:]])
