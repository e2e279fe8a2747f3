"""A comparison, and its table in Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable

from pydantic import BaseModel

from sweepd.results.exports import to_csv
from sweepd.views import ORACLE_WARNING
from sweepd_spaces.metrics import METRICS

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these would be taken for its options.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "→": r"$\to$",
}


class Score(BaseModel):
    mean: float
    spread: float | None
    """The sample standard deviation over splits, or with one split over seeds."""


class Difference(BaseModel):
    """From the leading method, split by split."""

    against: str
    mean: float
    interval: tuple[float, float]
    """95%."""


class Row(BaseModel):
    method: str
    experiments: list[str]
    """One for each seed of each split."""
    tasks: dict[str, Score] = {}
    mean: Score | None = None
    by_split: list[float] = []
    margin: float | None = None
    """Half the width of one test score's 95% interval."""
    difference: Difference | None = None
    positive: bool | int | float | str | None = None
    """The class that its metric is of, where that matters."""
    oracle: bool = False
    failure: str | None = None


class Comparison(BaseModel):
    rows: list[Row]
    same_data: bool
    metric: str = "accuracy"
    splits: int = 1

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for row in self.rows for task in row.tasks))

    def markdown(self) -> str:
        table, notes = self._cells(lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
        widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
        table.insert(1, ["-" * widths[0], *(f"{'-' * (width - 1)}:" for width in widths[1:])])
        aligned = (
            [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for name, *cells in table
        )
        return "\n\n".join(["\n".join(f"| {' | '.join(row)} |" for row in aligned), *notes]) + "\n"

    def latex(self) -> str:
        """It needs no package."""
        table, notes = self._cells(lambda text: text.translate(str.maketrans(_LATEX)))
        head, *body = (" & ".join(cells) + r" \\" for cells in table)
        begin = r"\begin{tabular}{l" + "r" * (len(table[0]) - 1) + "}"
        lines = [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        return "\n\n".join(["\n".join(lines), *notes]) + "\n"

    def csv(self) -> str:
        """In fractions, with each spread in a column of its own."""
        tasks = self.tasks
        header = [f"{name}{end}" for name in (*tasks, "mean") for end in ("", " spread")]
        paired = ["against", "difference", "low", "high"] * (self.splits > 1)

        def difference(found: Difference | None) -> list[object]:
            return [found.against, found.mean, *found.interval] if found else [None] * len(paired)

        return to_csv(
            ["method", *header, "seeds", "oracle", "failure", "experiments", *paired],
            (
                [
                    row.method,
                    *(
                        value
                        for cell in (*map(row.tasks.get, tasks), row.mean)
                        for value in ((cell.mean, cell.spread) if cell else (None, None))
                    ),
                    len(row.experiments) // self.splits,
                    row.oracle,
                    row.failure,
                    " ".join(row.experiments),
                    *difference(row.difference),
                ]
                for row in self.rows
            ),
        )

    def _cells(self, escape: Callable[[str], str]) -> tuple[list[list[str]], list[str]]:
        """The rows with their header, and the notes under them."""
        tasks, paired = self.tasks, any(row.difference for row in self.rows)
        names = (task.replace("->", "→") for task in tasks)
        table = [["Method", *names, "Mean", *["Difference"] * paired]]
        for row in self.rows:
            cells = [self._score(row.tasks[task]) if task in row.tasks else "" for task in tasks]
            cells.append(self._score(row.mean) if row.mean else "failed")
            cells += [self._difference(row.difference) if row.difference else ""] * paired
            table.append([row.method + "†" * row.oracle, *cells])
        notes = [
            *self._legend(),
            *[f"† {ORACLE_WARNING}"] * any(row.oracle for row in self.rows),
            *["The specs differ in their data."] * (not self.same_data),
            *(f"No result for {row.method} ({row.failure})." for row in self.rows if row.failure),
        ]

        def safe(text: str) -> str:
            return escape(" ".join(text.split()))

        return [list(map(safe, cells)) for cells in table], list(map(safe, notes))

    def _legend(self) -> list[str]:
        metric, scored = METRICS[self.metric], [row for row in self.rows if row.mean]
        seeds = max((len(row.experiments) for row in scored), default=1)
        over = f"{self.splits} splits" if self.splits > 1 else f"{seeds} seeds"
        spread = f"; ± is the standard deviation over {over}" * (seeds > 1)
        labels = {row.method: metric.of(row.positive).label for row in scored}
        alike = len(set(labels.values())) == 1
        label = labels[scored[0].method] if alike else metric.label
        notes = [f"Test {label}{' in %' * metric.percent}{spread}."]
        notes += [f"For {method}, it is {own}." for method, own in labels.items() if own != label]
        if against := next((row.difference.against for row in scored if row.difference), None):
            notes.append(f"Differences are from {against} on the same splits, with 95% intervals.")
        elif self.splits == 1 and (margins := [row.margin for row in scored if row.margin]):
            notes.append(
                f"Other test rows could move a mean by about {self._number(max(margins))} (95%)."
            )
        return notes

    def _number(self, value: float, sign: str = "") -> str:
        return f"{100 * value:{sign}.1f}" if METRICS[self.metric].percent else f"{value:{sign}.3f}"

    def _score(self, score: Score) -> str:
        spread = "" if score.spread is None else f" ± {self._number(score.spread)}"
        return f"{self._number(score.mean)}{spread}"

    def _difference(self, found: Difference) -> str:
        mean, low, high = (self._number(value, "+") for value in (found.mean, *found.interval))
        return f"{mean} ({low} to {high})"
