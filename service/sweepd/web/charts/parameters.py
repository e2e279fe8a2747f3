"""What the parameters do to the score: importance, parallel coordinates and slices."""

from collections.abc import Callable, Sequence

from sweepd.records import TrialRecord
from sweepd.results.importance import LEAST_TRIALS, importance
from sweepd.web.charts.figure import (
    BLUE,
    GOLD,
    GREY,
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
from sweepd.web.charts.survey import Survey
from sweepd.web.wording import value

FITTED, LINES, DOTS = 600, 150, 300


def _scales(survey: Survey, shown: Sequence[TrialRecord]) -> list[Scale]:
    return [Scale(name, span, shown) for name, span in survey.record.resolved.space.items()]


def importances(survey: Survey) -> Chart | Callable[[], Chart]:
    ended = ("completed", "stopped", "diverged")
    used = [t for t in survey.sample(FITTED) if t.confirms is None and t.state in ended]
    if len(used) < LEAST_TRIALS:
        return Chart([], f"This needs {LEAST_TRIALS} trials of the search; there are {len(used)}.")
    positions = {scale.name: list(map(scale.of, used)) for scale in _scales(survey, used)}

    def fit() -> Chart:
        shares, explained = importance(used, survey.record.resolved.objectives[0], positions)
        if not shares:
            return Chart(
                [], f"In {len(used)} trials, no parameter's effect stands out from chance."
            )
        bars = trace("", list(shares.values()), list(range(len(shares))), "", type="bar")
        bars |= {"orientation": "h", "marker": {"color": BLUE}, "cliponaxis": False}
        bars |= {"text": [f"{share:.0%}" for share in shares.values()], "textposition": "outside"}
        x = axis("share of the effect", tickformat=".0%", range=[0, 1.1 * max(shares.values())])
        y = named_ticks(list(enumerate(shares))) | {"autorange": "reversed", "showgrid": False}
        return Chart(
            [figure([bars], x, y, 80 + 30 * len(shares), showlegend=False)],
            f"From a random forest that explains {explained:.0%} of the variance in the ranks of "
            f"{len(used):,} trials, on those left out of each tree.",
        )

    return fit


def parallel(survey: Survey) -> Chart:
    """Drawn with plain lines: Plotly's own kind needs WebGL, and scripts that are evaluated."""
    shown = survey.searched(LINES)
    finished = sorted((t for t in shown if t.state == "completed"), key=lambda t: t.rank)
    if survey.best is None or not finished:
        return WAITING
    scales, measure = _scales(survey, shown), survey.measure
    low, high = sorted(trial.metrics[measure.metric] for trial in (finished[0], finished[-1]))

    def lines(name: str, group: Sequence[TrialRecord], opacity: float, **line: object) -> Json:
        x: list[int | None] = []
        y: list[float | None] = []
        text: list[str] = []
        for trial in group:
            # A stopped trial has no final score, so its line ends before that axis.
            score = trial.metrics[measure.metric] if trial.state == "completed" else None
            end = score if score is None else (score - low) / (high - low) if high > low else 0.5
            x += [*range(len(scales) + 1), None]
            y += [*(scale.of(trial) for scale in scales), end, None]
            caption = survey.caption(trial)
            text += [f"{caption}<br>{_setting(trial, s.name)}" for s in scales] + [caption, ""]
        numbers = [trial.number for trial in group for _ in range(len(scales) + 2)]
        return trace(
            name, x, y, "lines", line=line, opacity=opacity, hovertext=text, customdata=numbers
        )

    top, winner = max(1, len(finished) // 5), survey.best.trial
    traces = [
        lines(
            "stopped early",
            [t for t in shown if t.state == "stopped"],
            0.5,
            color=GREY,
            width=1,
            dash="dot",
        ),
        lines("other completed", finished[top:], 0.22, color=BLUE, width=1),
        lines(f"top {top}", finished[:top], 0.8, color=BLUE, width=1.5),
        lines(
            f"best: trial {winner}",
            [t for t in shown if t.number == winner],
            1,
            color=GOLD,
            width=3,
        ),
    ]
    ends = (
        [(0.0, measure.show(low)), (1.0, measure.show(high))]
        if high > low
        else [(0.5, measure.show(low))]
    )
    labels = [
        {"x": i, "y": place, "text": plain(text, 18), "xanchor": "left", "showarrow": False}
        for i, ticks in enumerate([*(scale.ticks() for scale in scales), ends])
        for place, text in ticks
    ]
    names = [*(scale.name for scale in scales), measure.label]
    x = named_ticks(list(enumerate(names))) | {
        "range": [-0.45, len(scales) + 0.6],
        "gridcolor": GREY,
    }
    y = {"visible": False, "range": [-0.05, 1.05]}
    drawn = figure(traces, x | {"tickangle": 0}, y, 400, annotations=labels, margin={"l": 12})
    note = "One line for each trial; a gap is a parameter that it does not use."
    return Chart([drawn | {"width": 100 * len(names)}], note + survey.thinned(LINES))


def _setting(trial: TrialRecord, name: str) -> str:
    return plain(f"{name}: {value(trial.params.get(name))}")


def slices(survey: Survey) -> Chart:
    if not (shown := survey.searched(DOTS)):
        return WAITING
    figures = []
    for scale in _scales(survey, shown):
        traces = survey.scatter(
            [t for t in shown if scale.name in t.params], scale.of, survey.score
        )
        by_number = {trial.number: trial for trial in shown}
        for dots in traces:
            settings = (_setting(by_number[number], scale.name) for number in dots["customdata"])
            dots["hovertext"] = list(map("{}<br>{}".format, dots["hovertext"], settings))
        ticks = scale.ticks()
        room = 0.5 / max(1, len(ticks) - 1) if any(len(text) > 6 for _, text in ticks) else 0.1
        x = axis(scale.name, range=[-room, 1 + room], **named_ticks(ticks, 20))
        figures.append(figure(traces, x, score_axis(survey.measure), 240, showlegend=False))
    hollow = " Hollow dots were stopped early." * any(t.state == "stopped" for t in shown)
    note = f"The score against each parameter; the star is the best trial.{hollow}"
    return Chart(figures, note + survey.thinned(DOTS))
