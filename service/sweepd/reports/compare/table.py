"""A comparison, and its table in Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable

from pydantic import BaseModel

from sweepd.results.exports import to_csv
from sweepd.views import ORACLE_WARNING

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


class Accuracy(BaseModel):
    mean: float
    spread: float | None
    """The sample standard deviation over seeds, if there are several."""

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {100 * self.spread:.1f}"
        return f"{100 * self.mean:.1f}{spread}"


class Row(BaseModel):
    method: str
    experiments: list[str]
    """One for each seed."""
    tasks: dict[str, Accuracy] = {}
    mean: Accuracy | None = None
    oracle: bool = False
    failure: str | None = None


class Comparison(BaseModel):
    rows: list[Row]
    same_data: bool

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
        return to_csv(
            ["method", *header, "seeds", "oracle", "failure", "experiments"],
            (
                [
                    row.method,
                    *(
                        value
                        for cell in (*map(row.tasks.get, tasks), row.mean)
                        for value in ((cell.mean, cell.spread) if cell else (None, None))
                    ),
                    len(row.experiments),
                    row.oracle,
                    row.failure,
                    " ".join(row.experiments),
                ]
                for row in self.rows
            ),
        )

    def _cells(self, escape: Callable[[str], str]) -> tuple[list[list[str]], list[str]]:
        """The rows with their header, and the notes under them."""
        tasks = self.tasks
        table = [["Method", *(task.replace("->", "→") for task in tasks), "Mean"]]
        for row in self.rows:
            cells = (str(row.tasks.get(task, "")) for task in tasks)
            table.append([row.method + "†" * row.oracle, *cells, str(row.mean or "failed")])
        seeds = max((len(row.experiments) for row in self.rows if row.mean), default=1)
        spread = f"; ± is the standard deviation over {seeds} seeds" if seeds > 1 else ""
        notes = [
            f"Test accuracy in %{spread}.",
            *[f"† {ORACLE_WARNING}"] * any(row.oracle for row in self.rows),
            *["The specs differ in their data."] * (not self.same_data),
            *(f"No result for {row.method} ({row.failure})." for row in self.rows if row.failure),
        ]

        def safe(text: str) -> str:
            return escape(" ".join(text.split()))

        return [list(map(safe, cells)) for cells in table], list(map(safe, notes))
