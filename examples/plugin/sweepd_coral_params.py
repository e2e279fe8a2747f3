"""The declaration of `coral`, apart from its class, so that the server need not import torch."""

from sweepd_spaces import DataProfile, Declaration, Params, Range, ValueOrRange, hyper
from sweepd_spaces.strict import FieldError


class CoralParams(Params):
    lr: float = hyper(0.01, "Adam's rate.", search=Range(low=1e-3, high=0.1, log=True), gt=0)
    weight: float = hyper(
        10.0,
        "The weight of the gap between the domains' covariances; 0 adapts nothing.",
        search=ValueOrRange(value=0, otherwise=Range(low=1, high=1000, log=True)),
        ge=0,
    )
    hidden: int = hyper(32, "Hidden units.", ge=2, le=4096)
    epochs: int = hyper(8, "Each is ten steps on all rows.", ge=1, le=1000)

    def steps(self) -> int:
        return self.epochs

    def check(self, data: DataProfile | None) -> None:
        if data is not None and data.kind == "images":
            raise FieldError("trainer", "coral", "it takes rows of features, not images")


CORAL = Declaration(
    name="coral",
    summary="A small network whose features have the same covariance in both domains.",
    family="adaptation",
    params=CoralParams,
    implementation="sweepd_coral:Coral",
    stochastic=True,
    metrics={"loss": "Cross-entropy on the source."},
    gpu_share=0.25,
)
