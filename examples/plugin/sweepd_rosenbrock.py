"""A trainer with no data set: it reports its own objective."""

from sweepd_spaces import Declaration, Objective, Params, Range, hyper
from sweepd_trainers import Trainer


class Point(Params):
    x: float = hyper(0.0, "The first coordinate.", search=Range(low=-2, high=2))
    y: float = hyper(0.0, "The second coordinate.", search=Range(low=-2, high=2))


class Rosenbrock(Trainer[Point]):
    def step(self) -> dict[str, float]:
        x, y = self.params.x, self.params.y
        return {"height": (1 - x) ** 2 + 100 * (y - x**2) ** 2}


ROSENBROCK = Declaration(
    name="rosenbrock",
    summary="Rosenbrock's valley, lowest at (1, 1).",
    family="standalone",
    params=Point,
    implementation="sweepd_rosenbrock:Rosenbrock",
    metrics={"height": "The function's value."},
    objective=Objective(metric="height", goal="minimize"),
)
