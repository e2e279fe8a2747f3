"""The parameters and declarations of the baselines, which serve both families."""

from collections.abc import Mapping
from math import prod
from typing import Literal

from sweepd_spaces.backbones import BACKBONE_PATTERN, DEFAULT_BACKBONE, photographs
from sweepd_spaces.declaration import Declaration
from sweepd_spaces.params import Params, hyper
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Dimension, Range, Value, ValueOrRange
from sweepd_spaces.strict import FieldError

ALWAYS = ("logistic", "forest", "commonest")
"""Those that every experiment's result is compared with."""
TREE_ROWS = 20_000
"""The most rows that one tree of a forest learns from."""


def _width(data: DataProfile) -> int:
    """About how many features a baseline sees."""
    return data.shape[0] if data.kind == "features" else 768


class FeatureParams(Params):
    """Even `commonest` has a backbone, since a label-free score is made from the features."""

    backbone: str | None = hyper(
        None,
        "The frozen network that turns images into features. Photographs get DINOv2 by default; "
        "without one, the pixels are the features, at 16 to a side.",
        pattern=BACKBONE_PATTERN,
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        return {"backbone": DEFAULT_BACKBONE if photographs(data) else None}

    def check(self, data: DataProfile | None) -> None:
        if data is not None and data.kind == "features" and self.backbone:
            raise FieldError("backbone", self.backbone, "these rows are not images; drop backbone")

    def active(self) -> dict[str, Value]:
        return {name: value for name, value in super().active().items() if value is not None}

    def frozen_backbone(self) -> str | None:
        return self.backbone

    def memory(self, data: DataProfile | None) -> int:
        if data is None:
            return 0
        values = 2048 if self.backbone else prod(data.shape)
        return (data.rows + data.target_rows) * (16 * (values + data.tasks) + 40 * data.classes)


class LogisticParams(FeatureParams):
    c: float = hyper(
        1.0,
        "The weight of the summed loss against the coefficients' norm, as in scikit-learn.",
        search=Range(low=1e-3, high=100, log=True),
        ge=1e-6,
        le=1e6,
    )
    scaling: Literal["standardize", "center", "sqrt-l2"] = hyper(
        "standardize",
        "`standardize` gives each column its own scale and `center` all columns one; `sqrt-l2`, "
        "for counts, first takes square roots and unit rows.",
    )
    per_task: float = hyper(
        0.0,
        "The scale of each task's own coefficients, beside the shared ones.",
        search=ValueOrRange(value=0.0, otherwise=Range(low=0.1, high=2, log=True)),
        ge=0,
        le=100,
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data)
        # A z-score would make the rarest word, or the emptiest pixel, count most.
        if data is not None and (
            data.kind == "images" or (data.zeros > 0.9 and _width(data) > 500)
        ):
            values["scaling"] = "center"
        return values

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        space = super().default_space(given, data)
        if data is not None and data.counts and _width(data) >= 50:
            space["scaling"] = Choices(choices=["standardize", "center", "sqrt-l2"])
        if data is not None and (data.tasks == 1 or data.rows * _width(data) > 10**7):
            del space["per_task"]
        return space

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        space = cls.default_space(given, data)
        starts: list[dict[str, Value]] = [{"scaling": "sqrt-l2", "c": 0.01}] * ("scaling" in space)
        return starts + [{"c": 0.1, "per_task": 0.5}] * ("per_task" in space)


class ForestParams(FeatureParams):
    trees: int = hyper(100, "Trees in the forest.", ge=1, le=5000)
    splits: Literal["best", "random"] = hyper(
        "best",
        "The `best` threshold on a bootstrap sample, or a `random` one, as in extra-trees.",
        search=Choices(choices=["best", "random"]),
    )
    features: float = hyper(
        1.0,
        "The columns tried at a split, as a multiple of the square root of their number.",
        search=Choices(choices=[0.5, 1.0, 2.0]),
        gt=0,
        le=1000,
    )
    min_leaf: int = hyper(
        1, "The fewest rows in a leaf.", search=Choices(choices=[1, 2, 4, 8]), ge=1, le=10_000
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data)
        if data is not None and (data.kind == "images" or data.classes > 50):
            values["splits"] = "random"  # nearly as accurate there, and several times as quick
        return values

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        return [{"splits": "random", "features": 2.0, "min_leaf": 2}, {"splits": "random"}]

    def memory(self, data: DataProfile | None) -> int:
        nodes = self.trees * min(data.rows, TREE_ROWS) if data else 0
        return super().memory(data) + 200 * nodes + 48 * TREE_ROWS * (data.classes if data else 0)


class BoostingParams(FeatureParams):
    rounds: int = hyper(100, "Trees for each class.", ge=1, le=10_000)
    lr: float = hyper(
        0.1, "The share of each tree added.", search=Range(low=0.02, high=0.2, log=True), gt=0, le=1
    )
    leaves: int = hyper(
        31, "The most leaves of a tree.", search=Range(low=4, high=64, log=True), ge=2, le=4096
    )
    min_leaf: int = hyper(
        20, "The fewest rows in a leaf.", search=Range(low=2, high=40, log=True), ge=1, le=10_000
    )
    columns: float = hyper(
        1.0,
        "The share of the columns that a tree may use.",
        search=Range(low=0.2, high=1),
        gt=0,
        le=1,
    )
    splits: Literal["best", "random"] = hyper(
        "best",
        "The `best` threshold of each column, or a `random` one.",
        search=Choices(choices=["best", "random"]),
    )
    l2: float = hyper(1.0, "The penalty on the leaves' values.", ge=0, le=1e4)

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        values = super().defaults(given, data)
        if data is not None:
            values["min_leaf"] = max(1, min(20, data.rows // (5 * data.classes)))
            values["columns"] = round(min(1.0, 8 / _width(data) ** 0.5), 3)
        return values

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        most = float(cls.defaults(given, data).get("columns") or 1)
        columns = Range(low=round(most / 5, 4), high=most)
        return super().default_space(given, data) | {"columns": columns}

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        """Small random trees, which suit noisy labels."""
        columns = round(0.4 * float(cls.defaults(given, data).get("columns") or 1), 4)
        return [{"leaves": 8, "lr": 0.06, "columns": columns, "splits": "random", "min_leaf": 5}]


def _declare(
    name: str, params: type[FeatureParams], summary: str, citation: str = ""
) -> Declaration:
    return Declaration(
        name=name,
        summary=summary,
        family="any",
        params=params,
        implementation=f"sweepd_trainers.baselines.{name}:{name.capitalize()}",
        citation=citation,
    )


TRAINERS: tuple[Declaration, ...] = (
    _declare("logistic", LogisticParams, "Logistic regression, told the task; it adapts nothing."),
    _declare(
        "forest",
        ForestParams,
        "A random forest or extra-trees, told the task; it adapts nothing.",
        "Breiman, 2001; Geurts, Ernst and Wehenkel, 2006",
    ),
    _declare(
        "boosting",
        BoostingParams,
        "Gradient-boosted trees, told the task; it adapts nothing.",
        "Ke et al., LightGBM, NeurIPS 2017",
    ),
    _declare("commonest", FeatureParams, "Always the commonest class of the task or the source."),
)
