"""What one trainer's parameters do to the score: importance, parallel coordinates and slices."""

import re
import textwrap
from collections.abc import Callable, Sequence

from sweepd.records import TrialRecord
from sweepd.results import formatting
from sweepd.results.failures import suspect
from sweepd.results.importance import BROKEN, LEAST_TRIALS, importance
from sweepd.web.charts.figure import (
    BLUE,
    GOLD,
    GREY,
    RED,
    WAITING,
    Chart,
    Json,
    axis,
    figure,
    named_ticks,
    plain,
    score_axis,
    trace,
)
from sweepd.web.charts.scales import Scale
from sweepd.web.charts.survey import FAILED, Survey

FITTED, LINES, DOTS = 600, 150, 300
AXIS_PIXELS, AXIS_CHARACTERS = 84, 11
"""The least room for one of the parallel axes, and the text that fits in it."""


def _scales(survey: Survey, shown: Sequence[TrialRecord]) -> list[Scale]:
    return [Scale(name, span, shown) for name, span in survey.candidate.space.items()]


def _chart(survey: Survey, figures: list[Json], note: str) -> Chart:
    return Chart(figures, f"{survey.candidate.trainer}: " * survey.several + note)


def _too_few(survey: Survey, shown: Sequence[TrialRecord], parameters: int) -> Chart | None:
    if len(space := survey.candidate.space) < parameters:
        return _chart(survey, [], f"{'Only one' if space else 'No'} parameter is searched.")
    return None if shown else _chart(survey, [], WAITING.note)


def _blame(survey: Survey, shown: Sequence[TrialRecord]) -> str:
    if (found := suspect(shown, list(survey.candidate.space))) is None:
        return ""
    others = sum(trial.state in BROKEN for trial in shown) - found.broken
    return (
        f" Failures go with {found.name} {found.relation} {formatting.value(found.value)}: "
        f"{found.broken} of those {found.trials} trials {FAILED}, and {others or 'none'} of the "
        f"other {len(shown) - found.trials}."
    )


def importances(survey: Survey) -> Chart | Callable[[], Chart]:
    used = survey.of_candidate(FITTED)
    if refusal := _too_few(survey, used, 2):
        return refusal
    if len(used) < LEAST_TRIALS:
        return _chart(survey, [], f"This needs {LEAST_TRIALS} trials, and has {len(used)}.")
    positions = {scale.name: list(map(scale.of, used)) for scale in _scales(survey, used)}

    def fit() -> Chart:
        shares, explained = importance(used, survey.record.resolved.objectives[0], positions)
        if not shares:
            note = f"In {len(used)} trials, no parameter's effect on the score stands out from "
            return _chart(survey, [], f"{note}chance.{_blame(survey, used)}")
        bars = trace("", list(shares.values()), list(range(len(shares))), "", type="bar")
        bars |= {"orientation": "h", "marker": {"color": BLUE}, "cliponaxis": False}
        bars |= {"text": [f"{share:.0%}" for share in shares.values()], "textposition": "outside"}
        x = axis("share of the effect", tickformat=".0%", range=[0, 1.1 * max(shares.values())])
        y = named_ticks(list(enumerate(shares))) | {"autorange": "reversed", "showgrid": False}
        return _chart(
            survey,
            [figure([bars], x, y, 80 + 30 * len(shares), showlegend=False, margin={"r": 32})],
            f"From a random forest that explains {explained:.0%} of the variance in the ranks of "
            f"{len(used):,} trials, on those left out of each tree.{_blame(survey, used)}",
        )

    return fit


def parallel(survey: Survey) -> Chart:
    """Drawn with plain lines: Plotly's own kind needs WebGL, and scripts that are evaluated."""
    shown = survey.of_candidate(LINES)
    finished = sorted((t for t in shown if t.state == "completed"), key=lambda t: t.rank)
    if refusal := _too_few(survey, finished, 2):
        return refusal
    scales, metric = _scales(survey, shown), survey.metric
    low, high = sorted(trial.metrics[metric.name] for trial in (finished[0], finished[-1]))

    def lines(name: str, group: Sequence[TrialRecord], opacity: float, **line: object) -> Json:
        x: list[int | None] = []
        y: list[float | None] = []
        text: list[str] = []
        for trial in group:
            # A trial that did not finish has no final score, so its line ends before that axis.
            score = trial.metrics[metric.name] if trial.state == "completed" else None
            end = score if score is None else (score - low) / (high - low) if high > low else 0.5
            x += [*range(len(scales) + 1), None]
            y += [*(scale.of(trial) for scale in scales), end, None]
            caption = survey.caption(trial)
            text += [f"{caption}<br>{_setting(trial, s.name)}" for s in scales] + [caption, ""]
        numbers = [trial.number for trial in group for _ in range(len(scales) + 2)]
        # The markers show a value whose neighbours are both gaps.
        more = {"marker": {"size": 3}, "hovertext": text, "customdata": numbers}
        return trace(name, x, y, "lines+markers", line=line, opacity=opacity, **more)

    top, winner = max(1, len(finished) // 5), survey.best and survey.best.trial
    stopped = [trial for trial in shown if trial.state == "stopped"]
    traces = [
        lines("stopped early", stopped, 0.7, color=GREY, width=1, dash="dot"),
        lines("other completed", finished[top:], 0.55, color=BLUE, width=1.2),
        lines(FAILED, [t for t in shown if t.state in BROKEN], 0.7, color=RED, width=1),
        lines(f"top {top}", finished[:top], 1, color=BLUE, width=2),
        lines(
            f"best: trial {winner}",
            [t for t in shown if t.number == winner],
            1,
            color=GOLD,
            width=3,
        ),
    ]
    ends = [(0.0, low), (1.0, high)] if high > low else [(0.5, low)]
    ticks = [*(s.ticks() for s in scales), [(at, formatting.score(metric, v)) for at, v in ends]]
    labels = [
        {"x": i, "y": at, "text": plain(text, AXIS_CHARACTERS + 1), "xanchor": "left"}
        | {"showarrow": False}
        for i, own in enumerate(ticks)
        for at, text in own
    ]
    names = [*(scale.name for scale in scales), metric.label]
    x = {"tickvals": list(range(len(names))), "ticktext": list(map(_wrapped, names))}
    x |= {"ticklabeloverflow": "allow", "tickangle": 0, "gridcolor": GREY}
    x["range"] = [-0.5, len(scales) + 0.95]
    y = {"visible": False, "range": [-0.05, 1.05]}
    drawn = figure(traces, x, y, 420, annotations=labels, margin={"l": 12})
    note = "One line for each trial; a gap is a parameter that it does not use."
    drawn["width"] = 64 + AXIS_PIXELS * len(names)
    return _chart(survey, [drawn], note + survey.thinned(LINES))


def _wrapped(name: str) -> str:
    """In lines that fit under an axis, broken between its words."""
    lines = [""]
    for word in re.split(r"(?<=[_ :-])", name[:44]):
        for piece in textwrap.wrap(word, AXIS_CHARACTERS + 1, drop_whitespace=False):
            if lines[-1] and len(lines[-1] + piece.rstrip()) > AXIS_CHARACTERS:
                lines.append("")
            lines[-1] += piece
    return "<br>".join(map(plain, lines))


def _setting(trial: TrialRecord, name: str) -> str:
    return plain(f"{name}: {formatting.value(trial.params.get(name))}")


def slices(survey: Survey) -> Chart:
    shown = survey.of_candidate(DOTS)
    if refusal := _too_few(survey, shown, 1):
        return refusal
    figures, by_number = [], {trial.number: trial for trial in shown}
    for scale in _scales(survey, shown):
        if not (using := [trial for trial in shown if scale.name in trial.params]):
            continue
        ticks = scale.ticks()
        room = 0.5 / max(1, len(ticks) - 1) if any(len(text) > 6 for _, text in ticks) else 0.1
        x = axis(scale.name, range=[-room, 1 + room], **named_ticks(ticks, 20))
        traces = survey.scatter(using, scale.of, survey.score)
        drawn = figure(traces, x, score_axis(survey.metric), 240, showlegend=False)
        for dots in survey.with_failures(drawn, using, scale.of)["data"]:
            settings = (_setting(by_number[number], scale.name) for number in dots["customdata"])
            dots["hovertext"] = list(map("{}<br>{}".format, dots["hovertext"], settings))
        figures.append(drawn)
    marks = [
        ("The star is the best trial.", survey.best and survey.best.trial in by_number),
        ("Hollow dots were stopped early.", any(t.state == "stopped" for t in shown)),
        (f"Crosses {FAILED}.", any(trial.state in BROKEN for trial in shown)),
    ]
    note = " ".join(["The score against each parameter.", *(say for say, any_ in marks if any_)])
    return _chart(survey, figures, note + _blame(survey, shown) + survey.thinned(DOTS))
