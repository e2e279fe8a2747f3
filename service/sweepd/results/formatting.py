"""Values as people read them, in the verdict, at the command line and in the pages."""

from sweepd_spaces import Value
from sweepd_spaces.metrics import Metric

MISSING = "–"


def value(given: Value) -> str:
    if isinstance(given, bool) or given is None:
        return str(given).lower()
    if isinstance(given, float):
        return f"{given:.4g}".replace("e+0", "e").replace("e-0", "e-")
    return str(given)


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.{int(seconds < 10)}f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def score(metric: Metric, given: float | None) -> str:
    if given is None:
        return MISSING
    if metric.gain:
        return difference(metric, round(given, 3) + 0.0) + unit(metric)
    if metric.percent:
        return percent(given)
    return f"{given:.3f}" if metric.high == 1 else value(given + 0.0)


def difference(metric: Metric, given: float, sign: str = "+") -> str:
    """Without its unit."""
    return f"{100 * given:{sign}.1f}" if metric.percent else f"{given:{sign}.3g}"


def unit(metric: Metric) -> str:
    """What follows a difference."""
    return " points" if metric.percent else ""


def interval(metric: Metric, ends: tuple[float, float]) -> str:
    return " to ".join(score(metric, end) for end in ends)
